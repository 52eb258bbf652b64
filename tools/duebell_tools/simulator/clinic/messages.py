"""Reads the providers' logs as the patients would read their phones."""

from duebell_tools.simulator.clinic.lines import FOLLOW_UPS, Heard, all_lines_in, kind_of, lines_in
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.provider import ProviderCall

AMPLE_S = 900  # for duebell to act, whatever crashes


def read_messages(clinic: ModelClinic) -> tuple[list[Heard], dict[str, list[ProviderCall]]]:
    """Those about visits, in order, and the others by their kind."""
    calls = _in_order(clinic)
    others = {kind: [c for c in calls if kind_of(c) == kind] for kind in ("dose", "answer")}
    return [line for call in calls for line in lines_in(call)], others


def read_follow_ups(clinic: ModelClinic) -> list[Heard]:
    calls = _in_order(clinic) if clinic.settings.has_follow_ups else ()
    return [line for call in calls if kind_of(call) in FOLLOW_UPS for line in all_lines_in(call)]


def _in_order(clinic: ModelClinic) -> list[ProviderCall]:
    calls = (call for vendor in clinic.cloud.vendors.values() for call in vendor.calls)
    return sorted(map(clinic.phones.as_heard, calls), key=lambda call: call.arrived_at)


def crashes_in(clinic: ModelClinic, visit: str) -> int:
    """Sends that died after their claim, and so may have gone for all that duebell knows."""
    return len(clinic.cloud.store.leases_ended[f"appointment/{visit}"])


def may_be_disputed(clinic: ModelClinic, visit: str, since: float, until: float) -> bool:
    """Two sources disagree about it, or about its patient's phone, and neither is surely later."""
    statements = clinic.knowledge.visits[visit]
    holders = {each.patient for each in statements.possible(since, until) if each}
    phones = (clinic.knowledge.phones[number] for number in holders)
    return statements.may_be_disputed(since, until) or any(
        each.may_be_disputed(since, until) for each in phones
    )
