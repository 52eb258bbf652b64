"""One family, and a neighbour who lives alone."""

from dataclasses import replace
from datetime import date, timedelta
from random import Random
from zoneinfo import ZoneInfo

from duebell_tools.simulator.family_practice.truth import WEST, Contact, Person

MOTHER = Person("mother", date(1981, 7, 19), Contact("+12025550141", "mother@example.com"))
FATHER = Person("father", date(1979, 8, 23), Contact("+12025550142"))


def draw_patients(random: Random, today: date) -> list[Person]:
    """Only two, so that their visits have to do with each other."""
    birthday = today + timedelta(random.randint(1, 3))
    everybody = [
        MOTHER,
        Person("child", date(2021, 9, 14), Contact()),
        Person("teen", date(2011, 10, 27), Contact("+12025550143", "teen@example.com")),
        Person("twin", date(2011, 10, 27), Contact(MOTHER.contact.phone)),
        Person("senior", birthday.replace(year=birthday.year - 18), Contact("+12025550144")),
        Person("student", date(2006, 11, 16), Contact("+12025550145")),
        Person("neighbour", date(1958, 12, 21), Contact("+12025550146", "next@example.com")),
    ]
    zones = [None, None, None, WEST, ZoneInfo("America/Chicago")]
    return [
        replace(each, language=random.choice(["en", "en", "es"]), zone=random.choice(zones))
        for each in random.sample(everybody, 2)
    ]


def draw_guardian(random: Random, patient: Person) -> Person | None:
    """As a guarantor's column has it: for an adult too, who is often their own."""
    if patient.id in ("mother", "neighbour"):
        return random.choice([patient, None])
    return random.choice([MOTHER, MOTHER, FATHER, None, None])
