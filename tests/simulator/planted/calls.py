"""What the model clinic's checker must notice about automated calls."""

import re
from dataclasses import replace

from duebell.domain.providers.provider import DeliveryStatus
from duebell_tools.simulator.clinic.statements import Statements
from tests.simulator.planted.clinic import (
    CLINIC,
    HOUR_S,
    STRANGER,
    change_call_lists,
    change_rounds,
    with_message,
)


def change_rings(clinic, patch, change):
    """`change` gives the rings that stand in for each. The first keeps its claim."""
    rings = clinic.phones.rings.items()
    changed = {claim + "+" * n: x for claim, ring in rings for n, x in enumerate(change(ring))}
    patch.setattr(clinic.phones, "rings", changed)


def later(ring, by_s, **message):
    times = {name: getattr(ring, name) + by_s for name in ("rang_at", "rang_until", "ended_at")}
    return replace(ring, call=with_message(ring.call, **message), **times)


def drop_calls(clinic, patch, is_dropped):
    if vendor := clinic.cloud.vendors.get("voice"):
        patch.setattr(vendor, "calls", [each for each in vendor.calls if not is_dropped(each)])


@CLINIC.in_the_evidence("polite: too many calls were in progress")
def three_lines_are_in_use(clinic, patch):
    change_rings(clinic, patch, lambda ring: [ring] * 3)


@CLINIC.in_the_evidence("polite: a number was rung for two reminders in a day")
def a_number_is_rung_twice_a_day(clinic, patch):
    change_rings(clinic, patch, lambda ring: [ring, later(ring, 900, id="another")])


@CLINIC.in_the_evidence("polite: a number was rung for too many reminders in a week")
def a_number_is_rung_every_day(clinic, patch):
    change_rings(clinic, patch, lambda r: [later(r, n * 24 * HOUR_S, id=f"{n}") for n in range(4)])


@CLINIC.in_the_evidence("once: .* rang 3 times")
def a_busy_number_is_tried_a_third_time(clinic, patch):
    change_rings(
        clinic, patch, lambda r: [later(r, n * HOUR_S) for n in range(3 if r.failure else 1)]
    )


@CLINIC.in_the_evidence("once: .* rang again after it was heard")
def a_call_that_was_heard_is_made_again(clinic, patch):
    change_rings(clinic, patch, lambda r: [r, later(r, HOUR_S)] if r.speeches else [r])


@CLINIC.in_the_evidence("never stale: .* rang in quiet hours")
def calls_ring_at_night(clinic, patch):
    change_rings(clinic, patch, lambda ring: [later(ring, -12 * HOUR_S)])


@CLINIC.in_the_evidence("never stale: .* rang after its deadline")
def calls_wait_a_day_in_the_providers_queue(clinic, patch):
    change_rings(clinic, patch, lambda ring: [later(ring, 24 * HOUR_S)])


@CLINIC.in_the_evidence("never stale: .* was spoken, and was not so")
def a_call_speaks_the_wrong_time(clinic, patch):
    def misspoken(ring):
        speeches = [x._replace(words=re.sub(r":\d\d ", ":45 ", x.words)) for x in ring.speeches]
        return [replace(ring, speeches=speeches)]

    change_rings(clinic, patch, misspoken)


@CLINIC.in_the_evidence("never stale: .* was spoken to a phone that must not hear it")
def calls_go_to_a_stranger(clinic, patch):
    change_rings(clinic, patch, lambda ring: [later(ring, 0, to=STRANGER)])


@CLINIC.in_the_evidence("never stale: .* went to an address that must not get it")
def a_nine_stops_nothing(clinic, patch):
    """As if each number had pressed it before its first call."""
    stops = clinic.knowledge.stops
    for ring in clinic.phones.rings.values():
        patch.setitem(stops, subject := ("calls", ring.call.message.to), Statements())
        stops[subject].say(True, 0).confirmed_at = 0


@CLINIC.in_the_evidence("accounted for: .* it was not tried again")
def there_is_no_second_try(clinic, patch):
    firsts = {}
    drop_calls(clinic, patch, lambda call: firsts.setdefault(call.id, call) is not call)


@CLINIC.in_the_evidence("accounted for: a key answered .*, whose response is None")
def keys_are_forgotten(clinic, patch):
    change_rounds(clinic, patch, "responses", lambda _: {})


@CLINIC.in_the_evidence("told or listed: .* pressed 2, and is not listed")
def a_two_is_not_listed(clinic, patch):
    change_call_lists(clinic, patch, lambda lines: [x for x in lines if x.reason != "rebook"])


@CLINIC.in_the_evidence("accounted for: .* has a landline, which was never called")
def a_landline_is_never_called(clinic, patch):
    drop_calls(clinic, patch, lambda call: call.message.to == clinic.landline)


@CLINIC.in_the_evidence("told or listed: .* was neither told nor listed")
def half_a_message_counts_as_told(clinic, patch):
    """As if everybody had hung up halfway."""
    for claim in clinic.phones.rings:
        if clinic.receipts.statuses.get(claim) is DeliveryStatus.DELIVERED:
            patch.delitem(clinic.receipts.statuses, claim)
