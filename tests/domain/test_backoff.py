import pytest
from hypothesis import given
from hypothesis import strategies as st

from duebell.domain.providers.backoff import MAX_RETRY_AFTER_S, parse_retry_after, retry_delay_s
from tests.support.builders import NOW


@pytest.mark.parametrize(
    ("header", "wait_s"),
    [
        ("30", 30),
        (" 1.5 ", 1.5),
        ("0", 0),
        ("Mon, 01 Mar 2027 15:00:30 GMT", 30),
        ("Monday, 01-Mar-27 15:00:30 GMT", 30),
        ("Mon Mar  1 15:00:30 2027", 30),
        ("Mon, 01 Mar 2027 14:00:00 GMT", 0),
        ("99999999999", MAX_RETRY_AFTER_S),
        ("Fri, 31 Dec 9999 23:59:59 GMT", MAX_RETRY_AFTER_S),
        *((nonsense, None) for nonsense in (None, "", "-1", "soon", "nan", "inf", "1, 2")),
    ],
)
def test_retry_after_in_all_its_forms(header, wait_s):
    assert parse_retry_after(header, None, NOW) == wait_s


def test_a_date_is_measured_on_the_providers_clock():
    until, date = "Mon, 01 Mar 2027 16:00:30 GMT", "Mon, 01 Mar 2027 16:00:00 GMT"
    assert parse_retry_after(until, date, NOW) == 30


_DATE_PARTS = [
    "Mon,",
    "01",
    "31",
    "Feb",
    "2027",
    "0",
    "9" * 30,
    "15:00:30",
    "25:61",
    "GMT",
    "+9999",
]
_HEADERS = st.text() | st.lists(st.sampled_from(_DATE_PARTS)).map(" ".join)


@given(_HEADERS, _HEADERS)
def test_no_header_crashes_a_sender(header, date):
    wait_s = parse_retry_after(header, date, NOW)
    assert wait_s is None or 0 <= wait_s <= MAX_RETRY_AFTER_S


def test_backoff_doubles_up_to_a_minute():
    assert [retry_delay_s(None, n, 0) for n in range(8)] == [1, 2, 4, 8, 16, 32, 60, 60]


def test_retry_after_replaces_the_backoff_and_jitter_is_added():
    assert retry_delay_s(7, 4, 1) == 7.25
