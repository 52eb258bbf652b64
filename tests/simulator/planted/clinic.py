"""What the model clinic's checker must notice."""

import re
from dataclasses import replace

from duebell.domain.providers.provider import Content, InboundText
from duebell.operations.call_list import NotReached
from duebell.operations.calls import Called
from duebell.operations.closures import Close
from duebell.operations.people import Erase
from duebell.operations.reminders import Cancel
from duebell.operations.replies import Replies
from duebell_tools.simulator.clinic.checks import check_clinic
from duebell_tools.simulator.clinic.model import ModelClinic
from tests.simulator.planted.faults import PlantedFaults, ignore

CLINIC = PlantedFaults(ModelClinic, check_clinic)
HOUR_S = 3600
STRANGER = "+12025559999"
REPLYING = ("write_back", "book")


def change_texts(clinic, patch, templates, change):
    """In the SMS provider's log, `change` gives the calls that stand in for each such call."""
    vendor, calls = clinic.cloud.vendors["sms"], []
    for call in vendor.calls:
        calls += change(call) if re.match(templates, text_of(call)) else [call]
    patch.setattr(vendor, "calls", calls)


def text_of(call):
    return call.message.content.text


def with_message(call, **fields):
    return replace(call, message=replace(call.message, **fields))


def reworded(call, pattern, words):
    return with_message(call, content=Content(re.sub(pattern, words, text_of(call))))


def delayed(call, by_s):
    return replace(call, left_at=call.left_at + by_s, arrived_at=call.arrived_at + by_s)


def change_rounds(clinic, patch, field, change):
    """Of what the front desk read at each sitting."""
    rounds = (each._replace(**{field: change(getattr(each, field))}) for each in clinic.desk.rounds)
    patch.setattr(clinic.desk, "rounds", list(rounds))


def change_call_lists(clinic, patch, change):
    change_rounds(clinic, patch, "lists", lambda lists: {d: change(x) for d, x in lists.items()})


def give_reason(clinic, patch, reason):
    change_call_lists(clinic, patch, lambda lines: [replace(x, reason=reason) for x in lines])


def change_replies(clinic, patch, **fields):
    change_rounds(clinic, patch, "replies", lambda replies: [replace(x, **fields) for x in replies])


def change_responses(clinic, patch, **fields):
    def change(shown):
        return {id: replace(visit, **fields) for id, visit in shown.items()}

    change_rounds(clinic, patch, "responses", change)


def drop_last_page(clinic, patch, kind, field):
    """Only of a list that has several."""
    dispatch = clinic.cloud.dispatch

    def without_last_page(operation):
        page = dispatch(operation)
        is_last = isinstance(operation, kind) and operation.after and not page.after
        return replace(page, **{field: []}) if is_last else page

    patch.setattr(clinic.cloud, "dispatch", without_last_page)


def drop_texts_that_say(clinic, patch, words):
    tell = clinic.cloud.tell

    def tell_the_rest(event):
        return (isinstance(event, InboundText) and event.text == words) or tell(event)

    patch.setattr(clinic.cloud, "tell", tell_the_rest)


# Reminders


@CLINIC.in_the_evidence("once: soon for .* arrived 2 times")
def a_step_goes_twice(clinic, patch):
    change_texts(clinic, patch, "soon", lambda call: [call, delayed(call, 1)])


@CLINIC.in_the_evidence("once: .* got two steps within")
def two_steps_go_together(clinic, patch):
    change_texts(clinic, patch, "soon", lambda c: [reworded(c, "soon", "early"), delayed(c, 60)])


@CLINIC.in_the_evidence("once: .* got a text each")
def two_visits_at_one_time_get_a_text_each(clinic, patch):
    change_texts(clinic, patch, "soon", lambda call: [call, reworded(call, r"a-\d+", "a-0")])


@CLINIC.in_the_evidence("never stale: soon .* went when that was not so")
def a_text_quotes_the_wrong_time(clinic, patch):
    change_texts(clinic, patch, "soon", lambda call: [reworded(call, r":\d\d ", ":45 ")])


@CLINIC.in_the_evidence("never stale: cancelled .* went when that was not so")
def a_booked_visit_is_called_cancelled(clinic, patch):
    change_texts(clinic, patch, "soon", lambda call: [reworded(call, "soon", "cancelled")])


@CLINIC.at_a_port("never stale: .* went when that was not so", often=("staff_cancel",))
def a_cancel_is_ignored(clinic, patch):
    ignore(clinic, patch, Cancel)


@CLINIC.at_a_port("never stale: .* went when that was not so", often=("close",))
def a_closure_is_ignored(clinic, patch):
    ignore(clinic, patch, Close)


@CLINIC.in_the_evidence("never stale: .* went to an address that must not get it")
def texts_go_to_a_stranger(clinic, patch):
    change_texts(clinic, patch, "soon", lambda call: [with_message(call, to=STRANGER)])


@CLINIC.at_a_port("never stale: .* went to an address that must not get it", often=("text_stop",))
def a_stop_is_dropped(clinic, patch):
    drop_texts_that_say(clinic, patch, "STOP")


@CLINIC.in_the_evidence("never stale: .* could arrive after the visit")
def deadlines_fall_after_the_visit(clinic, patch):
    def extend(call):
        return [with_message(call, deliver_by=call.left_at + 4 * HOUR_S)]

    change_texts(clinic, patch, "soon", extend)


@CLINIC.in_the_evidence("never stale: .* went in quiet hours")
def texts_go_at_night(clinic, patch):
    change_texts(clinic, patch, "early", lambda call: [delayed(call, 12 * HOUR_S)])


@CLINIC.in_the_evidence("never stale: soon .* went at the wrong time")
def a_step_goes_an_hour_early(clinic, patch):
    change_texts(clinic, patch, "soon", lambda call: [delayed(call, -HOUR_S)])


@CLINIC.in_the_evidence("never stale: .* corrected nothing")
def everybody_is_told_of_a_move(clinic, patch):
    change_texts(clinic, patch, "early", lambda call: [reworded(call, "early", "moved")])


@CLINIC.in_the_evidence("accounted for: .* got no soon reminder")
def the_last_step_never_goes(clinic, patch):
    change_texts(clinic, patch, "soon", lambda _: [])


@CLINIC.in_the_evidence("accounted for: .* got no early reminder")
def the_first_step_never_goes(clinic, patch):
    change_texts(clinic, patch, "early", lambda _: [])


@CLINIC.in_the_evidence("polite: a phone got more than its daily limit")
def a_phone_is_flooded(clinic, patch):
    change_texts(clinic, patch, "soon", lambda c: [with_message(c, id=f"{n}") for n in range(25)])


@CLINIC.in_the_evidence("polite: the channel sent more than its daily limit")
def the_channel_passes_its_limit(clinic, patch):
    change_texts(clinic, patch, "soon", lambda c: [with_message(c, id=f"{n}") for n in range(5)])


@CLINIC.in_the_evidence("accounted for: .* but shown otherwise")
def visits_are_shown_at_another_site(clinic, patch):
    patch.setattr(clinic, "shown", {id: replace(v, location="") for id, v in clinic.shown.items()})


@CLINIC.at_a_port("never stale: .* went when that was not so", often=("move",))
def a_feeds_messages_are_acknowledged_and_dropped(clinic, patch):
    run_to_end, acknowledgement = clinic.cloud.run_to_end, {"statusCode": 200, "body": ""}

    def run_the_rest(job, function):
        return acknowledgement if job in ("api", "fhir", "hl7") else run_to_end(job, function)

    patch.setattr(clinic.cloud, "run_to_end", run_the_rest)


# A series


@CLINIC.in_the_evidence("once: the dose of .* arrived twice")
def a_dose_goes_twice(clinic, patch):
    change_texts(clinic, patch, "dose", lambda call: [call, delayed(call, 1)])


@CLINIC.in_the_evidence("never stale: the dose of .* went to somebody else")
def a_dose_goes_to_a_stranger(clinic, patch):
    change_texts(clinic, patch, "dose", lambda call: [with_message(call, to=STRANGER)])


@CLINIC.in_the_evidence("accounted for: the dose of .* never went")
def doses_never_go(clinic, patch):
    change_texts(clinic, patch, "dose", lambda _: [])


@CLINIC.in_the_evidence("never stale: nobody asked for dose")
def a_dose_is_made_up(clinic, patch):
    change_texts(clinic, patch, "dose", lambda call: [call, reworded(call, r"T\d\d", "T12")])


# Told or listed


@CLINIC.at_a_port("told or listed: .* was neither told nor listed", often=("book",))
def the_call_list_loses_its_last_page(clinic, patch):
    drop_last_page(clinic, patch, NotReached, "appointments")


@CLINIC.in_the_evidence("told or listed: .* was neither told nor listed")
def the_call_list_loses_a_line(clinic, patch):
    change_call_lists(clinic, patch, lambda lines: lines[1:])


@CLINIC.in_the_evidence("told or listed: .* its former patient is not listed")
def a_visit_was_told_to_another_patient(clinic, patch):
    def to_both(call):
        return [call, reworded(call, r"(?<=/)\d", lambda number: str(int(number[0]) ^ 1))]

    change_texts(clinic, patch, "early", to_both)


@CLINIC.in_the_evidence("told or listed: .* was told the truth, and is listed")
def a_line_stays_on_the_call_list(clinic, patch):
    lists, rounds = {}, []
    for each in clinic.desk.rounds:
        lists = {day: lines + lists.get(day, []) for day, lines in each.lists.items()}
        rounds.append(each._replace(lists=lists))
    patch.setattr(clinic.desk, "rounds", rounds)


@CLINIC.in_the_evidence("told or listed: .* is listed as opted-out, which is not so")
def the_reason_is_wrong(clinic, patch):
    give_reason(clinic, patch, "opted-out")


@CLINIC.in_the_evidence("told or listed: .* is listed as sources-disagree, and no two")
def sources_are_said_to_disagree(clinic, patch):
    give_reason(clinic, patch, "sources-disagree")


@CLINIC.in_the_evidence("told or listed: .* which is not so")
def the_call_list_has_the_wrong_phone(clinic, patch):
    change_call_lists(clinic, patch, lambda lines: [replace(x, phone=STRANGER) for x in lines])


@CLINIC.at_a_port("told or listed: .* was neither told nor listed", often=("book",))
def no_answer_is_recorded_as_told(clinic, patch):
    def as_told(op):
        is_missed = isinstance(op, Called) and op.outcome == "no-answer"
        return dispatch(replace(op, outcome="told") if is_missed else op)

    dispatch = clinic.cloud.dispatch
    patch.setattr(clinic.cloud, "dispatch", as_told)


@CLINIC.in_the_evidence("accounted for: .* shows 0 tries")
def tries_are_not_counted(clinic, patch):
    change_call_lists(clinic, patch, lambda lines: [replace(x, tries=0) for x in lines])


# Replies


@CLINIC.in_the_evidence("never guess: .* which nobody meant", often=REPLYING)
def an_r_is_taken_for_a_c(clinic, patch):
    change_responses(clinic, patch, response="confirmed")


@CLINIC.in_the_evidence("never guess: .* is filed under", often=REPLYING)
def replies_are_filed_under_one_patient(clinic, patch):
    change_replies(clinic, patch, recipient="p-0")


@CLINIC.in_the_evidence("accounted for: .* whose response is None", often=REPLYING)
def responses_are_forgotten(clinic, patch):
    change_rounds(clinic, patch, "responses", lambda _: {})


@CLINIC.in_the_evidence("told or listed: .* wants another time", often=REPLYING)
def an_r_is_not_listed(clinic, patch):
    """As if each C had been an R, since few seeds have a plain one."""
    for each in (x for x in clinic.replying.written if x.intent == "confirm"):
        patch.setattr(each, "intent", "rebook")
    change_call_lists(clinic, patch, lambda lines: [x for x in lines if x.reason != "rebook"])


@CLINIC.in_the_evidence("once: .* is shown 2 times", often=REPLYING)
def replies_are_shown_twice(clinic, patch):
    change_rounds(clinic, patch, "replies", lambda replies: replies * 2)


@CLINIC.at_a_port("accounted for: .* is not shown to the desk", often=REPLYING)
def the_replies_lose_their_last_page(clinic, patch):
    drop_last_page(clinic, patch, Replies, "replies")


@CLINIC.in_the_evidence("accounted for: .* was not left to the desk", often=REPLYING)
def replies_close_themselves(clinic, patch):
    change_replies(clinic, patch, open=False)


@CLINIC.in_the_evidence(
    "never stale: .* got its last step all the same",
    often=("write_back",),
    spares_confirmed=True,
    early_steps=("2d",),
    channels=("sms", "email"),
)
def a_confirmed_visit_gets_every_step(clinic, patch):
    def and_the_last(call):
        return [call, delayed(reworded(call, "early", "soon"), 21 * HOUR_S)]

    change_texts(clinic, patch, "early", and_the_last)


@CLINIC.in_the_evidence("once: .* automatic answers said", often=REPLYING)
def an_answer_goes_twice(clinic, patch):
    change_texts(clinic, patch, "answer", lambda call: [call, delayed(call, 1)])


@CLINIC.in_the_evidence("polite: a phone got too many automatic answers", often=REPLYING)
def answers_have_no_cap(clinic, patch):
    change_texts(clinic, patch, "answer", lambda call: [call] * 4)


@CLINIC.in_the_evidence("never stale: an automatic answer went to a phone", often=REPLYING)
def a_stop_is_answered(clinic, patch):
    def and_a_later_answer(call):
        answer = with_message(call, content=Content("answer thanks"))
        return [call, delayed(answer, 24 * HOUR_S)]

    change_texts(clinic, patch, "early|soon", and_a_later_answer)


# Dull


@CLINIC.in_the_evidence(r"dull: .*\+1202")
def a_log_line_has_a_phone(clinic, patch):
    patch.setattr(clinic, "public_text", [*clinic.public_text, f"sent to {STRANGER}"])


@CLINIC.at_a_port("dull: patient .* is still in the table", often=("erase",))
def an_erasure_is_ignored(clinic, patch):
    ignore(clinic, patch, Erase)


@CLINIC.at_a_port("dull: the writer of .* their words were not", often=("write_back", "erase"))
def an_erased_writers_words_stay(clinic, patch):
    ignore(clinic, patch, Erase)


# The report


def miscount(figure, by):
    def plant(clinic, patch):
        report = [replace(x, **{figure: getattr(x, figure) + by}) for x in clinic.report]
        patch.setattr(clinic, "report", report)

    plant.__name__ = f"the_report_is_off_by_{by}_in_{figure}"
    CLINIC.in_the_evidence(f"accounted for: the report has .*'{figure}'")(plant)


for figure in ("visits", "reached", "confirmed", "listed", "arrived", "no_shows", "opt_outs"):
    miscount(figure, by=1)
    miscount(figure, by=-1)
