"""Follows FHIR references to duebell's recipients, clinicians and locations."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from duebell.config.model import Config
from duebell.domain.record import utc
from duebell.formats.fhir import shapes as fhir
from duebell.formats.fhir.contact import names_of

_LITERAL = re.compile(r"(?:^|/)([A-Z][A-Za-z]+)/([^/?]+)(?:/_history/[^/]+)?$")
_SEARCH = re.compile(r"([A-Z][A-Za-z]+)\?identifier=(?:([^|&]*)\|)?([^&]+)")


UNKNOWN_PLACE = "(another place)"


class Target(NamedTuple):
    type: str
    key: str  # a recipient's id, a clinician's name or a key of [locations]; "" if it is not known
    external_id: str = ""  # for a Patient whose key only another message can give


def entries_of(resource: dict[str, Any]) -> Iterator[fhir.Entry]:
    """A lone resource is one entry. Bundles within bundles are opened."""
    if resource.get("resourceType") != "Bundle":
        yield fhir.Entry(resource=resource)
        return
    for entry in msgspec.convert(resource, fhir.Bundle).entry:
        is_bundle = entry.resource.get("resourceType") == "Bundle"
        yield from entries_of(entry.resource) if is_bundle else [entry]


def identity(resource: fhir.Resource, system: str | None) -> str:
    """Its identifier in that system. With no system: its own id, else its only identifier."""
    if resource.id and not system:
        return resource.id
    current = (each for each in resource.identifier if each.value and each.use != "old")
    values = {each.value for each in current if not system or each.system == system}
    return values.pop() if len(values) == 1 else ""


class Directory:
    """The people and places that a file has, under each name by which they are referred to."""

    def __init__(self, config: Config, now: float) -> None:
        self.today = utc(now)[:10]
        self._system = config.fhir.patient_system
        self._config = config
        self._known: dict[str, Target] = {}

    def learn(self, resource: object) -> None:
        """What is malformed is passed over here: it is reported when its own row is read."""
        with suppress(msgspec.ValidationError, RecursionError):
            for entry in entries_of(resource) if isinstance(resource, dict) else ():
                if target := self.describe(entry.resource, entry.full_url):
                    self._known.update(dict.fromkeys(_names(entry, target.type), target))

    def describe(self, resource: dict[str, Any], full_url: str = "") -> Target | None:
        with suppress(msgspec.ValidationError):
            if resource.get("resourceType") == "Patient":
                key = identity(msgspec.convert(resource, fhir.Resource), self._system)
                if not (key or self._system) and full_url.startswith("urn:uuid:"):
                    key = full_url.removeprefix("urn:uuid:")
                return Target("Patient", key)
            if resource.get("resourceType") == "Practitioner":
                names = names_of(msgspec.convert(resource, fhir.Person))
                return Target("Practitioner", names.get("name", ""))
            if resource.get("resourceType") == "Location":
                place = msgspec.convert(resource, fhir.Location)
                codes = (each.value for each in place.identifier)
                return Target(
                    "Location", self._place(place.name, f"Location/{place.id}", place.id, *codes)
                )
        return None

    def follow(self, actor: fhir.Reference) -> Target:
        type_, id_, identifier = actor.type.rpartition("/")[2], "", actor.identifier
        if literal := _LITERAL.search(actor.reference):
            type_, id_ = literal.groups()
        elif search := _SEARCH.fullmatch(unquote(actor.reference)):
            type_, identifier = search[1], fhir.Identifier(search[2] or "", search[3])
        system, value = (identifier.system, identifier.value) if identifier else ("", "")

        for name in (actor.reference, f"{type_}/{id_}", f"{type_ or 'Patient'}?{system}|{value}"):
            if known := self._known.get(name):
                if known.key not in ("", UNKNOWN_PLACE):
                    return known
                type_ = known.type
        if type_ == "Location":
            return Target(type_, self._place(actor.display, f"Location/{id_}", id_, value))
        if type_.startswith("Practitioner"):  # or a PractitionerRole
            return Target("Practitioner", actor.display)
        if not self._system:
            return Target(type_, id_ or value)
        if system == self._system:
            return Target(type_ or "Patient", value)
        return Target(type_, "", self.external_id(id_) if type_ == "Patient" else "")

    def external_id(self, patient_id: str) -> str:
        """Empty where a Patient's own id is what duebell goes by."""
        return f"Patient/{patient_id} in {self._system}" if patient_id and self._system else ""

    def _place(self, *names: str) -> str:
        """One that [locations] lacks is passed on to be rejected: its zone could be any."""
        known = next(filter(None, map(self._config.location_key, names[::-1])), "")
        return known or (UNKNOWN_PLACE if self._config.locations else "")


def _names(entry: fhir.Entry, type_: str) -> Iterator[str]:
    resource = msgspec.convert(entry.resource, fhir.Resource)
    if entry.full_url:
        yield entry.full_url
    if resource.id:
        yield f"{type_}/{resource.id}"
    yield from (f"{type_}?{each.system}|{each.value}" for each in resource.identifier if each.value)
