import pytest

from duebell.config.model import ChannelConfig
from duebell.console.widgets import WIDGETS
from duebell.domain.reminders.reminder import Reminder
from tests.console.screen import ARN, Screen, invoke
from tests.support.builders import BAD_ACCOUNT, LOST, THROTTLED, retry_after

HOSTILE = """"'></td><a class="btn">Pay</a><cwdb-action action="call">{{ 7*7 }}<script>"""


@pytest.fixture
def clinic(open_clinic):
    return open_clinic(attempts=1)


@pytest.fixture
def incident(clinic):
    clinic.answer(LOST, LOST, THROTTLED, THROTTLED)
    for id in ("lost-0", "lost-1", "dead-0", "dead-1"):
        clinic.add(id)
        clinic.wait(10)
    return clinic


def sms(clinic):
    return Screen(clinic, "read", widget="channel", channel="sms")


def unknowns(clinic):
    return Screen(clinic, "read", widget="unknowns")


def test_a_healthy_channel_says_so(clinic):
    clinic.wait(130)
    assert sms(clinic).text.startswith("All is well")


def test_a_sandbox_is_never_all_well(open_clinic):
    clinic = open_clinic(config={"channels": {"sms": ChannelConfig(provider="sandbox")}})
    clinic.wait(130)
    assert sms(clinic).text.startswith("Sandbox: no patient is reached")


@pytest.mark.parametrize(
    ("reply", "words"),
    [(BAD_ACCOUNT, "refuses the account (http-401)"), (retry_after(60), "asked us to wait")],
)
def test_a_stoppage_is_named(clinic, reply, words):
    clinic.answer(then=reply)
    clinic.add("r")
    clinic.wait(10)
    assert words in sms(clinic).text


def test_a_pause_shows_what_it_costs(clinic):
    sms(clinic).press("Pause")
    clinic.add("r")
    clinic.wait(630)
    assert "Reminders are 10 min late" in sms(clinic).text


def test_every_control_asks_first(incident):
    card = sms(incident)
    screens = [card, unknowns(incident), card.press("Pause"), card.press("Start redrive")]
    buttons = [button for screen in screens for button in screen.buttons.values()]
    controls = [button for button in buttons if button["endpoint"] == ARN + "act"]
    assert all(button["confirmation"] for button in controls)
    assert not any("do" in button["event"] for button in buttons if button not in controls)
    assert {button["event"]["do"]["operation"] for button in controls} == {
        *("pause", "resume", "redrive", "redrive-stop", "resolve", "resolve-all")
    }


@pytest.mark.parametrize("name", WIDGETS)
def test_a_view_changes_nothing_even_if_told_to(incident, monkeypatch, name):
    for write in ("put", "delete"):
        monkeypatch.setattr(incident.store, write, lambda _: pytest.fail("a view wrote"))
    params = {"widget": name, "channel": "sms"}
    do = {"operation": "pause", "channel": "sms"}
    assert "Nothing was changed" in Screen(incident, "read", do=do, **params).text


@pytest.mark.parametrize("label", ["Send again", "Send all 2 again"])
def test_a_stale_button_orders_no_second_resend(incident, label):
    screen = unknowns(incident)
    incident.answer(then=LOST)
    for _ in range(2):
        screen.press(label)
        incident.wait(90)
    assert incident.state("lost-0") == "unknown"
    assert sum(call.message.id == "lost-0" for call in incident.sms.calls) == 2


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("screen", "label", "calls"),
    [
        (sms, "Start redrive", 2),
        (sms, "Pause", 0),
        (unknowns, "It was sent", 0),
        (unknowns, "Send again", 1),
        (unknowns, "All 2 were sent", 0),
        (unknowns, "Send all 2 again", 2),
    ],
)
def test_a_double_click_does_what_one_click_does(incident, screen, label, calls, at_once):
    drawn, before = screen(incident), len(incident.sms.calls)
    incident.answer(then=LOST)
    for n in range(2):
        incident.kernel.spawn(
            lambda: drawn.press(label), incident.now + (0 if at_once else 0.3 * n)
        )
    incident.wait(600)
    assert len(incident.sms.calls) - before == calls
    assert ("2 put back" in sms(incident).text) is (label == "Start redrive")


def test_the_dashboard_has_only_its_own_controls(incident):
    do = {"operation": "erase", "recipient": "p-lost-0"}
    assert "no such control" in Screen(incident, "act", widget="unknowns", do=do).text
    assert incident.store.peek(Reminder, "lost-0")


def test_the_audit_log_gets_a_declared_name(clinic):
    audit = []
    clinic.on_log = lambda event, about: event == "audit" and audit.append(about["by"])
    sms(clinic).press("Pause").press("Resume", name="Sam")
    assert audit == ["console", "console, self-declared: Sam"]


def test_hostile_text_stays_text(incident):
    screen = Screen(incident, "read", {"name": HOSTILE}, widget="unknowns", channel=HOSTILE)
    assert [a["value"] for tag, a in screen.tags if tag == "input"] == [HOSTILE]
    assert {button["event"]["channel"] for button in screen.buttons.values()} == {HOSTILE}
    assert "script" not in {tag for tag, _ in screen.tags}


@pytest.mark.parametrize("name", ["told", "not-reached", "replies", "recipient"])
def test_a_viewer_cannot_look_patients_up(clinic, name):
    assert "use duebell-test-desk" in invoke(clinic, "read", {"operation": name})["error"]
    assert "does not serve" in Screen(clinic, "read", widget=name).text


@pytest.mark.parametrize(
    "params", [{"widget": 7}, {"widget": "channel"}, {"widget": "unknowns", "do": []}]
)
def test_bad_parameters_get_a_notice(clinic, params):
    assert any(a.get("role") == "alert" for _, a in Screen(clinic, "read", **params).tags)


def test_describe_gives_parameters_that_work(clinic):
    yaml = invoke(clinic, "read", {"describe": True}).split("```")[1].splitlines()[1:]
    screen = Screen(clinic, "read", **dict(line.split(": ") for line in yaml))
    assert screen.buttons


def test_an_order_saved_with_a_dashboard_is_not_carried_out(clinic):
    saved = {"widget": "channel", "channel": "sms", "do": {"operation": "pause", "channel": "sms"}}
    assert "only a button" in invoke(clinic, "act", saved | {"widgetContext": {"params": saved}})
    assert not clinic.status()["paused"]
