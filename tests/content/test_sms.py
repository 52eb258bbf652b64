from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from duebell.content.sms import cheapest, segments
from tests.support.office import PHONE, plan_with

REST = ": your visit is Tue, Mar 2 at 11:30 AM. Reply C to confirm, STOP to opt out."


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("St. Mary\u2019s \u201cEast\u201d \u2013 wait\u2026", 'St. Mary\'s "East" - wait...'),
        ("9:00\u202fAM\u00a0at\u200b 202\u2011555\u20110100", "9:00 AM at 202-555-0100"),
        ("Cafe\u0301 Pen\u0303a", "Café Peña"),
        ("Clínica del Río", "Clínica del Río"),  # It is one segment either way.
        (f"Clínica del Río{REST}", f"Clinica del Rio{REST}"),
        (f"Cli\u0301nica Ávila, José Muñoz{REST}", f"Clinica Avila, José Muñoz{REST}"),
        (f"Clínica São João{REST}", f"Clínica São João{REST}"),  # The ã costs as much alone.
        (f"Vea clínica.com/río{REST}", f"Vea clínica.com/río{REST}"),
        (f"Río, o maría@example.com{REST}", f"Río, o maría@example.com{REST}"),
        (
            f"www.Clínica.COM https://x.com:8443/río{REST}",
            f"www.Clínica.COM https://x.com:8443/río{REST}",
        ),
        (f"Río, o example.com/a{REST}", f"Rio, o example.com/a{REST}"),
        ("می\u200cروم 👩\u200d⚕", "می\u200cروم 👩\u200d⚕"),
        ("好" * 69 + "\u2026", "好" * 69 + "\u2026"),
    ],
)
def test_a_text_is_sent_in_its_plainest_form(text, sent):
    assert cheapest(text, keep_accents=False) == sent


@given(st.text("ab í\u2019\u2026\u00a0€好.", min_size=50, max_size=200), st.booleans())
def test_it_never_costs_more(text, keep_accents):
    assert segments(cheapest(text, keep_accents=keep_accents)) <= segments(text)


@pytest.mark.parametrize(("setting", "name"), [(False, "Rio's"), (True, "Río's")])
def test_a_clinic_can_keep_its_accents(open_office, setting, name):
    more = (
        f'[locations.rio]\nname = "Río\u2019s"\n[templates.t]\nsms = "{{{{ location }}}}{REST}"\n'
    )
    office = open_office(more, plan=plan_with('1d, template = "t", channels = ["sms"]'))
    office.config.channels["sms"] = replace(office.config.channels["sms"], keep_accents=setting)
    office.book("03-02 09:00", location="rio")
    assert office.texts() == [f"{PHONE} {name}{REST}"]
    assert office.sms.calls[0].message.units == 1 + setting
