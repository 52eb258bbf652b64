"""What the model clinic's checker must notice about holds and confirmations."""

from dataclasses import replace

from duebell.domain.patients.consent import Consent
from duebell.domain.schedule.source import Appointment
from tests.simulator.planted.clinic import CLINIC, REPLYING, change_rounds


def change_writes(clinic, patch, kind, change):
    """The table stores these records otherwise than it was asked to."""
    store = clinic.cloud.store
    put = store.put
    patch.setattr(store, "put", lambda new: put(change(new) if type(new) is kind else new))


@CLINIC.at_a_port("never stale: .* opted out in its own words", often=REPLYING)
def a_hint_holds_nothing(clinic, patch):
    change_writes(clinic, patch, Consent, lambda consent: replace(consent, unread={}))


@CLINIC.at_a_port("never stale: .* was unread, and its phone was texted", often=REPLYING)
def a_hold_is_shown_and_not_kept(clinic, patch):
    change_writes(clinic, patch, Consent, lambda consent: replace(consent, unread={}))


@CLINIC.at_a_port("never guess: .* is still confirmed", often=REPLYING)
def a_confirmation_cannot_be_dropped(clinic, patch):
    responses = {}

    def keep_response(visit):
        responses[visit.id] = visit.response or responses.get(visit.id)
        return replace(visit, response=responses[visit.id])

    change_writes(clinic, patch, Appointment, keep_response)


@CLINIC.in_the_evidence("accounted for: .* answered .*, whose response is None", often=REPLYING)
def a_c_after_texts_about_two_visits_confirms_nothing(clinic, patch):
    first_texts = {}
    for call in clinic.cloud.vendors["sms"].calls:
        first_texts.setdefault(call.message.to, call.message.content.text)
    written = clinic.replying.written
    later = {
        x.about[0].visit for x in written if f"{x.about[0].visit}/" not in first_texts[x.text.phone]
    }

    def without_later(shown):
        return {id: visit for id, visit in shown.items() if id not in later}

    change_rounds(clinic, patch, "responses", without_later)
