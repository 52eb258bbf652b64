"""The desk finds a patient by name, from an index that holds none."""

import pytest

from duebell.domain.patients.name_keys import OtherSurname
from duebell.domain.patients.recipient import Recipient
from duebell.privacy.name_search import find_by_name
from duebell.table import index_keys
from tests.support.office import DAY, Office

STORES_NAMES = '[import.columns]\nname = "Patient"\n'
PEOPLE = {
    "jo": {"name": "Jo Doe"},
    "john": {"name": "DOE,JOHN M"},
    "robert": {"first_name": "Robert", "last_name": "Martin"},
    "martin": {"name": "Dr. Martin Roberts, Jr."},
    "maria": {"name": "María García López"},
    "ana": {"first_name": "Ana Sofía", "last_name": "García Núñez"},
    "juan": {"name": "Juan de la Cruz"},
    "rosa": {"name": "Delacruz, Rosa"},
    "sean": {"name": "Seán O\u2019Brien"},
    "mary": {"name": "Mary-Jane Smith-Jones"},
    "soren": {"name": "Søren Łukasz Weiß"},
    "minh": {"name": "Minh Le"},
    "al": {"name": "Al Green"},
    "wang": {"name": "王 伟"},
    "cher": {"name": "Cher"},
}


def add(office, people):
    office.take([{"kind": "recipient", "id": id} | names for id, names in people.items()])
    office.wait(2)


def find(office, text, limit=10):
    (people,) = office.run_to_end("act", lambda deps, _: [find_by_name(deps, text, limit)])
    return people and sorted(each.reference for each in people)


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    with Office(tmp_path_factory.mktemp("names"), STORES_NAMES) as office:
        add(office, PEOPLE)
        yield office


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "jo john") for text in ("Jo Doe", "doe jo", " DOE, JO ", "doe", "J. Doe")),
        *((text, "john") for text in ("John Doe", "John Q Doe", "Mr John Doe")),
        ("Rob Martin", "robert"),
        ("Martin Roberts", "martin"),
        *((text, "maria") for text in ("Maria Garcia", "maria lopez", "Garcia Lopez", "LÓPEZ")),
        ("garcia", "ana maria"),
        *((text, "ana") for text in ("Sofia Nunez", "Garcia-Nunez, Ana")),
        *((text, "juan rosa") for text in ("de la Cruz", "DeLaCruz")),
        *((text, "juan") for text in ("Cruz", "Juan Cruz", "de la Cruz, Juan")),
        *((text, "sean") for text in ("sean obrien", "O'Brien", "O Brien, Sean")),
        *((text, "mary") for text in ("Mary Jones", "maryjane smith", "smithjones", "Smith Jones")),
        *((text, "soren") for text in ("Soren Weiss", "lukasz weiss")),
        *((text, "minh") for text in ("Le", "Le Minh", "minh le")),
        *((text, "al") for text in ("Al Green", "green")),
        ("王 伟", "wang"),
        ("cher", "cher"),
        *((text, "") for text in ("Jane Doe", "Robert", "Mart", "de", "", " ,- ", "x" * 5000)),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_typed_finds(known, text, expected):
    assert find(known, text) == expected.split()


def test_no_index_key_holds_a_name(known):
    keys = " ".join(str(index_keys(each)) for each in known.store.dump()).lower()
    assert "names/" in keys
    assert not [word for word in ("doe", "garc", "maria", "smith", "robert") if word in keys]


def test_a_common_surname_takes_few_reads(open_office):
    office = open_office(STORES_NAMES)
    letters = "bcdfghklmnprs"
    firsts = [f"{a}a{b}o{c}" for a in letters for b in letters for c in letters[:6]]
    add(office, {first: {"name": f"{first} Smith"} for first in firsts})
    assert find(office, "smith") is None
    assert find(office, "b smith") is None
    assert find(office, "bac smith", limit=5) is None
    calls, units = office.usage.store_calls, office.usage.read_units
    assert find(office, "bac smith", limit=6) == [f"baco{c}" for c in letters[:6]]
    assert office.usage.store_calls - calls <= 5
    assert office.usage.read_units - units <= 10


def test_a_new_name_replaces_the_old_and_a_merged_chart_finds_its_survivor(open_office):
    office = open_office(STORES_NAMES)
    add(office, {"p": {"name": "Ana Ruiz Vega"}, "q": {"name": "Ana Ruiz"}})
    add(office, {"p": {"name": "Ana Soto"}})
    assert [find(office, each) for each in ("vega", "ruiz", "soto")] == [[], ["q"], ["p"]]
    add(office, {"q": {"merged_into": "p"}})
    assert find(office, "ana ruiz") == ["p"]


@pytest.mark.parametrize("is_erased", [True, False])
def test_erasure_and_retention_leave_no_key(open_office, is_erased):
    office = open_office(STORES_NAMES)
    add(office, {"p": PEOPLE["maria"] | {"sms_consent": "no"}})
    assert len(office.store.all(OtherSurname)) == 1
    if is_erased:
        office.call("erase", recipient="p")
    office.wait(2 if is_erased else (office.config.retention.recipients_days + 1) * DAY)
    assert [each.name_key for each in office.store.all(Recipient)] == [""]
    assert office.store.all(OtherSurname) == []
    assert find(office, "garcia") == []


def test_the_next_import_files_a_surname_that_one_which_died_left_out(open_office):
    office = open_office(STORES_NAMES)
    add(office, {"p": PEOPLE["maria"]})
    office.store.delete(*office.store.all(OtherSurname))
    add(office, {"p": PEOPLE["maria"]})
    assert find(office, "garcia") == ["p"]


def test_nobody_is_found_where_names_are_not_stored(open_office):
    office = open_office()
    add(office, PEOPLE)
    assert find(office, "doe") == []
