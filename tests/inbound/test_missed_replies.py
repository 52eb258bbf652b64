"""A reply that the provider could not hand over is fetched from its list."""

from dataclasses import replace

import pytest

from duebell.domain.providers.provider import InboundText
from duebell.domain.record import utc
from duebell_tools.simulator.provider import Connection
from tests.support.office import DAY, HOUR, PHONE, plan_with


@pytest.fixture
def office(open_office):
    office = open_office(plan=plan_with("9d", "3d"))
    office.kernel.spawn(office.fetch_replies_on_schedule)
    office.send_receipts()
    office.book("03-05 11:30")
    return office


def writes(office, words, *, is_heard=False, listed_after_s=0):
    text, at = InboundText(f"SM{office.now}", PHONE, words), office.now
    listed = replace(text, at=at)
    office.kernel.spawn(lambda: office.sms.received.append(listed), at + listed_after_s)
    if is_heard:
        office.tell(text)
    office.wait(2)
    return at


def replies(office):
    return [(each["text"], each["at"]) for each in office.call("replies")["replies"]]


@pytest.mark.parametrize("listed_after_s", [0, 40 * 60])
def test_a_stop_is_obeyed_with_the_time_at_which_it_came(office, listed_after_s):
    at = writes(office, "STOP", listed_after_s=listed_after_s)
    office.wait(listed_after_s + 155)
    assert replies(office) == [("STOP", utc(at))]
    assert len(office.texts(after=2 * DAY)) == 1


def test_one_that_came_by_the_webhook_counts_once(office):
    writes(office, "Running late", is_heard=True)
    office.wait(HOUR)
    assert len(replies(office)) == 1


def test_a_lost_confirmation_does_not_undo_a_later_wish_to_rebook(office):
    writes(office, "C")
    writes(office, "R", is_heard=True)
    office.wait(300)
    assert (len(replies(office)), office.shown("a")["response"]) == (2, "rebook")


def test_a_lost_start_does_not_undo_a_later_stop(office):
    writes(office, "START")
    writes(office, "STOP", is_heard=True)
    office.wait(300)
    assert office.call("recipient", recipient="p")["blocked"] == {"sms": "stop"}


def test_hours_without_the_list_raise_the_alarm_and_lose_nothing(office):
    office.sms.answers = lambda: False
    for words in ("STOP", "START", "C"):
        writes(office, words)
        office.wait(2 * HOUR)
    assert (replies(office), office.events["replies-behind"] > 0) == ([], True)
    office.sms.answers = lambda: True
    office.wait(155)
    assert [text for text, _ in replies(office)] == ["STOP", "START", "C"]
    assert office.call("recipient", recipient="p")["blocked"] == {}
    office.events.clear()
    office.wait(HOUR)
    assert not office.events["replies-behind"]


def test_the_first_run_takes_in_what_came_since_the_deploy_and_not_the_numbers_past(open_office):
    office = open_office()
    writes(office, "Thanks")
    office.wait(HOUR)
    writes(office, "STOP")
    office.wait(120)
    office.kernel.spawn(office.fetch_replies_on_schedule)
    office.wait(HOUR)
    assert [text for text, _ in replies(office)] == ["STOP"]


@pytest.fixture
def busy_hour(office, monkeypatch):
    """The coming hour's list is too long to be read in one run."""
    busy_from, usual = office.now, Connection.replies

    def with_a_page_of_outbound_texts_every_ten_seconds(self, since, until):
        for _ in range(int(max(0, min(until, busy_from + HOUR) - max(since, busy_from)) / 10)):
            self.caller.step(0.5)
            yield []
        yield from usual(self, since, until)

    monkeypatch.setattr(Connection, "replies", with_a_page_of_outbound_texts_every_ten_seconds)


def test_a_stop_during_a_busy_hour_is_not_held_up(office, busy_hour):
    office.wait(45 * 60)
    writes(office, "STOP")
    office.wait(200)
    assert [text for text, _ in replies(office)] == ["STOP"]


def test_a_busy_hour_in_the_past_holds_up_no_later_stop_for_good(office, busy_hour):
    office.sms.answers = lambda: False
    office.wait(2 * HOUR)
    writes(office, "STOP")
    office.wait(600)
    office.sms.answers = lambda: True
    office.wait(1800)
    assert [text for text, _ in replies(office)] == ["STOP"]


def test_a_lost_stop_is_left_for_the_desk_since_a_start_may_have_followed_it(office):
    writes(office, "STOP")
    writes(office, "START", is_heard=True)
    office.wait(300)
    assert office.call("recipient", recipient="p")["blocked"] == {"sms": "stop"}
    [line] = office.call("replies", open=True)["replies"]
    assert (line["text"], "have them text it again" in str(line)) == ("STOP", True)
