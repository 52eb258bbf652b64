"""A visit's messages go only to an address that was given for it."""

from itertools import permutations

import msgspec
import pytest

from duebell.domain.providers.provider import InboundText
from tests.support.office import DAY, HOUR, TOML

MOTHER, OWN, FATHER, NEW = (f"+1202555014{n}" for n in range(3, 7))
PLANS = """
[templates.short]
sms = "{% for v in visits %}{{ v.start.strftime('%d %H:%M') }}.{% endfor %}"
email = { subject = "Visit", text = "{{ start.strftime('%d %H:%M') }}." }
[plans.default]
steps = [{ before = "2d", channels = ["sms", "email"], template = "short" }]
"""
CONFIDENTIAL = """
[plans.counselling]
confidential = true
steps = [{ before = "2d", channels = ["sms", "email"], template = "short" }]
[replies]
answers = { confirm = "thanks" }
[templates.thanks]
sms = "thanks"
"""
MAPPED = '[import.columns]\nphone = "Cell"\nguardian_phone = "Guardian Phone"\n'
LISTED = '[import.columns]\nphone = ["Guardian Phone", "Cell"]\n'
HEADER = "Appt ID,MRN,Start,Site,Cell,Guardian Phone,DOB,Plan\n"


def row(id, start, *, cell=OWN, guardian="", born="", plan="", patient="p"):
    return f"{id},{patient},2027-03-{start},east,{cell},{guardian},{born},{plan}\n"


def texts(office, after=HOUR):
    return sorted(office.texts(after))


@pytest.fixture
def open_with(open_office):
    def opened(more=MAPPED + CONFIDENTIAL):
        office = open_office(f"[import]\nsnapshot = false\n{more}", plan=PLANS)
        office.send_receipts()
        return office

    return opened


@pytest.fixture
def office(open_with):
    return open_with()


def stored(office):
    return msgspec.json.encode(office.store.dump()).decode()


@pytest.mark.parametrize("columns", [MAPPED, LISTED])
@pytest.mark.parametrize("blank", ["", "n/a"])
def test_a_visit_that_left_the_guardian_out_never_goes_to_them(open_with, columns, blank):
    office = open_with(columns)
    office.send_file(HEADER + row("a", "02 09:00", guardian=blank))
    office.wait(HOUR)
    office.send_file(HEADER + row("b", "02 14:00", guardian=MOTHER))
    assert texts(office) == [f"{MOTHER} 02 14:00.", f"{OWN} 02 09:00."]
    assert office.calls() == {}
    office.send_file(HEADER + row("a", "02 10:00", guardian=blank))
    assert texts(office) == [f"{MOTHER} 02 14:00.", f"{OWN} 02 09:00.", f"{OWN} 02 10:00."]


@pytest.mark.parametrize("columns", [MAPPED, LISTED])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_each_row_of_a_file_has_its_own_choice_in_any_order(open_with, columns, order):
    rows = [
        row("a", "02 09:00"),
        row("b", "02 14:00", guardian=MOTHER),
        row("c", "02 16:00", cell=""),
    ]
    office = open_with(columns)
    office.send_file(HEADER + "".join(rows[n] for n in order))
    to_mother = [each for each in texts(office) if MOTHER in each]
    assert to_mother == [f"{MOTHER} 02 14:00."]
    assert any(each.startswith(f"{OWN} 02 09:00.") for each in texts(office))


def test_nor_does_it_go_to_a_guardian_whose_number_is_later_given_as_the_patients(office):
    office.send_file(HEADER + row("a", "04 09:00"))
    office.send_file(HEADER + row("b", "02 14:00", cell=MOTHER, guardian=MOTHER))
    assert texts(office, 2 * DAY) == [f"{MOTHER} 02 14:00.", f"{OWN} 04 09:00."]


@pytest.mark.parametrize("columns", [MAPPED, LISTED])
def test_each_visit_goes_to_its_own_guardian(open_with, columns):
    office = open_with(columns)
    office.send_file(
        HEADER + row("a", "02 09:00", guardian=MOTHER) + row("b", "02 14:00", guardian=FATHER)
    )
    assert texts(office) == [f"{MOTHER} 02 09:00.", f"{FATHER} 02 14:00."]


def test_a_visit_is_told_again_to_its_new_guardian(office):
    office.send_file(HEADER + row("a", "02 09:00", guardian=MOTHER))
    office.wait(HOUR)
    office.send_file(HEADER + row("a", "02 09:00", guardian=FATHER))
    assert (texts(office), office.calls()) == ([f"{MOTHER} 02 09:00.", f"{FATHER} 02 09:00."], {})


@pytest.mark.parametrize("columns", [MAPPED, LISTED])
def test_a_patients_new_phone_serves_all_their_visits(open_with, columns):
    office = open_with(columns)
    office.send_file(HEADER + row("a", "04 09:00"))
    office.send_file(HEADER + row("b", "20 14:00", cell=NEW))
    assert texts(office, 2 * DAY) == [f"{NEW} 04 09:00."]


def test_a_visit_that_goes_to_another_patient_leaves_its_guardian_behind(office):
    office.send_file(HEADER + row("a", "04 09:00", guardian=MOTHER))
    other = {"kind": "recipient", "id": "q", "phone": NEW}
    office.take(
        [
            other,
            {
                "kind": "appointment",
                "id": "a",
                "recipient": "q",
                "start": "2027-03-04 09:00",
                "location": "east",
            },
        ]
    )
    assert texts(office, 2 * DAY) == [f"{NEW} 04 09:00."]


@pytest.mark.parametrize(
    ("born", "to"), [("2009-03-02", OWN), ("2009-03-03", MOTHER), ("1980-07-19", OWN), ("", MOTHER)]
)
def test_a_guardian_serves_until_the_patient_is_18(office, born, to):
    office.send_file(HEADER + row("a", "02 09:00", guardian=MOTHER, born=born))
    assert texts(office) == [f"{to} 02 09:00."]
    assert (MOTHER in stored(office)) == (to == MOTHER)


@pytest.mark.parametrize("born", ["1980-07-19", "2021-07-19"])
def test_no_birth_date_is_stored(office, born):
    office.send_file(HEADER + row("a", "02 09:00", guardian=MOTHER, born=born))
    assert born[:4] not in stored(office).replace(".", " ").split('"')
    assert "07-19" not in stored(office)


def test_the_guardian_on_a_patients_record_serves_visits_with_no_details_of_their_own(office):
    office.take([{"kind": "recipient", "id": "p", "phone": OWN, "guardian_phone": MOTHER}])
    visit = {"kind": "appointment", "recipient": "p", "location": "east"}
    office.take([visit | {"id": "a", "start": "2027-03-02 09:00"}])
    office.take([visit | {"id": "b", "start": "2027-03-02 14:00", "phone": OWN}])
    assert texts(office) == [f"{MOTHER} 02 09:00.", f"{OWN} 02 14:00."]


def test_children_share_their_guardians_text_and_the_guardian_confirms_it(office):
    children = (
        row(id, f"02 {at}", cell="", guardian=MOTHER, patient=id)
        for id, at in [("a", "09:00"), ("b", "09:30")]
    )
    office.send_file(HEADER + "".join(children))
    office.wait(HOUR)
    office.tell(InboundText("in", MOTHER, "C"))
    assert texts(office) == [f"{MOTHER} 02 09:00.02 09:30.", f"{MOTHER} thanks"]
    assert [office.shown(id)["response"] for id in "ab"] == ["confirmed"] * 2


def test_a_guardians_stop_is_not_passed_round_by_texting_the_child(office):
    office.tell(InboundText("in", MOTHER, "STOP"))
    office.send_file(HEADER + row("a", "02 09:00", guardian=MOTHER))
    assert texts(office) == []
    (line,) = office.call("not-reached")["appointments"]
    assert (line["reason"], line["phone"]) == ("opted-out", MOTHER)
    assert line["why"].endswith("The phone is their guardian's.")


def test_an_erasure_takes_the_guardians_number_too(office):
    office.send_file(HEADER + row("a", "04 09:00", guardian=MOTHER))
    office.call("erase", recipient="p")
    assert MOTHER not in stored(office)


def with_status(status, text):
    return text.replace("\n", f",{status}\n")


STATUS_HEADER = with_status("Status", HEADER)


@pytest.mark.parametrize(
    "other",
    [
        STATUS_HEADER + with_status("Cancelled", row("b", "20 14:00", guardian=MOTHER)),
        STATUS_HEADER + with_status("Arrived", row("b", "01 14:00", guardian=MOTHER)),
        HEADER + row("b", "20 14:00", guardian=MOTHER).replace("east", "nowhere"),
        f"kind,id,Cell,Guardian Phone\nrecipient,p,{OWN},{MOTHER}\n",
    ],
)
def test_no_kind_of_row_can_turn_a_visit_to_a_guardian(open_with, other):
    office = open_with(LISTED)
    office.send_file(HEADER + row("a", "04 09:00"))
    office.wait(HOUR)
    office.send_file(other)
    assert texts(office, 2 * DAY) == [f"{OWN} 04 09:00."]


@pytest.mark.parametrize("columns", [MAPPED, LISTED])
@pytest.mark.parametrize(("guardian", "told"), [(MOTHER, MOTHER), ("", OWN)])
def test_the_desk_calls_whoever_was_told_of_a_visit_that_was_given_away(
    open_with, columns, guardian, told
):
    office = open_with(columns)
    rows = row("a", "02 09:00", guardian=guardian) + row("b", "20 09:00", guardian=FATHER)
    office.send_file(HEADER + rows)
    office.wait(HOUR)
    office.send_file(HEADER + row("a", "02 09:00", cell=NEW, patient="q"))
    office.wait(HOUR)
    assert [line["phone"] for line in office.call("not-reached")["appointments"]] == [told]


def test_nor_the_guardian_of_the_sibling_who_now_has_the_slot(office):
    office.send_file(HEADER + row("a", "02 09:00") + row("b", "20 09:00", guardian=MOTHER))
    office.wait(HOUR)
    office.send_file(HEADER + row("a", "02 09:00", cell="", guardian=MOTHER, patient="s"))
    office.wait(HOUR)
    assert [line["phone"] for line in office.call("not-reached")["appointments"]] == [OWN]


def test_two_sources_with_two_guardians_list_the_visit(office):
    office.book("03-04 09:00", phone=OWN, guardian_phone=MOTHER)
    office.send_file(HEADER + row("a", "04 09:00", guardian=FATHER))
    assert office.calls(day="2027-03-04") == {"a": "sources-disagree"}


@pytest.mark.parametrize(
    "rejected",
    [
        HEADER + row("a", "04 09:00", guardian=MOTHER, plan="counseling"),
        with_status("room", HEADER) + with_status("#REF!", row("a", "04 09:00")),
    ],
)
def test_a_rejected_row_that_may_take_the_guardian_off_holds_the_visit(open_with, rejected):
    office = open_with(MAPPED + CONFIDENTIAL + '[templates.room]\nsms = "{{ room }}"\n')
    office.send_file(HEADER + row("a", "04 09:00", guardian=MOTHER))
    office.wait(HOUR)
    assert office.send_file(rejected).counts == {"rejected": 1}
    assert (texts(office, 2 * DAY), office.calls(day="2027-03-04")) == ([], {"a": "row-rejected"})


# Confidential visits

SECRET = {"plan": "counselling"}


def test_a_confidential_visit_goes_to_the_patients_own_phone_and_by_itself(office):
    rows = row("a", "02 09:00", guardian=MOTHER, **SECRET) + row("b", "02 11:00", guardian=MOTHER)
    office.send_file(HEADER + rows + row("c", "02 14:00"))
    assert texts(office) == [f"{MOTHER} 02 11:00.", f"{OWN} 02 09:00.", f"{OWN} 02 14:00."]
    assert office.calls() == {}


@pytest.mark.parametrize(
    "rows",
    [
        row("a", "02 09:00", cell="", guardian=MOTHER, **SECRET),
        row("a", "02 09:00", cell=MOTHER, guardian=MOTHER, **SECRET),
        row("a", "02 09:00", cell=MOTHER, **SECRET)
        + row("b", "20 09:00", guardian=MOTHER, cell=""),
        row("a", "02 09:00", cell=MOTHER, **SECRET)
        + row("b", "20 09:00", cell=MOTHER, patient="m"),
        row("a", "02 09:00", cell=MOTHER, **SECRET)
        + row("b", "20 09:00", guardian=MOTHER, patient="s"),
    ],
)
def test_without_a_phone_that_is_theirs_alone_it_is_listed(office, rows):
    office.send_file(HEADER + rows)
    assert texts(office) == []
    (line,) = office.call("not-reached")["appointments"]
    assert (line["reason"], line["phone"]) == ("no-private-address", "")
    assert "confidential" in line["why"]


def test_an_adult_who_is_their_own_guarantor_has_a_private_phone(office):
    office.send_file(HEADER + row("a", "02 09:00", guardian=OWN, born="1980-07-19", **SECRET))
    assert texts(office) == [f"{OWN} 02 09:00."]


@pytest.mark.parametrize(("relatives", "sent"), [("m@example.com", 1), ("p@example.com", 0)])
def test_an_email_serves_if_that_is_theirs_alone(office, relatives, sent):
    office.take([{"kind": "recipient", "id": "m", "phone": MOTHER, "email": relatives}])
    office.book(phone=MOTHER, email="p@example.com", **SECRET)
    assert texts(office) == ["p@example.com 02 11:30."] * sent


def test_a_visit_that_becomes_confidential_sends_no_more_to_the_guardian(office):
    office.send_file(HEADER + row("a", "02 09:00", guardian=MOTHER))
    office.wait(HOUR)
    office.send_file(HEADER + row("a", "02 10:00", guardian=MOTHER, **SECRET))
    assert texts(office) == [f"{MOTHER} 02 09:00.", f"{OWN} 02 10:00."]


def test_a_closure_tells_no_guardian_of_a_confidential_visit(office):
    office.send_file(HEADER + row("a", "09 09:00", cell="", guardian=MOTHER, **SECRET))
    office.call("close", location="east", day="2027-03-09", template="short")
    assert (texts(office), office.calls(day="2027-03-09")) == ([], {"a": "no-private-address"})


def test_a_visit_whose_plan_is_not_known_may_be_confidential(office):
    office.take([{"kind": "recipient", "id": "m", "phone": MOTHER}])
    office.send_file(HEADER + row("a", "09 09:00", cell=MOTHER, plan="counseling"))
    office.call("close", location="east", day="2027-03-09", template="short")
    assert texts(office) == []
    (line,) = office.call("not-reached", day="2027-03-09")["appointments"]
    assert "may be confidential" in line["why"]


def test_a_childs_guardian_is_still_somebody_else_after_the_18th_birthday(office):
    born = {"born": "2009-03-03", "cell": MOTHER}
    rows = row("a", "02 09:00", guardian=MOTHER, **born) + row("b", "03 09:00", **born, **SECRET)
    office.send_file(HEADER + rows)
    assert texts(office) == [f"{MOTHER} 02 09:00."]


def test_a_phone_that_was_a_guardians_at_an_unknown_age_never_becomes_private(office):
    office.send_file(HEADER + row("a", "02 09:00", guardian=OWN, **SECRET))
    assert texts(office) == []
    office.send_file(HEADER + row("a", "02 09:00", guardian=OWN, born="1980-07-19", **SECRET))
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


@pytest.mark.parametrize(
    "headers", ['"Guardian Phone", "Cell"', '"Cell", "Guardian Phone"', '"Cell", "Other"']
)
def test_another_row_cannot_turn_a_visit_to_another_column(open_with, headers):
    office = open_with(f"[import.columns]\nphone = [{headers}]\n")
    header = HEADER.replace("Guardian Phone", "Other") if "Other" in headers else HEADER
    office.send_file(header + row("a", "04 09:00"))
    office.send_file(header + row("b", "04 14:00", cell="", guardian=MOTHER))
    assert texts(office, 2 * DAY) == [f"{MOTHER} 04 14:00.", f"{OWN} 04 09:00."]


@pytest.mark.parametrize("whose", ["p", "sibling"])
@pytest.mark.parametrize(
    ("mom", "dad", "status"),
    [
        (MOTHER, FATHER, "Booked"),
        (f"{MOTHER} / {FATHER}", "", "Booked"),
        ('"Mom 202-555-0143, Dad (202) 555-0145"', "", "Booked"),
        (FATHER, "", "Cancelled"),
    ],
)
def test_every_number_that_is_given_for_a_guardian_counts(open_with, whose, mom, dad, status):
    office = open_with(MAPPED.replace('"Guardian Phone"', '["Mom", "Dad"]') + CONFIDENTIAL)
    office.send_file(
        "Appt ID,MRN,Start,Site,Cell,Mom,Dad,Plan,Status\n"
        f"a,p,2027-03-02 09:00,east,{FATHER},,,counselling,Booked\n"
        f"b,{whose},2027-03-20 09:00,east,,{mom},{dad},,{status}\n"
    )
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_a_number_that_another_patient_lists_second_is_not_private(open_with):
    office = open_with('[import.columns]\nphone = ["Cell", "Home"]\n' + CONFIDENTIAL)
    rows = row("a", "02 09:00", cell="", guardian=NEW, **SECRET)
    rows += row("b", "20 09:00", cell=MOTHER, guardian=NEW, patient="m")
    office.send_file(HEADER.replace("Guardian Phone", "Home") + rows)
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


@pytest.mark.parametrize(
    "other",
    [
        with_status(
            "Booked",
            row("b", "20 09:00", guardian=FATHER, born="2006-05-01", cell=NEW, patient="s"),
        ),
        with_status("Booked", row("b", "20 09:00", cell=f"{FATHER} / {NEW}", patient="s")),
        with_status("Completed", row("b", "01 08:00", guardian=FATHER, cell="")),
        with_status("Completed", row("b", "01 08:00", cell=FATHER, patient="f")),
    ],
)
def test_nor_is_one_that_is_in_any_other_row(office, other):
    own = with_status("Booked", row("a", "02 09:00", cell=FATHER, **SECRET))
    office.send_file(STATUS_HEADER + own + other)
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_nor_is_one_that_a_relative_had_before(office):
    for cell in (FATHER, NEW):
        office.book("03-20 09:00", id="b", recipient="f", phone=cell)
    office.book(phone=FATHER, **SECRET)
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_nor_a_guardians_in_a_row_from_before_the_18th_birthday(office):
    past = row("b", "01 09:00", guardian=FATHER, born="2009-02-20").replace("03-01", "02-01")
    own = row("a", "02 09:00", cell=FATHER, born="2009-02-20", **SECRET)
    office.send_file(STATUS_HEADER + with_status("Completed", past) + with_status("Booked", own))
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_a_number_that_is_only_mentioned_is_not_stored_and_leads_nowhere(open_with):
    office = open_with('[import.columns]\nphone = ["Cell", "Home"]\n' + CONFIDENTIAL)
    office.send_file(HEADER.replace("Guardian Phone", "Home") + row("a", "04 09:00", guardian=NEW))
    assert NEW not in stored(office)
    office.tell(InboundText("in", NEW, "STOP"))
    assert office.call("recipient", recipient="p")["blocked"] == {}


def test_a_visit_stays_confidential_though_that_plan_is_renamed(office):
    office.send_file(HEADER + row("a", "04 09:00", guardian=MOTHER, **SECRET))
    renamed = CONFIDENTIAL.replace("counselling", "private")
    office.configure(f"[import]\nsnapshot = false\n{MAPPED}{renamed}", plan=PLANS)
    office.send_file(HEADER + row("a", "04 09:00", guardian=MOTHER))
    assert texts(office, 2 * DAY) == [f"{OWN} 04 09:00."]


def test_a_visit_stays_confidential_under_another_plan(office):
    office.send_file(HEADER + row("a", "02 09:00", guardian=MOTHER, **SECRET))
    office.wait(HOUR)
    office.send_file(HEADER + row("a", "02 10:00", guardian=MOTHER))
    assert texts(office) == [f"{OWN} 02 09:00.", f"{OWN} 02 10:00."]
    office.send_file(HEADER + row("a", "02 10:00", cell="", guardian=FATHER, patient="q"))
    assert texts(office)[2:] == [f"{FATHER} 02 10:00."]


def test_it_is_confidential_if_either_of_two_sources_says_so(office):
    office.book("03-04 09:00", phone=OWN, guardian_phone=MOTHER)
    office.send_file(HEADER + row("a", "04 09:00", guardian=MOTHER, **SECRET))
    assert texts(office, 2 * DAY) == [f"{OWN} 04 09:00."]


def test_a_webhook_is_never_trusted_with_it(open_with, monkeypatch):
    twilio = 'provider = "twilio"\nfrom = "+12025550100"'
    webhook = 'provider = "webhook"\nurl = "https://example.com/send"'
    monkeypatch.setattr("tests.support.office.TOML", TOML.replace(twilio, webhook))
    office = open_with(MAPPED + CONFIDENTIAL.partition("[replies]")[0])
    office.send_file(HEADER + row("a", "02 09:00", **SECRET))
    office.wait(HOUR)
    assert (office.sms.calls, office.calls()) == ([], {"a": "no-private-address"})


@pytest.mark.parametrize("born", ["2009-02-20", ""])
def test_a_guardian_in_an_earlier_files_history_is_no_private_address(office, born):
    past = row("b", "01 09:00", guardian=FATHER, born=born).replace("03-01", "02-01")
    own = row("a", "02 09:00", cell=FATHER, born="2009-02-20", **SECRET)
    office.send_file(STATUS_HEADER + with_status("Completed", past))
    office.send_file(STATUS_HEADER + with_status("Booked", own))
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_an_adult_keeps_their_private_phone_after_a_row_with_no_birth_date(office):
    adult = row("a", "04 09:00", guardian=OWN, born="1980-07-19", **SECRET)
    office.send_file(HEADER + adult)
    office.send_file(HEADER + row("b", "20 09:00", guardian=OWN))
    office.send_file(HEADER + adult)
    assert (texts(office, 2 * DAY), office.calls(day="2027-03-04")) == ([f"{OWN} 04 09:00."], {})


def test_a_merged_charts_guardian_is_no_private_address(office):
    past = row("b", "01 09:00", guardian=FATHER, born="2009-02-20", patient="old")
    office.send_file(STATUS_HEADER + with_status("Completed", past.replace("03-01", "02-01")))
    office.take([{"kind": "recipient", "id": "old", "merged_into": "p"}])
    office.send_file(HEADER + row("a", "02 09:00", cell=FATHER, born="2009-02-20", **SECRET))
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_a_new_adults_past_guardian_counts_although_the_row_has_no_birth_date(office):
    office.take([{"kind": "recipient", "id": "p", "birth_date": "2009-02-20"}])
    past = row("b", "01 09:00", guardian=FATHER).replace("03-01", "02-01")
    own = row("a", "02 09:00", cell=FATHER, guardian=FATHER, **SECRET)
    office.send_file(STATUS_HEADER + with_status("Completed", past) + with_status("Booked", own))
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_a_past_visits_row_changes_no_known_age(office):
    office.send_file(HEADER + row("a", "04 09:00", guardian=MOTHER, born="2015-05-01"))
    office.wait(HOUR)
    past = row("b", "01 09:00", guardian=MOTHER, born="1985-05-01").replace("03-01", "02-01")
    office.send_file(STATUS_HEADER + with_status("Completed", past))
    assert texts(office, 2 * DAY) == [f"{MOTHER} 04 09:00."]


@pytest.mark.parametrize("chart", ["p", "old"])
def test_a_guardian_is_remembered_when_the_first_birth_date_comes_just_after_18(office, chart):
    office.send_file(HEADER + row("b", "20 09:00", guardian=FATHER, patient=chart))
    office.wait(2 * DAY)
    merge = [{"kind": "recipient", "id": "old", "merged_into": "p"}] * (chart == "old")
    office.take([{"kind": "recipient", "id": "p", "birth_date": "2009-03-03"}, *merge])
    office.send_file(HEADER + row("a", "04 09:00", cell=FATHER, born="2009-03-03", **SECRET))
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_a_guardian_from_before_the_first_confidential_plan_is_remembered(open_with):
    office = open_with(MAPPED)
    office.send_file(HEADER + row("b", "20 09:00", cell="", guardian=FATHER))
    office.wait(2 * DAY)
    office.configure(f"[import]\nsnapshot = false\n{MAPPED}{CONFIDENTIAL}", PLANS)
    office.send_file(HEADER + row("a", "04 09:00", cell=FATHER, born="2009-03-03", **SECRET))
    assert (texts(office), office.calls()) == ([], {"a": "no-private-address"})


def test_the_desk_is_not_told_that_an_adults_phone_is_a_guardians(office):
    for born in ("", "1980-07-19"):
        office.send_file(HEADER + row("a", "04 09:00", guardian=OWN, born=born))
    office.tell(InboundText("i", OWN, "STOP"))
    [line] = office.call("not-reached", day="2027-03-04")["appointments"]
    assert (line["reason"], "guardian" in line["why"]) == ("opted-out", False)
