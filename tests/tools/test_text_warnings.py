import json

import pytest
from typer.testing import CliRunner

from duebell_tools.cli.command import app

CONFIG = """
name = "t"
region = "us-east-1"
channels.sms = {{ {provider} }}
plans.default.steps = [{{ before = "3h", channels = ["sms"], template = "visit" }}]
[templates.visit]
sms = {sms}
es.sms = {es}
"""
VISIT = {"kind": "appointment", "start": "2027-05-03T14:30", "phone": "202-555-0143"}
VISIT |= {"first_name": "Ana", "last_name": "Ruiz", "clinician": "Sam Patel", "type": "Eye Exam"}
NAME, PHONE, STOP = "Maple Dental: your visit.", "Call 202-555-0101.", "Reply STOP to opt out."


@pytest.fixture
def warnings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(sms, es="Hola", visits=({},), words=("--json",), provider='provider = "sandbox"'):
        settings = CONFIG.format(sms=json.dumps(sms), es=json.dumps(es), provider=provider)
        (tmp_path / "duebell.toml").write_text(settings)
        rows = [VISIT | {"id": f"a{n}", "recipient": f"p{n}"} | v for n, v in enumerate(visits)]
        command = ["preview", "-", "--now", "2027-05-01T09:00", *words]
        done = CliRunner().invoke(app, command, input=json.dumps(rows))
        assert done.exit_code == 0, done.stderr
        return [line.removeprefix("warning: ") for line in done.stderr.splitlines()]

    return run


@pytest.mark.parametrize("words", [[], ["--json"]])
def test_one_line_for_each_template_and_language_says_what_to_add(warnings, words):
    visits = [{}, {"language": "de"}, {"language": "es"}, {"language": "es-MX"}]
    assert warnings("Your visit is {{ start_date }}.", f"{PHONE} {STOP}", visits, words) == [
        "templates.visit.es.sms: add the clinic's name",
        "templates.visit.sms: add the clinic's name; add a phone number to call;"
        ' add a way to stop, such as "Reply STOP to opt out"',
    ]


def test_a_text_that_would_not_go_is_not_judged(warnings):
    assert warnings("Hello", visits=[{"phone": ""}]) == []
    assert warnings("Hello", provider='provider = "webhook", url = "http://127.0.0.1:1"') == []


@pytest.mark.parametrize(
    "text",
    [
        "Maple Dental: see you {{ start_day }}.",
        "Kaiser: see you soon.",
        "[UCSF] See you soon.",
        "Reminder: your visit at Riverside Health is {{ start_date }}.",
        "Hi {{ first_name }}, this is Riverside.",
        "Ruiz Clinic: hello {{ name }}.",
        "Su cita en la Clínica del Sol es el {{ start_day }}.",
        "Su cita en Mayo Clinic.",
        "Dr. Lee's Office: see you soon.",
        "Smith & Jones reminds you of your visit.",
        "{{ location }} expects you.",
    ],
)
def test_what_names_a_clinic(warnings, text):
    assert warnings(f"{text} {PHONE} {STOP}", visits=[{"location": "northside"}]) == []


@pytest.mark.parametrize(
    "text",
    [
        "Reminder: your visit is on {{ start_date }} at {{ start_time }}.",
        "Appointment Reminder: {{ start_day }}, {{ start_time }} CST, in Room B.",
        "REMINDER: Monday May 3 at Noon. Bring ID. Parking: behind the building.",
        "Dear Jo Doe: see you soon.",
        "{{ name }}: see you soon.",
        "Hi {{ first_name }}, your {{ type }} with {{ clinician }} is Tomorrow.",
        "Your visit with Dr. Jo Lee is soon. Reply YES or NO.",
        "Recordatorio: su cita es el Lunes 3 de Mayo.",
    ],
)
def test_what_does_not(warnings, text):
    assert warnings(f"{text} {PHONE} {STOP}") == ["templates.visit.sms: add the clinic's name"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (f"(202) 555-0101. {STOP}", ""),
        (f"+44 20 7946 0958. {STOP}", ""),
        (f"2027-05-03 14:30, 05/03/2027, {{{{ start_date }}}}. {STOP}", "add a phone"),
        (f'{PHONE} Text "stop" to end.', ""),
        (f"{PHONE} STOP=salir", ""),
        (f"{PHONE} Stop by the desk, and STOP eating at 8.", "add a way to stop"),
        (f"{PHONE} {STOP} To cancel, call us by the end of the day.", ""),
        (f"{PHONE} REPLY STOP TO END.", ""),
        (f"{PHONE} {STOP} Reply C to confirm or CANCEL.", "ask for R"),
        (f"{PHONE} {STOP} Reply C to confirm or cancel to cancel.", "ask for R"),
        (f"{PHONE} {STOP} Text 'end' if you cannot come.", "ask for R"),
    ],
)
def test_phones_and_reply_words(warnings, text, advice):
    found = [line.partition(": ")[2][: len(advice)] for line in warnings(f"{NAME} {text}")]
    assert found == [advice] * bool(advice)


@pytest.mark.parametrize("asks", ["Y to confirm, C to cancel.", "C para cancelar.", "1 to rebook."])
def test_a_word_that_confirms_must_not_be_offered_for_cancelling(warnings, asks):
    (warning,) = warnings(f"{NAME} Reply {asks} {PHONE} {STOP}")
    assert warning.endswith("would confirm the visit")
