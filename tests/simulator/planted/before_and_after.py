"""What the model clinic's checker must notice about bookings, rebookings and follow-ups."""

from tests.simulator.planted.clinic import (
    CLINIC,
    HOUR_S,
    STRANGER,
    change_texts,
    delayed,
    reworded,
    with_message,
)

FOLLOW_UP = "missed|thanks"


@CLINIC.in_the_evidence("once: the booking of .* was told 2 times")
def a_booking_is_told_twice(clinic, patch):
    change_texts(clinic, patch, "booked", lambda call: [call, delayed(call, 1)])


@CLINIC.in_the_evidence("never stale: .* came with the first import")
def the_first_import_is_announced(clinic, patch):
    change_texts(clinic, patch, "early", lambda call: [reworded(call, "early", "booked")])


@CLINIC.in_the_evidence(
    "accounted for: .* was called off without a word of",
    often=("rebook",),
    has_on_cancelled=True,
    has_on_moved=True,
    feeds=("api",),
    has_on_booked=False,
    early_steps=("2d",),
    channels=("sms", "email"),
)
def a_cancellation_leaves_its_rebooking_out(clinic, patch):
    change_texts(clinic, patch, "cancelled", lambda call: [reworded(call, r"(?s)\n.*", "")])


@CLINIC.in_the_evidence("once: the follow-up of .* arrived 2 times")
def a_follow_up_goes_twice(clinic, patch):
    change_texts(clinic, patch, FOLLOW_UP, lambda call: [call, delayed(call, 1)])


@CLINIC.in_the_evidence(
    "accounted for: .* got no follow-up", has_follow_ups=True, retention_days=400
)
def follow_ups_never_go(clinic, patch):
    change_texts(clinic, patch, FOLLOW_UP, lambda _: [])


@CLINIC.in_the_evidence("never stale: the follow-up .* was not its outcome")
def a_no_show_is_thanked(clinic, patch):
    change_texts(clinic, patch, "missed", lambda call: [reworded(call, "missed", "thanks")])


@CLINIC.in_the_evidence("never stale: the follow-up .* went to an address that must not get it")
def follow_ups_go_to_a_stranger(clinic, patch):
    change_texts(clinic, patch, FOLLOW_UP, lambda call: [with_message(call, to=STRANGER)])


@CLINIC.in_the_evidence("never stale: the follow-up .* went at the wrong time")
def follow_ups_go_two_days_late(clinic, patch):
    change_texts(clinic, patch, FOLLOW_UP, lambda call: [delayed(call, 49 * HOUR_S)])


@CLINIC.in_the_evidence("never stale: the follow-up .* went in quiet hours")
def follow_ups_go_at_night(clinic, patch):
    change_texts(clinic, patch, FOLLOW_UP, lambda call: [delayed(call, 14 * HOUR_S)])


@CLINIC.in_the_evidence("never stale: the follow-up .* went to a no-show who had rebooked")
def a_patient_with_a_coming_visit_is_asked_to_rebook(clinic, patch):
    change_texts(clinic, patch, "soon", lambda call: [call, reworded(call, "soon", "missed")])


@CLINIC.in_the_evidence(r"accounted for: the report has .*'reached'")
def a_follow_up_counts_as_having_reached_them(clinic, patch):
    """As if all that the report counts had been follow-ups."""
    change_texts(clinic, patch, "early|soon", lambda call: [reworded(call, "early|soon", "thanks")])
