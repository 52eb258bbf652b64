import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duebell.config.model import Hl7Config, ImportConfig
from duebell.formats.rows import FileError
from tests.formats.reading import read, records
from tests.support.hl7 import cancellation, message, pid, segment, siu

BOOKING = siu("S12", site="north")
CHART = "p^^^MAIN^MR"


def only(text, **settings):
    [row] = read(text, **settings)
    return row


def said(text, name, **settings):
    row = only(text, **settings)
    assert row.fault is None
    return row.record.get(name)


def details(name, **fields):
    return said(message("ADT^A08", pid(**fields)), name)


def test_a_booking():
    assert only(BOOKING).record == {
        "kind": "appointment",
        "id": "a",
        "status": "booked",
        "recipient": "p",
        "start": "2027-03-02T11:30:00",
        "location": "north",
        "phone": "+12025550143",
        "name": "Jo Doe",
        "first_name": "Jo",
        "last_name": "Doe",
        "updated_at": "2027-03-01T09:59:59.999000+00:00",
    }


@pytest.mark.parametrize(
    "saved",
    [
        BOOKING.replace("\r", "\n").encode(),
        BOOKING.replace("\r", "\r\n\r\n").encode("utf-8-sig"),
        BOOKING.strip().encode("utf-16"),
        f"\x0b{BOOKING}\x1c\r".encode(),
        f"Monday's messages\n{BOOKING}".encode(),
        BOOKING.translate(str.maketrans("|^~", "!@*")).encode(),
        BOOKING.replace("1130", "1130 ").replace("SIU^S12", "siu^s12^SIU_S12").encode(),
        f"FHS|^~\\&\rBHS|^~\\&\r{BOOKING}BTS|1\rFTS|1\r".encode(),
        f"{BOOKING}NTE|1||a note that\rgoes on\rZXY|1\r".encode(),
    ],
)
def test_however_it_was_saved(saved):
    assert only(saved).record == only(BOOKING).record


def test_escapes_and_accents():
    text = BOOKING.replace("Doe^Jo", "Mu\\XF1\\oz \\T\\ Co&x^José")
    assert said(text, "name") == "José Muñoz & Co"


@pytest.mark.parametrize("end", ["", "BTS|2\r"])
def test_a_batch_that_is_not_whole_is_refused(end):
    with pytest.raises(FileError, match="BTS"):
        read(f"BHS|^~\\&\r{BOOKING}{end}")


@pytest.mark.parametrize(
    ("event", "word", "status"),
    [
        ("S12", "", "booked"),
        ("S13", "OVERBOOK", "booked"),
        ("S12", "Pending", "Pending"),
        ("S14", "", None),
        ("S14", "ARRIVED", "arrived"),
        ("S14", "7^Cancelled^L", "cancelled"),
        ("S14", "Noshow", "no-show"),
        ("S14", "Dc", "cancelled"),
        ("S15", "Booked", "cancelled"),
        ("S16", "", "cancelled"),
        ("S17", "", "cancelled"),
        ("S26", "Booked", "no-show"),
    ],
)
def test_statuses(event, word, status):
    assert said(siu(event, status=word), "status") == status


def test_the_clinics_own_status_words_come_first():
    own = ImportConfig(statuses={"booked": ("waitlist",)})
    assert said(siu("S12", status="Waitlist"), "status", import_=own) == "booked"


def test_the_start_comes_from_the_best_place_and_a_second_one_is_pointed_out():
    room = segment("AIP", f3="1^Roe^Al", f6="202702270900")
    assert only(siu("S12", more=[room])).notes.warning is None
    row = only(siu("S12", more=[segment("TQ1", f7="202703040800-0600"), room]))
    assert row.record["start"] == "2027-03-04T08:00:00-06:00"
    assert "SCH-11.4" in row.notes.warning.cause
    assert said(siu("S12", "", more=[room]), "start") == "2027-02-27T09:00:00"


def test_the_senders_offset_is_not_the_visits():
    assert said(siu("S12", "202703200900", at="202703010900-0500"), "start")[10:] == "T09:00:00"


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        (siu("S12", "20270302"), "SCH-11.4", "time of day"),
        (siu("S12", "2027030211"), "SCH-11.4", "time of day"),
        (siu("S12", "2027-03-02T11:30"), "SCH-11.4", "202703011430"),
        (siu("S12", "202702301130"), "SCH-11.4", "exists"),
        (siu("S13", ""), "TQ1-7 or SCH-11.4", "moves"),
        (siu("S12", id=""), "SCH-2 or SCH-1", "required"),
        (siu("S12", who=pid("1^^^A^MR~2^^^B^MR")), "PID-3", "patient_identifier"),
        (siu("S12", who=pid("999887777^^^SSA^SS")), "PID-3", "chart number"),
        (siu("S12", f11="T"), "", "MSH-11"),
        (siu("S12").replace("SIU^S12", "ADT^A60"), "", "MSH-9"),
        (siu("S12", status="Cancelled").replace("||Canc", "|\r|Canc"), "", "one line"),
        (siu("S12", who=pid("123456")).partition("56|")[0], "", "cut short"),
        (message("ADT^A08", "EVN|A08"), "PID-3 or PID-2", "required"),
    ],
)
def test_refusals_name_the_field(text, column, cause):
    row = only(text)
    assert (row.columns.get(row.field, ""), cause in row.fault) == (column, True)


def test_the_chart_number_is_chosen_by_type_or_by_the_setting():
    ids = "D1^^^DMV^DL~7^^^LAB^PI~42^^^MAIN^MR"
    assert said(siu("S12", who=pid(ids)), "recipient") == "42"
    for wanted in ("pi", "Lab"):
        chosen = Hl7Config(patient_identifier=wanted)
        assert said(siu("S12", who=pid(ids)), "recipient", hl7=chosen) == "7"
    assert said(siu("S12", who=pid("", f2="0042")), "recipient") == "0042"


@pytest.mark.parametrize(
    ("phones", "expected"),
    [
        ("(202)555-0143", "(202)555-0143"),
        ("^PRN^CP^^^^^^^^^2025550143", "2025550143"),
        ("~111^WPN^PH~222^PRN^PH~333^PRN^CP", ["333", "222", "111"]),
        ("111^PRN^FX~222^EMR^CP~333^^BP", None),
        ("^PRN^PH^^^202^5550143^12", "2025550143 x12"),
        ("(202)555-0143C evenings", "(202)555-0143"),
        ("111^^^HOME~222^^^MOBILE", ["222", "111"]),
        ("111^Work~222^H~333^C", ["333", "222", "111"]),
        ("111^^Home Phone~222^^^^^^^^cell phone", ["222", "111"]),
        ("111^^^WORK CELL~222^^^HOME", ["222", "111"]),
        ("111 (home)~Mobile: 222~333 CELL~444C", ["222", "333", "444", "111"]),
        ("111Cwork~222C home~333Cmobile", ["333", "222", "111"]),
        ("111~222^^^^^^^^not her cell", ["111", "222"]),
        ("111^^^FAX~222^F~333 fax~444^^^^^^^^fax at home~555^Pager~666^^^^^^^FAX", None),
        ("111^^^^^^^^Halifax", "111"),
        ("111~^PRN^PH^^1^202^5550143^CELL", ["+12025550143", "111"]),
        ("^PRN^PH^^^202^5550143^N/A", "2025550143"),
        ("HOME^^^^^202^5550143", "2025550143"),
        ("111^^^^^^CELLULAR", "111"),
        ("^^CELL^^^202^5550143^ext 12", "2025550143 xext 12"),
        ("111X12^^^CELL", "111X12"),
        ("111B12", "111B12"),
        ("^NET^Internet^jo@example.com", None),
        ('""', ""),
        ('""~^NET^Internet^jo@example.com', ""),
        ("", None),
    ],
)
def test_phones(phones, expected):
    assert details("phone", phones=phones) == expected


def test_other_details():
    assert details("phone", phones="", f14="111^WPN^PH") is None
    assert details("phone", phones="111", f14="222^^^MOBILE") == ["222", "111"]
    assert details("email", phones="111~^NET^^jo@example.com") == "jo@example.com"
    assert [details("language", f15=each) for each in ("spa", "S^Spanish", '""')] == [
        "es",
        "es",
        "",
    ]
    assert [details("deceased", f30="N"), details("deceased", f30="Y")] == [None, True]
    assert details("deceased", f29="20270101", f30="N") is True


def test_a_room_or_clinician_that_is_taken_off_the_visit_is_not_read():
    old, new = "AIP|1|D|1^Old^Al", "AIP|2|A|2^New^Bo"
    row = only(siu("S14", site="", more=["AIL|1|D|south", "AIL|2|A|North Clinic", old, new]))
    assert (row.record["location"], row.record["clinician"]) == ("North Clinic", "Bo New")


def test_the_type_is_kept_only_if_used_and_the_complaint_never():
    text = siu("S12", more=["AIS|1||COLO^Lower scope", "NTE|1||chest pain"])
    assert said(text, "type") is None
    row = only(text, import_=ImportConfig(plans={"procedure": ("colo",)}))
    assert (row.record["type"], "chest" in str(row)) == ("COLO", False)


def test_a_feed_can_say_where_it_has_each_field():
    fields = {"appointment": "ZAP-2", "phone": (), "fee": "ZAP-1.2", "sms_consent": "ZAP-3"}
    record = only(siu("S12", more=["ZAP|x^20|z-9|N"]), hl7=Hl7Config(fields=fields)).record
    read_as = [record.get(name) for name in ("id", "phone", "data", "sms_consent")]
    assert read_as == ["z-9", None, {"fee": "20"}, "N"]


def test_a_group_needs_a_key_and_an_occurrence_has_its_own_id():
    group = siu("S12", who=f"{pid('1', '111')}\r{pid('2', '222')}")
    assert all("key =" in row.fault for row in read(group))
    rows = read(group, import_=ImportConfig(key=("appointment", "recipient")))
    assert [(r.record["id"], r.record["phone"]) for r in rows] == [("a:1", "111"), ("a:2", "222")]
    assert said(cancellation().replace("SCH|a|a|", "SCH|a|a|3"), "id") == "a.3"


def test_a_merge_retires_the_id_of_the_same_type():
    pairs = pid("1^^^A^MR"), "MRG|8^^^A^AN~2^^^A^MR", pid("3"), "MRG|4"
    merges = [r.record for r in read(message("ADT^A40", *pairs)) if "merged_into" in r.record]
    assert [(each["id"], each["merged_into"]) for each in merges] == [("2", "1"), ("4", "3")]
    assert "same type" in read(message("ADT^A40", pid(CHART), "MRG|8^^^A^AN"))[1].fault


def test_other_events_are_skipped():
    rows = read(siu("S23") + message("ORU^R01", pid()) + BOOKING)
    assert [(row.number, row.is_skipped) for row in rows] == [(1, True), (6, True), (8, False)]


@settings(max_examples=300)
@given(
    st.integers(0, len(BOOKING)), st.integers(0, 9), st.text('|^~\\&\r"09AMSHPID +-.', max_size=6)
)
def test_damage_gives_rows_or_a_refusal_and_no_error_quotes_the_message(at, length, noise):
    try:
        faults = [row.fault for row in read(BOOKING[:at] + noise + BOOKING[at + length :])]
    except FileError as refusal:
        faults = [str(refusal)]
    assert not [word for word in ("Doe", "555", "chest") if word in str(faults)]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
@pytest.mark.parametrize(
    "more", ["and fever", "\nand\nfever\n", "# 2", "PID", "AIL", "BTS", "BTS is next", "ZZZ"]
)
def test_a_line_feed_in_a_field_is_only_text(end, more):
    text = BOOKING.replace("\r", end).replace("chest pain", f"cough\n{more}")
    assert (only(text).record, only(text).fault) == (only(BOOKING).record, None)


def test_text_after_a_line_feed_is_never_a_segment():
    assert said(f"{BOOKING}NTE|1||see\n{pid('q', '111')}\r", "recipient") == "p"
    assert details("phone", phones="111", f11="1 Main St\n#4") == "111"
    for marks in ("|^~\\&", "!@*%$"):
        inner = cancellation(id="b").translate(str.maketrans("|^~\\&\r", f"{marks}\n"))
        row = only(f"{BOOKING}NTE|1||see\n{inner}\r")
        assert (row.record["id"], "MSH after a line feed" in row.fault) == ("a", True)


def test_a_segment_that_a_line_feed_has_joined_to_another_is_noticed():
    assert "AIL after a line feed" in only(BOOKING.replace("\rAIL", "\nAIL")).fault
    consent = Hl7Config(fields={"sms_consent": "ZPD-1"})
    assert "ZPD after" in only(f"{BOOKING.strip()}\nZPD|N\r", hl7=consent).fault
    assert "one line" in only(BOOKING.replace("\r", "\n").replace(" pain", "\npain")).fault


@pytest.mark.parametrize("between", ["\n", "\n\n", "\r\n", "\n# the next one\n", "\n\x0b"])
@pytest.mark.parametrize("frame", ["{}", "BHS|^~\\&\n{}BTS|2\n"])
def test_line_feeds_may_stand_between_messages(between, frame):
    text = "".join(each.strip() + between for each in (BOOKING, cancellation(id="b")))
    rows = read(frame.format(text))
    assert [(row.record["id"], row.fault) for row in rows] == [("a", None), ("b", None)]
    assert rows[0].record == only(BOOKING).record


@pytest.mark.parametrize(
    ("remark", "phones"),
    [("no fax", ["+12025550143", "+12025550199"]), ("DO NOT TEXT", "+12025550199")],
)
def test_a_remark_rules_out_a_coded_mobile_only_if_it_says_so(remark, phones):
    given = f"^PRN^PH^^1^202^5550199~^PRN^CP^^1^202^5550143^^{remark}"
    [record] = records(message("ADT^A08", pid(phones=given)))
    assert record["phone"] == phones


def test_a_number_that_must_not_be_texted_is_cleared_wherever_it_stands():
    given = "^PRN^PH^^1^202^5550143~^PRN^CP^^1^202^5550143^^DO NOT CALL OR TEXT"
    [record] = records(message("ADT^A08", pid(phones=given)))
    assert record["phone"] == ""


@pytest.mark.parametrize(
    ("given", "is_refused"),
    [
        ("(202)555-0143^PRN^PH~^PRN^CP^^1^202^5550143^^DO NOT TEXT", True),
        ("^PRN^CP^^1^202^5550143^^DO NOT CALL, TEXT OR EMAIL", True),
        ("^PRN^CP^^1^202^5550143^^no text only calls", True),
        ("^PRN^CP^^1^202^5550143^^no VM/text only", False),
        ("^PRN^CP^^1^202^5550143^^no calls, text preferred", False),
        ("^PRN^CP^^1^202^5550143^^DO NOT CALL OR TEXT PLEASE", True),
        ("^PRN^CP^^1^202^5550143^^NO TEXT PREFERRED", True),
    ],
)
def test_a_remark_refuses_a_number_however_either_is_written(given, is_refused):
    [record] = records(message("ADT^A08", pid(phones=given)))
    assert (not record["phone"]) == is_refused
