"""A manager edits texts and sites."""

import re
import tomllib

import pytest

from duebell.domain.edits import Edits, Revision
from duebell.domain.reminders.reminder import Reminder
from duebell_tools.restore import restore_missing
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with
from tests.support.receptionist import Receptionist
from tests.support.talk import text

WORDS = "{{ location }}: {{ start_day }} at {{ start_time }}. Call {{ location.phone }}, or STOP."
MORE = f"""
[locations.north]
name = "North Clinic"
phone = "202-555-0101"
address = "1 Elm Street"
details = {{ parking = "behind" }}
[templates.hello]
sms = "{WORDS}"
email.subject = "Visit"
email.text = '''
{{{{ start_date }}}}
{{{{ unsubscribe_url }}}}
'''
[templates.rooms]
sms = "Room {{{{ room | replace('-', ' ') }}}}"
[templates.thanks]
sms = "Thanks"
[replies]
answers = {{ confirm = "thanks" }}
"""
PLAN = plan_with('1d, template = "hello"')
HELLO = "/texts/edit?site=north&template=hello&language=&channel=sms"
NEW = "Hi from {{ location }}! {{ start_day }}, {{ start_time }}. {{ location.phone }}, or STOP."
SENT = "Hi from North Clinic! Tue, Mar 2, 11:30 AM. 202-555-0101, or STOP."
AS_DEPLOYED = "North Clinic: Tue, Mar 2 at 11:30 AM. Call 202-555-0101, or STOP."


@pytest.fixture
def office(open_office):
    office = open_office(MORE, plan=PLAN)
    deploy(office)
    office.send_receipts()
    return office


def deploy(office, more=MORE):
    office.configure(f'{more}[staff]\nidle = "12h"\n', PLAN)
    del office.config.locations["east"], office.config.locations["west"]


@pytest.fixture
def maria(office):
    return Receptionist(office, role="manager", email="maria@clinic.example")


def save(user, url=HELLO, **typed):
    page = user.open(url).press("Preview", **typed)
    assert page.status == 200, page.text
    page = page.press("Save")
    assert "Saved." in page.text, page.text
    user.clinic.wait(1)
    return page


def next_text(office, **fields):
    office.book(location="north", **fields)
    return office.texts(2 * HOUR)[-1].removeprefix(f"{PHONE} ")


def test_the_next_reminder_has_the_new_words_even_if_it_was_planned_before(office, maria):
    office.book(location="north")
    save(maria, text=NEW)
    assert office.texts(2 * HOUR) == [f"{PHONE} {SENT}"]
    assert "Edited" in maria.open("/texts").card("hello").text


def test_an_edit_sends_nothing_by_itself(office, maria):
    assert next_text(office) == AS_DEPLOYED
    reminders = office.store.all(Reminder)
    save(maria, text=NEW + " {{ location.address }}")
    save(maria, "/texts/edit?site=north", name="Elm Clinic", address="2 Oak Street")
    office.book(location="North Clinic")
    office.call("replan")
    assert (len(office.texts(DAY / 2)), office.calls()) == (1, {})
    assert len(office.store.all(Reminder)) == len(reminders)


def test_only_what_was_previewed_is_saved(office, maria):
    page = maria.open(HELLO)
    assert "Save" not in page.buttons
    page = page.press("Preview", text=NEW).press("Save", text=f"{NEW} Bye.")
    assert "Nothing is saved yet" in page.text
    assert office.store.all(Edits) == []


def test_the_preview_has_a_sample_its_cost_and_the_warnings(office, maria):
    visits = [
        {"kind": "appointment", "id": f"v{n}", "recipient": f"p{n}", "location": "north"}
        | {"start": f"2027-03-0{2 + n % 7}T09:00", "phone": f"202-555-01{n:02}"}
        for n in range(70)
    ]
    office.take(visits)
    office.wait(2)
    page = maria.open(HELLO)
    assert "North Clinic: Wed, Mar 3 at 10:30 AM. Call 202-555-0101, or STOP." in page.text
    assert "up to $3.69 a month ." in page.text  # 300 texts at $0.0123
    page = page.press("Preview", text="{{ location }} 😀 {{ start_day }} " + "x" * 60)
    for words in (
        "in 2 segments",
        "up to $7.38 a month , instead of $3.69",
        "only 70 characters once the text has 😀",
        "Add a phone number",
        "Add a way to stop",
        "It no longer gives the visit's time.",
    ):
        assert words in page.text


def test_a_large_clinics_cost_goes_by_last_weeks_totals(office, maria, monkeypatch):
    visits = [
        {"kind": "appointment", "id": f"v{day}-{n}", "recipient": f"p{n}", "location": "north"}
        | {"start": f"2027-03-{day:02}T09:00", "phone": f"202-555-01{n:02}"}
        for day in (2, 3, 4, 5, 8, 9, 10, 11, 12, 15, 16)
        for n in range(7)
    ]
    office.take(visits)
    office.wait(12 * DAY)
    monkeypatch.setattr("duebell.editing.bookings.WHOLE_PAGE", 7)
    page = Receptionist(office, role="manager").open(HELLO)
    assert re.search(r"up to \$1.8[45] a month", page.text)  # 150 texts at $0.0123


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (" ", "must not be empty"),
        ("{{ start_time", "has a mistake in line 1"),
        ("At {start_time}", "single brace"),
        ("{{ strat_time }}", "cannot use strat_time"),
        ("{{ first_name }}", "cannot use first_name"),  # This clinic stores no names.
        ("{{ confirm_url }}", "cannot use confirm_url"),
        ("{{ location.fax }}", "cannot use location.fax"),
        ("x" * 1400, "longer than 9 SMS segments"),
        ("x" * 10_001, "10,000 characters at most"),
        ("{% if start_day == 'no' %}x{% endif %}", "comes out empty"),
        ("a\x00b", "control character"),
        ("\u200b", "comes out empty"),
        (r'{{ clinician | default("\ud83d\ude00") }}', "only your engineer"),
        (r'{{ "\x1b" }}', "only your engineer"),
        ("{{ 0x" + "f" * 9000 + " }}", "only your engineer"),
        ("{{ 9 ** (9 ** 9) }}", "only your engineer"),
        ("{{ 'x' * 10000000000 }}", "only your engineer"),
        ("{{ start_day | center(1000000000) }}", "only your engineer"),
        ("{{ start.strftime('%999999999Y') }}", "only your engineer"),
        ("{% for a in range(99999) %}{% endfor %}", "only your engineer"),
        ("{% for a in visits %}{% for b in visits %}{% endfor %}{% endfor %}", "your engineer"),
        ("{% for a in visits recursive %}{{ loop(visits) }}{% endfor %}", "only your engineer"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "only your engineer"),
        ("{% set a = 'x' %}{{ a }}", "only your engineer"),
        ("{% include 'x' %}", "only your engineer"),
        ("{{ location['phone'] }}", "only your engineer"),
        ("{{ start_day | safe }}", "only your engineer"),
        ("{{ " + "(" * 3000 + "1" + ")" * 3000 + " }}", "only your engineer"),
        ("{{ " + "9" * 5000 + " }}", "only your engineer"),
        ("{{ start_day" + " or start_day" * 700 + " }}", "only your engineer"),
        ("{% if start %}" + "{% elif start %}" * 500 + "{% endif %}", "200 variables and tags"),
        ("{{ visits }}", "can use visits only"),
        ("{% for v in visits %}{{ v }}{% endfor %}", "cannot use v;"),
        ("{{ start.__class__ }}", "cannot use start.__class__"),
        ("{{ lipsum }} {{ self }}", "cannot use lipsum"),
    ],
    ids=lambda each: each[:30],
)
def test_a_bad_text_is_refused_and_stays_in_the_box(office, maria, source, cause):
    page = maria.open(HELLO).press("Preview", text=source)
    assert (page.status, page.field("text"), "Save" in page.buttons) == (400, source, False)
    assert cause in page.text
    refusal = office.call("save-edit", template="hello", values={"text": source}, seen="")
    assert (cause in refusal["error"], office.store.all(Edits)) == (True, [])


def test_conditions_defaults_and_a_familys_loop_are_allowed(office, maria):
    loop = "{% for v in visits %}{{ v.start.strftime('%-d/%m') }}{{ ',' if not loop.last }}"
    rest = (
        "{% endfor %}{% if room is defined %}!{% endif %} {{ clinician | default('us') | upper }}"
    )
    save(maria, text=f"{loop}{rest} {{{{ location.parking }}}}")
    assert next_text(office) == "2/03 US behind"


def test_what_the_engineer_wrote_may_stay(maria):
    url = "/texts/edit?site=north&template=rooms"
    page = save(maria, url, text="Go to room {{ room | replace('-', ' ') }}")
    assert "Go to room (room)" in page.text
    assert "cannot use start_day" in page.press("Preview", text="{{ start_day }}").text


def test_an_answer_may_have_only_the_time_of_the_visit(office, maria):
    url = "/texts/edit?site=north&template=thanks"
    assert "cannot use location" in maria.open(url).press("Preview", text="{{ location }}").text
    save(maria, url, text="See you {{ start_day }}")
    next_text(office)
    text(office, "C")
    assert office.texts(10)[-1] == f"{PHONE} See you Tue, Mar 2"
    save(maria, f"{url}&language=es", text="Hasta el {{ start_day }}")
    next_text(office, id="b", recipient="q", phone=NEW_PHONE, language="es")
    text(office, "C", NEW_PHONE)
    assert office.texts(10)[-1] == f"{NEW_PHONE} Hasta el mar, 2 de mar"


@pytest.mark.parametrize("start", ["03-02 11:30", "09-01 09:00"])
def test_a_variable_that_a_booked_visit_lacks_is_refused(office, maria, start):
    office.book(id="b", recipient="q", location="north", clinician="Dr Ames")
    office.book(start, location="north")
    page = maria.open(HELLO).press("Preview", text="With {{ clinician }}")
    page = page.press("Save") if page.status == 200 else page
    assert "have no clinician, such as appointment a" in page.text
    save(maria, text="With {{ clinician | default('us') }}")


def test_a_language_that_a_text_lacks_can_be_added(office, maria):
    save(maria, HELLO.replace("language=", "language=es"), text="Cita: {{ start_day }}")
    assert next_text(office, language="es") == "Cita: mar, 2 de mar"


def test_a_browsers_line_ends_are_no_edit(office, maria):
    page = maria.open(HELLO.replace("sms", "email")).press("Preview").press("Save")
    assert ("Nothing has changed." in page.text, office.store.all(Edits)) == (True, [])
    page = page.press("Preview", text="{{ start_date }}")
    assert "no longer gives the link that stops these emails" in page.text


def test_a_renamed_site_is_still_known_to_its_export(office, maria):
    page = save(maria, "/texts/edit?site=north", name="St. Mary\u2019s", phone="(202) 555-0199")
    assert "St. Mary's: Wed, Mar 3 at 10:30 AM. Call (202) 555-0199" in page.text
    office.send_file(
        f"appointment,recipient,start,location,phone\na,p,2027-03-02 09:00,North Clinic,{PHONE}\n"
    )
    assert office.texts(60) == [
        f"{PHONE} St. Mary's: Tue, Mar 2 at 9:00 AM. Call (202) 555-0199, or STOP."
    ]
    assert "St. Mary\u2019s" in maria.open("/").document.text


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"name": ""}, "name must not be empty"),
        ({"name": "x" * 201}, "200 characters at most"),
        ({"name": "south"}, "Another site has that name"),
        ({"phone": "555-0101"}, "with its area code"),
        ({"phone": ""}, 'North Clinic would have no phone, which the text "hello" needs'),
    ],
)
def test_a_bad_detail_of_a_site_is_refused(office, maria, typed, cause):
    deploy(office, f'[locations.south]\nphone = "202-555-0102"\n{MORE}')
    assert cause in maria.open("/texts/edit?site=north").press("Preview", **typed).text


def test_a_manager_of_one_site_edits_only_that_site(office):
    deploy(office, f'[locations.south]\nphone = "202-555-0102"\n{MORE}')
    user = Receptionist(office, "north", role="manager")
    save(user, "/texts/edit?site=north", phone="202-555-0199")
    assert "Preview" not in user.open(HELLO).buttons
    assert user.open(HELLO, {"text": NEW}).status == 403
    assert user.open("/texts/edit?site=south", {"name": "Mine"}).status == 403


def test_the_history_says_who_changed_what_and_leads_back(office, maria):
    save(maria, text=NEW)
    page = save(Receptionist(office, role="manager"), text="Second {{ location }}")
    cards = [each.text for each in maria.open(HELLO).all("article")]
    assert ["sam@" in cards[0], "maria@" in cards[1], "deployed" in cards[2]] == [True] * 3
    page = maria.open(HELLO).card("maria@").press("Go back to this").press("Save")
    assert page.field("text") == NEW
    page.card("deployed").press("Go back to this").press("Save")
    assert (next_text(office), office.call("edits")["toml"]) == (AS_DEPLOYED, "")


def test_a_colleagues_edit_is_not_overwritten_unseen(office, maria):
    mine = maria.open(HELLO).press("Preview", text="Mine {{ location }}")
    save(Receptionist(office, role="manager"), text=NEW)
    page = mine.press("Save")
    assert (page.status, page.field("text")) == (409, "Mine {{ location }}")
    assert next_text(office) == SENT


def test_a_deploy_keeps_an_edit_unless_it_changes_that_text(office, maria):
    save(maria, text=NEW)
    save(maria, "/texts/edit?site=north", address="2 Oak Street")
    deploy(office, MORE.replace("Thanks", "Thank you").replace("0101", "0102"))
    assert next_text(office) == SENT.replace("0101", "0102")
    deploy(office, MORE.replace(": {{ start_day", " on {{ start_day"))
    assert "North Clinic on Tue" in next_text(office, id="b", recipient="q", phone=NEW_PHONE)
    office.wake("upkeep")
    office.wait(5)
    deploy(office)
    page = maria.open(HELLO)
    assert (page.field("text"), "by a deploy" in page.text) == (WORDS, True)
    assert maria.open("/texts/edit?site=north").field("address") == "2 Oak Street"


@pytest.mark.parametrize(
    "source",
    [
        "Room {{ room }}",
        "{% if clinician is defined %}Hello{% endif %}",
        "Park {{ location.parking }}",
    ],
)
def test_the_deployed_text_goes_if_an_edit_cannot_be_written(office, maria, source):
    save(maria, text=source)
    save(maria, "/texts/edit?site=north", phone="202-555-0199")
    deploy(office, MORE.replace('details = { parking = "behind" }', ""))
    assert next_text(office) == AS_DEPLOYED.replace("0101", "0199")
    assert office.calls() == {}
    office.book("03-02 09:00", location="north")
    assert "9:00 AM" in office.texts(60)[-1]


def test_a_text_that_a_booked_visit_could_get_before_must_still_suit_it(office, maria):
    office.book(location="north")
    page = maria.open(HELLO).press("Preview", text="{% if clinician is defined %}Hi{% endif %}")
    assert "such as appointment a, it comes out empty" in page.text


def test_a_site_keeps_what_the_deployed_text_needs(maria):
    save(maria, text="Hello")
    assert "would have no phone" in maria.open("/texts/edit").press("Preview", phone="").text


def test_a_confidential_visits_closure_cannot_gain_its_type(office, maria):
    more = '[plans.secret]\nconfidential = true\nsteps = []\n[templates.closed]\nsms = "Closed"\n'
    deploy(office, f'{more}[import.plans]\nsecret = ["HIV"]\ndefault = ["*"]\n{MORE}')
    page = maria.open("/texts/edit?template=closed")
    assert "cannot use type" in page.press("Preview", text="{{ type }}").text
    assert "clinician gives nothing away" in page.press("Preview", text="{{ clinician }}").text


def test_an_edit_ends_when_its_plan_becomes_confidential(office, maria):
    save(maria, text="With {{ clinician }}")
    office.configure(MORE, plan_with('1d, template = "hello"', more="confidential = true"))
    assert next_text(office, clinician="Dr Ames") == AS_DEPLOYED


SECRET = """
[plans.secret]
confidential = true
steps = []
[import.plans]
secret = ["HIV"]
default = ["*"]
"""


@pytest.mark.parametrize("plan", ["secret", "renamed"])
def test_no_edit_names_the_type_of_a_visit_that_stays_confidential(office, maria, plan):
    deploy(office, SECRET + MORE)
    save(maria, text="Your {{ type }} visit")
    office.book(location="north", type="HIV")
    office.book(location="north", type="HIV follow-up")
    deploy(office, SECRET.replace("secret", plan) + MORE)
    assert next_text(office, type="HIV follow-up") == AS_DEPLOYED


def test_nor_does_one_that_reads_the_type_by_index(office, maria):
    deploy(office, SECRET + MORE.replace("or STOP.", "or STOP.{% if visits[0].type %}{% endif %}"))
    save(maria, text="Your {{ visits[0].type }} visit")
    office.book(location="north", type="HIV")
    assert next_text(office, type="HIV follow-up") == AS_DEPLOYED


def test_an_edit_can_keep_the_type_from_a_visit_that_stays_confidential(office, maria):
    deploy(office, SECRET + MORE.replace("or STOP.", "for {{ type }}"))
    save(maria, text=NEW)
    office.book(location="north", type="HIV")
    assert next_text(office, type="HIV follow-up") == SENT


def test_an_email_can_go_back_and_its_html_is_not_forgotten(office, maria):
    url = HELLO.replace("sms", "email")
    save(maria, url, subject="Soon")
    assert "Saved." in maria.open(url).card("deployed").press("Go back to this").press("Save").text
    deploy(office, MORE.replace("email.subject", 'email.html = "<b>Old door</b>"\nemail.subject'))
    page = maria.open(url).press("Preview", text="New door")
    assert ("says: Old door" in page.text, "so change both" in page.text) == (True, True)


def test_what_a_word_processor_or_another_product_leaves_behind(maria):
    typed = "Hi [First Name], with {{ clinician | default(\u201cus\u201d) }}"
    page = maria.open(HELLO).press("Preview", text=typed)
    assert "Patients will read [First Name] as it stands" in page.text


def test_an_edit_survives_a_restore(office, maria, open_office):
    save(maria, text=NEW)
    new = open_office(MORE, plan=PLAN)
    new.wake("upkeep")
    new.wait(5)
    restore_missing(office.store, new.store, lambda: new.now)
    assert next_text(new) == SENT
    assert [each.by for each in new.store.all(Revision)] == ["maria@clinic.example"]


@pytest.mark.parametrize(
    ("texts", "sent"),
    [([], SENT), (["Soon"], "Soon"), (["Soon", WORDS], AS_DEPLOYED)],
    ids=["untouched", "edited again", "put back"],
)
def test_a_restore_adds_the_old_edits_to_the_new_ones(office, maria, open_office, texts, sent):
    save(maria, text=NEW)
    new = open_office(MORE, plan=PLAN)
    deploy(new)
    manager = Receptionist(new, role="manager")
    save(manager, "/texts/edit?site=north", address="2 Oak Street")
    for words in texts:
        save(manager, text=words)
    restore_missing(office.store, new.store, lambda: new.now)
    assert restore_missing(office.store, new.store, lambda: new.now) == {}
    assert next_text(new) == sent
    assert "2 Oak Street" in new.call("edits")["toml"]


def test_edits_are_printed_as_whole_tables(office, maria):
    save(maria, text='Say "hi"\\\n{{ location }}')
    save(maria, "/texts/edit?site=north", name="Elm Clinic", address="")
    email = {"subject": "Visit", "text": "{{ start_date }}\n{{ unsubscribe_url }}\n"}
    assert tomllib.loads(office.call("edits")["toml"]) == {
        "templates": {"hello": {"sms": 'Say "hi"\\\n{{ location }}', "email": email}},
        "locations": {
            "north": {
                "name": "Elm Clinic",
                "phone": "202-555-0101",
                "aliases": ["North Clinic"],
                "details": {"parking": "behind"},
            }
        },
    }
