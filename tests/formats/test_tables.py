import pytest

from duebell.config.model import ImportConfig
from duebell.formats.csv_writer import csv_text
from duebell.formats.rows import FileError
from tests.formats.reading import HEADER, read, records

AT = "2027-03-04T14:30:00"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_an_export_as_it_is_saved(encoding, separator):
    text = (
        '"Schedule" for March\r\n\r\n'
        "Appt #,MRN,Appt Date,Start Time,Home,Cell Phone,E-mail,STATUS,First Name,Location\r\n"
        ",,,,,,,,,\r\n"
        '007,="0042",3/4/2027,2:30 PM,x,2025550143,,No Show,José,north\r\n'
        "Total: 1\r\n"
    )
    settings = ImportConfig(encoding="windows-1252" if encoding == "cp1252" else "utf-8")
    [row] = read(text.replace(",", separator).encode(encoding), import_=settings)
    assert (row.number, row.fault, row.columns["id"]) == (5, None, "Appt #")
    assert row.record == {
        "kind": "appointment",
        "id": "007",
        "recipient": "0042",
        "start": AT,
        "location": "north",
        "status": "No Show",
        "phone": "2025550143",
        "email": "",
        "first_name": "José",
        "data": {"first_name": "José"},
    }


@pytest.mark.parametrize("name", ["Zoë", "Nguyễn Thị", "李", "Ÿ", "Åsa Øst", "Мария", "😀", "ÉÈ"])
def test_utf_8_is_never_taken_for_something_else(name):
    [record] = records(f"appointment,recipient,start,first_name\na,p,{AT},{name}\n")
    assert record["data"] == {"first_name": name}


def test_reminders_and_other_kinds():
    assert records(f"ID,Recipient,Channel,Template,Send At,Expires At\nr,p,sms,visit,{AT},\n") == [
        {
            "id": "r",
            "recipient": "p",
            "channel": "sms",
            "template": "visit",
            "send_at": AT,
            "data": {},
        }
    ]
    assert records("kind,id,phone\nrecipient,p,\n") == [
        {"kind": "recipient", "id": "p", "phone": ""}
    ]


def test_configured_headers_win():
    columns = ImportConfig(columns={"appointment": "Ref", "recipient": "ID", "status": "St"})
    [record] = records(f"ref,id,MRN,start,st\na,p,m,{AT},CX\n", import_=columns)
    assert (record["id"], record["recipient"], record["status"]) == ("a", "p", "CX")
    with pytest.raises(FileError, match="for status"):
        read(f"ref,id,start\na,p,{AT}\n", import_=columns)


@pytest.mark.parametrize(
    ("cells", "field", "cause"),
    [
        (f"a,1.23457E+11,{AT}\n", "recipient", "rounded"),
        (f"a,#N/A,{AT}\n", "recipient", "error"),
        ("a,p,tomorrow\n", "start", "must be a date"),
    ],
)
def test_a_bad_row_keeps_its_id(cells, field, cause):
    good, bad = read(f"{HEADER}z,p,{AT}\n{cells}")
    assert good.fault is None
    assert (bad.number, bad.field, bad.record["id"]) == (3, field, "a")
    assert cause in bad.fault
    assert field not in bad.record


@pytest.mark.parametrize(
    ("cells", "cause", "ids"),
    [
        (f"a,Lee, Ann,{AT}\n", "more cells", {"a", "Lee", "Ann", AT}),
        (f'="007",Lee Ann,x y,{AT}\n', "more cells", {"007", AT}),
        (f'a,"Lee" Ann,{AT}\n', "quote out of place", {"a", AT}),
        ("a,call her\n", "too few cells", {"a"}),
        ("a,p", "cut short", {"a"}),
        ("a1", "cut short", set()),
    ],
)
def test_a_misshapen_row_gives_only_the_ids_that_it_may_have(cells, cause, ids):
    good, bad = read(f"{HEADER}z,p,{AT}\n{cells}")
    assert good.fault is None
    assert (bad.number, bad.record, set(bad.maybe_ids)) == (3, None, ids)
    assert cause in bad.fault


@pytest.mark.parametrize("stray", range(4))
@pytest.mark.parametrize(
    ("key", "id"),
    [
        (("appointment",), "a1"),
        (("appointment", "recipient"), "a1:p1"),
        (("appointment", "start"), "a1:20270304T1430"),
        (("recipient", "start"), "p1:20270304T1430"),
        (("appointment", "recipient", "start"), "a1:p1:20270304T1430"),
    ],
)
def test_a_shifted_row_may_have_the_id_that_its_key_makes(key, id, stray):
    notes = ["Doe, Jo, MD" if n == stray else "x" for n in range(4)]
    line = "{},a1,{},p1,{},3/4/2027,{},2:30 PM\n"
    head = "n1,appointment,n2,recipient,n3,date,n4,time\n"
    text = head + line.format(*"xxxx") + line.format(*notes)
    good, bad = read(text, import_=ImportConfig(key=key))
    assert (good.record["id"], bad.record) == (id, None)
    assert id in bad.maybe_ids


def test_a_cancellation_needs_only_an_id():
    assert records("appointment,recipient,start,status\na,,,cancelled\n") == [
        {"kind": "appointment", "id": "a", "status": "cancelled", "data": {}}
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("appointment;who;start\n", "only appointment, start"),
        ("appointment,MRN,Patient ID,start\n", "recipient twice"),
        ("id,recipient,channel,template,date\n", "no send_at"),
        (f'{HEADER}a,"p,{AT}\nb,p,{AT}\nc,"q",{AT}\n', "row 2 has a quote"),
        (HEADER.strip() + ",x" * 300, "256 columns"),
        (HEADER + "," * 1_000_001, "a line of more"),
    ],
    ids=lambda text: text[:30],
)
def test_a_table_that_could_be_misread_is_refused(text, cause):
    with pytest.raises(FileError, match=cause):
        read(text)


def test_written_csv_runs_no_formula():
    rows = [["=1+1", " @x", "+1202", "a;=b", -3, None, "a-b"]]
    assert csv_text(rows) == "'=1+1,' @x,'+1202,a;'=b,-3,,a-b\r\n"


@pytest.mark.parametrize("cells", [f"left,arm,{AT},yes", f"left,arm,{AT},yes\n", f"l,r,arm,{AT}\n"])
def test_a_shifted_row_of_the_right_width_says_nothing_of_its_patient(cells):
    header = "appointment,recipient,note,start,sms consent,deceased\n"
    *_, row = read(f"{header}y,q,,{AT},yes,no\na1,p,{cells}")
    assert "later column" in row.fault
    assert row.record is None
    assert "a1" in row.maybe_ids


@pytest.mark.parametrize("others", ["", f"y,q,{AT},{AT},no\n"])
@pytest.mark.parametrize("column", ["end", "updated_at"])
def test_a_time_beside_an_unreadable_start_hides_no_death(others, column):
    *_, row = read(f"appointment,recipient,start,{column},deceased\n{others}a,p,TBD,{AT},yes\n")
    assert (row.field, row.record["deceased"]) == ("start", "yes")


@pytest.mark.parametrize(("cell", "consent"), [("Y", "no"), ("", "yes"), ("Unknown", "")])
def test_an_opt_out_that_is_not_known_lifts_no_refusal(cell, consent):
    assert records(f"recipient,Do Not Text,phone\np,{cell},1\n")[0]["sms_consent"] == consent
