"""Which function runs which operation. The right to invoke one is all the rights there are."""

from typing import Literal

from duebell.services.operations import OPERATIONS

Job = Literal["read", "desk", "act"]

_ABOUT_PATIENTS = {"told", "not-reached", "replies", "recipient", "show", "ledger", "calendar"}


def job_for(operation: str) -> Job:
    """The least powerful function that runs it. `act` runs them all."""
    if OPERATIONS[operation].ACTS:
        return "act"
    return "desk" if operation in _ABOUT_PATIENTS else "read"
