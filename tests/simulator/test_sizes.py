"""With CPU charged at Lambda's share, the default sizes reach the configured rate."""

import pytest

from duebell.config.model import Plan
from duebell.domain.providers.provider import Content
from duebell.domain.reminders.plans import Step
from duebell_tools.simulator.quota import Quota

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("settings", "latency_s"),
    [({"rate": 10}, 0.2), ({"rate": 100}, 0.2), ({"rate": 40, "concurrency": 4}, 0.02)],
)
def test_texts_about_visits_go_at_the_rate(open_clinic, settings, latency_s):
    config = {
        "templates": {"t": {"": {"sms": Content("{{ start_time }}")}}},
        "plans": {"default": Plan(steps=(Step(before="1d", channels=("sms",), template="t"),))},
    }
    quota, count = Quota(rate=10_000, latency_s=latency_s), 15 * settings["rate"]
    clinic = open_clinic(provider="twilio", config=config, quota=quota, **settings)
    visit = {"kind": "appointment", "start": "2027-03-02T10:05"}
    clinic.take(
        [visit | {"id": n, "recipient": n, "phone": f"+1202555{n:04}"} for n in range(count)]
    )
    clinic.wait(400)
    first, *_, last = clinic.sms.calls
    assert len(clinic.sms.calls) == count
    assert count / (last.arrived_at - first.arrived_at) > 0.95 * settings["rate"]
