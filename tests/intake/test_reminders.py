import pytest

RECORD = {"id": "r-1", "recipient": "p-1", "channel": "sms", "template": "visit"}


def take(clinic, *records):
    taken = clinic.call("import", records=list(records))
    counts = {name: n for name, n in taken.items() if n and isinstance(n, int)}
    return counts, [tuple(rejection.values()) for rejection in taken["rejections"]]


def test_the_same_record_an_hour_later_changes_nothing(clinic):
    assert take(clinic, RECORD, RECORD)[0] == {"created": 1, "unchanged": 1}
    clinic.wait(3600)
    assert take(clinic, RECORD)[0] == {"unchanged": 1}
    clinic.wait(300)
    assert len(clinic.sms.calls) == 1


@pytest.mark.parametrize(
    "other", [{"recipient": "p-2"}, {"data": {"a": 1}}, {"send_at": "2027-04-01T09:00Z"}]
)
def test_other_content_under_an_id_is_refused(clinic, other):
    counts, ((index, field, cause),) = take(clinic, RECORD, RECORD | other)
    assert (counts, index, field) == ({"created": 1, "rejected": 1}, 1, "id")
    assert cause.endswith(*other)


@pytest.mark.parametrize(
    ("change", "field", "cause"),
    [
        ({"id": "Jo Doe"}, "id", "1 to 128"),
        ({"id": "x" * 129}, "id", "1 to 128"),
        ({"id": True}, "id", "1 to 128"),
        ({"recipient": None}, "recipient", "required"),
        ({"channel": "fax"}, "channel", "'sms'"),
        ({"channel": "push"}, "channel", "no [channels.push]"),
        ({"send_at": "Jo Doe"}, "send_at", "ISO 8601"),
        ({"send_at": 1803913200}, "send_at", "ISO 8601"),
        ({"send_at": ""}, "send_at", "ISO 8601"),
        ({"send_at": "2027-03-01T09.30"}, "send_at", "time of day"),
        ({"send_at": "2027-03-01"}, "send_at", "time of day"),
        ({"send_at": "0001-01-01T00:00+14:00"}, "send_at", "years"),
        (
            {"send_at": "2027-03-01T15:00Z", "expires_at": "2027-03-01T14:00Z"},
            "expires_at",
            "after send_at",
        ),
        ({"sendAt": "2027-03-01T09:00"}, "sendat", "not a known key"),
        ({"data": "Jo Doe"}, "data", "dictionary"),
        ({"data": {"note": "Jo Doe" * 1000}}, "data", "4096"),
    ],
)
def test_a_bad_record_is_named_not_quoted_and_costs_no_good_one(clinic, change, field, cause):
    counts, rejections = take(clinic, RECORD | {"id": "bad"} | change, RECORD)
    assert counts == {"created": 1, "rejected": 1}
    assert rejections[0][:2] == (0, field)
    assert cause in rejections[0][2]
    assert "Jo Doe" not in str(rejections)


@pytest.mark.parametrize(
    ("send_at", "utc"),
    [
        ("2027-03-02T09:00:00-06:00", "2027-03-02T15:00:00Z"),
        ("2027-03-02 09:00", "2027-03-02T14:00:00Z"),
        ("2027-03-02t09:00:00z", "2027-03-02T09:00:00Z"),
        ("2027-03-14T02:30", "2027-03-14T07:30:00Z"),
    ],
)
def test_times(clinic, send_at, utc):
    assert clinic.call("schedule", reminder=RECORD | {"send_at": send_at})["send_at"] == utc


def test_case_nulls_and_numeric_ids_do_not_matter(clinic):
    loose = {"ID": 17, "Recipient": " p-1 ", "channel": "SMS", "template": "visit", "send_at": None}
    assert take(clinic, RECORD | {"id": "17"}, loose)[0] == {"created": 1, "unchanged": 1}
