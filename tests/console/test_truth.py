"""What the person on call is told while things go wrong."""

import pytest

from duebell.config.model import ProviderConfig
from duebell.domain.providers.provider import Outcome, SendResult
from tests.console.screen import Screen
from tests.support.builders import (
    ACCEPTED,
    BAD_ACCOUNT,
    LOST,
    REJECTED,
    THROTTLED,
    UNAVAILABLE,
    retry_after,
)
from tests.support.clinic import numbered

WELL = "All is well"


def card(clinic):
    return Screen(clinic, "read", widget="channel", channel="sms")


def unknowns(clinic):
    return Screen(clinic, "read", widget="unknowns")


@pytest.mark.parametrize(
    ("result", "kind", "words"),
    [
        (THROTTLED, "throttled", "asked us to wait (http-429)"),
        (UNAVAILABLE, "unreachable", "cannot be reached (no-connection)"),
        (LOST, "no-answer", "does not answer (reply-lost)"),
        (BAD_ACCOUNT, "account", "refuses the account (http-401)"),
        (REJECTED, "rejecting", "rejects one reminder after another (http-422)"),
    ],
)
def test_trouble_stays_with_its_kind_and_its_start_until_a_send_succeeds(
    open_clinic, result, kind, words
):
    clinic = open_clinic(attempts=100)
    clinic.answer(then=result)
    clinic.add(*numbered(20))
    clinic.wait(5)
    trouble = clinic.status()["trouble"]
    assert (trouble["kind"], trouble["since"][:18]) == (kind, "2027-03-01T15:00:0")
    for _ in range(30):
        clinic.wait(7)
        assert (
            f"The provider {words} Calls have failed since 2027-03-01 10:00:0" in card(clinic).text
        )
        assert clinic.status()["trouble"] == trouble
    clinic.answer()
    clinic.wait(400)
    assert clinic.status()["trouble"] is None
    assert (WELL in card(clinic).text) is (result is not LOST)


def test_waiting_counts_those_that_wait_for_a_retry(clinic):
    clinic.answer(then=retry_after(900))
    clinic.add(*numbered(3))
    clinic.add("later", due_in=3600)
    for _ in range(10):
        clinic.wait(200)
        assert clinic.status()["backlog"] == 3
    assert clinic.status()["oldest_age_s"] > 1900


def test_a_paused_channel_promises_no_restart(clinic):
    clinic.answer(retry_after(900))
    clinic.add("r")
    clinic.wait(10)
    assert "restarts by itself" in card(clinic).text
    clinic.call("pause", channel="sms")
    assert "by itself" not in card(clinic).text


def test_an_old_refusal_says_that_nothing_was_tried_since(clinic):
    clinic.answer(then=BAD_ACCOUNT)
    clinic.add("r")
    clinic.wait(10)
    clinic.call("cancel", id="r")
    clinic.wait(3600)
    assert "The last was at 2027-03-01 10:00:0" in card(clinic).text
    assert "Nothing has been tried since" in card(clinic).text


def test_the_backup_is_named_while_it_takes_the_reminders(open_clinic):
    clinic = open_clinic(backup=ProviderConfig(provider="webhook"))
    clinic.answer(then=BAD_ACCOUNT)
    clinic.add("r")
    clinic.wait(10)
    assert "The backup, webhook, has taken over" in card(clinic).text


def test_a_redrive_sends_no_more_than_its_preview_showed(open_clinic):
    clinic = open_clinic(attempts=1)
    clinic.answer(then=THROTTLED)
    clinic.add(*numbered(11))
    clinic.wait(90)
    preview = card(clinic)
    clinic.add(*numbered(5, "later"))
    clinic.wait(90)
    clinic.answer()
    preview.press("Start redrive")
    clinic.wait(300)
    assert (clinic.states(), clinic.status()["dlq_depth"]) == ({"sent": 11, "dead": 5}, 5)


def test_send_all_again_says_what_happened_to_how_many(clinic):
    clinic.answer(then=LOST)
    clinic.add("a", "b", "unwanted")
    clinic.add("late", life=20)
    clinic.wait(60)
    clinic.call("cancel", id="unwanted")
    clinic.answer()
    screen = unknowns(clinic)
    assert screen.press("Send all 4 again").text.startswith(
        "2 will be sent again. 1 is past the deadline, and will not be sent. 1 is no longer wanted"
    )
    assert screen.press("Send all 4 again").text.startswith("All of those had been settled already")


def test_a_cancel_leaves_the_time_of_the_call(clinic):
    clinic.answer(LOST)
    clinic.add("r")
    clinic.wait(600)
    before = clinic.call("show", id="r")
    clinic.call("cancel", id="r")
    assert clinic.call("show", id="r") == before | {"withdrawn": "cancelled"}
    assert "Called webhook at 2027-03-01 10:00:0" in unknowns(clinic).text


def test_no_button_invites_a_resend_while_the_provider_is_being_asked(open_clinic):
    clinic = open_clinic(lookup_url="https://example.com/{id}")
    clinic.answer(then=LOST)
    clinic.add("a", "b")
    clinic.wait(300)
    assert "is being asked" in unknowns(clinic).text
    assert list(unknowns(clinic).buttons) == ["Refresh list"]
    clinic.add("newer")
    clinic.wait(400)
    assert unknowns(clinic).press("All 2 were sent").text.startswith("2 are recorded as sent.")


def test_one_that_waits_for_its_retry_is_not_blamed_on_the_rate(clinic):
    clinic.answer(then=BAD_ACCOUNT)
    clinic.add("r")
    clinic.wait(1000)
    assert clinic.run_until(lambda: clinic.reminder("r").due_at > clinic.now + 50, 1000)
    clinic.answer()
    clinic.add("next")
    clinic.wait(40)
    assert "refused earlier, and wait for their next try" in card(clinic).text


def test_a_backup_that_cannot_be_asked_leaves_its_unknown_to_a_person_at_once(open_clinic):
    clinic = open_clinic(
        lookup_url="https://example.com/{id}", backup=ProviderConfig(provider="webhook")
    )
    clinic.answer(then=BAD_ACCOUNT)
    clinic.backup.behaviour = lambda message: (LOST, False)
    clinic.add("r")
    clinic.wait(60)
    assert "Send again" in unknowns(clinic).buttons
    assert (clinic.status()["unknown"], clinic.status()["being_looked_up"]) == (1, 0)


def test_a_long_wait_is_shown_with_what_will_expire_meanwhile(clinic):
    clinic.answer(retry_after(1800))
    clinic.add("first")
    clinic.add(*numbered(2), due_in=300, life=600)
    clinic.add("in-time", due_in=300, life=3600)
    clinic.wait(10)
    assert "Nothing is tried for 29 min, until 10:30:0" in card(clinic).text
    assert "2 reminders will expire meanwhile" in card(clinic).text


def test_settling_all_leaves_those_that_came_to_need_a_person_after_the_list_was_drawn(open_clinic):
    clinic = open_clinic(lookup_url="https://example.com/{id}")
    clinic.answer(then=LOST)
    clinic.add("a", "b")
    clinic.add("being-asked", due_in=400)
    clinic.wait(700)
    screen = unknowns(clinic)
    clinic.add("new")
    clinic.wait(900)
    assert screen.press("All 2 were sent").text.startswith("2 are recorded as sent.")
    assert clinic.states() == {"sent": 2, "unknown": 2}


def test_settling_all_refuses_if_the_index_had_not_shown_them_all(clinic):
    clinic.answer(then=LOST)
    clinic.add("a", "b", "c")
    clinic.wait(10)
    order = {"channel": "sms", "as": "sent", "before": "2027-03-01T15:00:09Z", "seen": 2}
    assert "more than the list showed" in clinic.call("resolve-all", **order)["error"]
    assert clinic.states() == {"unknown": 3}


def test_a_stale_start_redrive_leaves_the_real_result(open_clinic):
    clinic = open_clinic(attempts=1)
    clinic.answer(then=THROTTLED)
    clinic.add(*numbered(3))
    clinic.wait(90)
    clinic.answer()
    stale = card(clinic)
    card(clinic).press("Start redrive")
    clinic.wait(300)
    assert stale.press("Start redrive").text.startswith("Nothing was changed: a redrive has been")
    clinic.wait(120)
    assert "The last redrive finished: 3 put back" in card(clinic).text


def test_dead_letters_count_only_those_that_are_still_wanted(open_clinic):
    clinic = open_clinic(attempts=1)
    clinic.answer(then=THROTTLED)
    clinic.add("wanted", "cancelled")
    clinic.add("expired", life=60)
    clinic.wait(200)
    clinic.call("cancel", id="cancelled")
    clinic.wait(5)
    text = card(clinic).text
    assert "1 reminder could not be sent" in text
    assert "Dead letters1" in text
    assert "A redrive would send 1 still wanted, and drop 2" in text


@pytest.mark.parametrize("code", ["http-404", "http-301"])
def test_a_wrong_address_suggests_the_url(clinic, code):
    clinic.answer(then=SendResult(Outcome.ACCOUNT_PROBLEM, code))
    clinic.add("r")
    clinic.wait(10)
    assert "Check its url in duebell.toml" in card(clinic).text


def test_two_webhooks_are_told_apart_without_their_secrets(open_clinic):
    backup = ProviderConfig(provider="webhook", url="https://me:hidden@b.example/hidden?key=hidden")
    clinic = open_clinic(url="https://a.example/send", backup=backup)
    clinic.answer(LOST, then=BAD_ACCOUNT)
    clinic.backup.behaviour = lambda message: (LOST, False)
    for id in ("at-first", "at-backup"):
        clinic.add(id)
        clinic.wait(30)
    listed, shown = unknowns(clinic).text, card(clinic).text
    assert "at-first Called the first provider, webhook at a.example, at" in listed
    assert "at-backup Called the backup, webhook at b.example, at" in listed
    assert "The first provider, webhook at a.example, refuses the account" in shown
    assert "hidden" not in listed + shown


def test_it_says_for_a_day_that_the_first_provider_is_back(open_clinic):
    clinic = open_clinic(backup=ProviderConfig(provider="webhook"))
    clinic.answer(BAD_ACCOUNT)
    clinic.add("r")
    clinic.add("later", due_in=60)
    clinic.wait(120)
    assert card(clinic).text.startswith(WELL)
    assert "The first provider, webhook, is back It has been taking" in card(clinic).text
    clinic.wait(86_400)
    assert "is back" not in card(clinic).text


def test_one_success_in_ten_resets_nothing(open_clinic):
    clinic = open_clinic(attempts=100)
    clinic.answer(*([UNAVAILABLE] * 9 + [ACCEPTED]) * 100)
    clinic.add(*numbered(40))
    clinic.run_until(lambda: clinic.sms.deliveries.total() > 1, 100)
    for _ in range(40):
        clinic.wait(3)
        assert "on and off since 2027-03-01 10:00:0" in card(clinic).text
