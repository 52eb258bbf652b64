"""The parts of FHIR R4 that duebell reads. Whatever else a resource has is ignored."""

from typing import Any

from msgspec import Struct


class _Element(Struct, rename="camel"):
    pass


class Period(_Element):
    start: str = ""
    end: str = ""


class Identifier(_Element):
    system: str = ""
    value: str = ""
    use: str = ""


class Reference(_Element):
    reference: str = ""
    type: str = ""
    identifier: Identifier | None = None
    display: str = ""


class Extension(_Element):
    url: str = ""
    value_string: str = ""


class ContactPoint(_Element):
    system: str = ""
    value: str = ""
    use: str = ""
    rank: int | None = None
    period: Period | None = None
    extension: tuple[Extension, ...] = ()

    def __post_init__(self) -> None:
        """A code in capitals is not valid FHIR, but must not cost a patient their phone."""
        self.system, self.use = self.system.strip().lower(), self.use.strip().lower()


class Coding(_Element):
    system: str = "urn:ietf:bcp:47"
    code: str = ""
    display: str = ""


class Concept(_Element):
    coding: tuple[Coding, ...] = ()
    text: str = ""

    @property
    def names(self) -> list[str]:
        return [self.text, *(name for each in self.coding for name in (each.display, each.code))]


class HumanName(_Element):
    use: str = ""
    text: str = ""
    family: str = ""
    given: tuple[str | None, ...] = ()  # a null stands beside an extension


class Communication(_Element):
    language: Concept | None = None
    preferred: bool = False


class Participant(_Element):
    actor: Reference | None = None
    required: str = ""
    status: str = ""


class Meta(_Element):
    last_updated: str = ""


class PatientLink(_Element):
    other: Reference
    type: str = ""


class Resource(_Element):
    id: str = ""
    identifier: tuple[Identifier, ...] = ()


class Person(Resource):
    name: tuple[HumanName, ...] = ()


class Patient(Person):
    telecom: tuple[ContactPoint, ...] = ()
    communication: tuple[Communication, ...] = ()
    meta: Meta | None = None
    link: tuple[PatientLink, ...] = ()
    deceased_boolean: bool = False
    deceased_date_time: str = ""


class Location(Resource):
    name: str = ""


class Appointment(Resource):
    status: str = ""
    start: str = ""
    meta: Meta | None = None
    appointment_type: Concept | None = None
    service_type: tuple[Concept, ...] = ()
    participant: tuple[Participant, ...] = ()
    contained: tuple[dict[str, Any], ...] = ()


class Issue(_Element):
    severity: str = ""


class OperationOutcome(_Element):
    issue: tuple[Issue, ...] = ()


class Request(_Element):
    method: str = ""
    url: str = ""


class Entry(_Element):
    full_url: str = ""
    resource: dict[str, Any] = {}
    request: Request | None = None


class BundleLink(_Element):
    relation: str = ""


class Bundle(_Element):
    link: tuple[BundleLink, ...] = ()
    entry: tuple[Entry, ...] = ()
