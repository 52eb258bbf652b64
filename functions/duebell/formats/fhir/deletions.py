"""Turns the deletion of a FHIR resource into a record."""

import re
from dataclasses import dataclass, replace
from typing import Self

from duebell.config.model import Config
from duebell.formats.fhir.directory import Directory
from duebell.formats.fhir.shapes import Reference
from duebell.formats.records.models import ADDRESS_FIELDS
from duebell.formats.rows import Row

_WHICH = "is deleted, but which it is cannot be told; "


@dataclass(frozen=True)
class Deletion(Row):
    """It has a fault until duebell's own id for what was deleted is known."""

    is_patient: bool = False
    id: str = ""
    external_id: str = ""  # An earlier resource may have said what this stands for.

    def of(self, id: str) -> Self:
        # A patient loses only their addresses, which the next Patient brings back.
        unreachable = {"kind": "recipient"} | dict.fromkeys((*ADDRESS_FIELDS, "push_token"), "")
        record = unreachable if self.is_patient else {"kind": "appointment", "status": "cancelled"}
        return replace(self, id=id, record=record | {"id": id}, fault=None, field="")


def deletion(number: int, url: str, directory: Directory, config: Config) -> Deletion | None:
    """None for a kind of resource that duebell does not read."""
    if re.match(r"Patient[/?]", url):
        _, id, external_id = directory.follow(Reference(url))
        fault = f"{_WHICH}cancel that patient's visits"
        row = Deletion(number, fault=fault, is_patient=True, external_id=external_id)
    elif found := re.match(r"Appointment(?:/([^/?]*)|\?)", url):
        external_id = appointment_external_id(found[1] or "", config)
        id = "" if external_id else found[1]
        row = Deletion(number, fault=f"{_WHICH}send it cancelled", external_id=external_id)
    else:
        return None
    return row.of(id) if id else row


def appointment_external_id(id: str, config: Config) -> str:
    """Empty where an Appointment's own id is what duebell goes by."""
    system = config.fhir.appointment_system
    return f"Appointment/{id} in {system}" if id and system else ""
