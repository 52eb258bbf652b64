import pytest

from duebell.formats.rows import FileError
from tests.formats.reading import HEADER, read, records


@pytest.mark.parametrize(
    ("country", "cell", "start"),
    [
        ("US", "3/4/2027 2:30 PM", "2027-03-04T14:30:00"),
        ("GB", "3/4/27 2.30pm", "2027-04-03T14:30:00"),
        ("DE", "03.04.2027, 14:30 Uhr", "2027-04-03T14:30:00"),
        ("FR", "3 avril 2027 14h30", "2027-04-03T14:30:00"),
        ("CA", "25/03/2027 09:00", "2027-03-25T09:00:00"),
        ("US", "Thu, March 4th, 2027 at 12:05\u202fa.m.", "2027-03-04T00:05:00"),
        ("US", "Mar 4, 2027 noon", "2027-03-04T12:00:00"),
        ("US", "4 de marzo de 2027 9 a. m.", "2027-03-04T09:00:00"),
        ("US", "04-MAR-27 14:30", "2027-03-04T14:30:00"),
        ("GB", "2027/3/4 14:30", "2027-03-04T14:30:00"),
        ("US", "2027-03-04T14:30-06:00", "2027-03-04T14:30:00-06:00"),
        ("US", "2027-03-04 14:30:00.5 +0530", "2027-03-04T14:30:00.500000+05:30"),
        ("US", "20270304T143000Z", "2027-03-04T14:30:00+00:00"),
        ("US", "46450.6041666667", "2027-03-04T14:30:00"),
    ],
)
def test_a_start_as_people_write_it(country, cell, start):
    assert records(f'{HEADER}a,p,"{cell}"\n', country=country)[0]["start"] == start


@pytest.mark.parametrize(
    ("day", "clock"),
    [
        ("3/4/2027 12:00:00 AM", "9:00"),
        ("20270304", "900"),
        ("46450", "0.375"),
        ("2027-03-04", "1899-12-30 09:00:00"),
    ],
)
def test_a_date_and_a_time(day, clock):
    [record] = records(f"appointment,recipient,date,time\na,p,{day},{clock}\n")
    assert record["start"] == "2027-03-04T09:00:00"


@pytest.mark.parametrize(
    ("country", "cell", "cause"),
    [
        ("US", "2027-03-04", "needs a time"),
        ("US", "14:30", "needs a date"),
        ("US", "March 4 14:30", "year"),
        ("US", "3/4/2027 2:30", "morning or afternoon"),
        ("US", "3/4/2027 14:30 PM", "1 to 12"),
        ("US", "3/4/2027 2:30 PM PST", "zone"),
        ("US", "3/4/2027 14:30-05:00", "span"),
        ("US", "2/30/2027 09:00", "exists"),
        ("US", "Fri 3/4/2027 09:00", "weekday"),
        ("US", "03.04.2027 09:00", "day first or month first"),
        ("CA", "03/04/2027 09:00", "day first or month first"),
        ("US", "25/03/2027 09:00", "has the day first"),
        ("US", "46450.6", "rounded"),
    ],
)
def test_what_is_ambiguous_is_refused(country, cell, cause):
    [row] = read(f"{HEADER}a,p,{cell}\n", country=country)
    assert row.field == "start"
    assert cause in row.fault


def test_one_date_in_the_other_order_makes_the_rest_ambiguous():
    with pytest.raises(FileError, match="row 3 has the day first"):
        read(f"{HEADER}a,p,03/04/2027 09:00\nb,p,25/04/2027 09:00\n")


def test_a_24_hour_time_vouches_for_the_others():
    early, _ = records(f"{HEADER}a,p,3/4/2027 6:30\nb,p,3/4/2027 14:30\n")
    assert early["start"] == "2027-03-04T06:30:00"
