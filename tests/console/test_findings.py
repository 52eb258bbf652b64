from duebell.config import Config
from duebell.console.findings import findings

CONFIG = Config(name="test", region="us-east-1", channels={})
WELL = {
    "provider": "twilio",
    "paused": False,
    "problem": None,
    "daily_limit_reached": False,
    "gate_closed_until": None,
}
WELL |= {"last_tick_age_s": 5, "oldest_age_s": 0, "dlq_depth": 0, "unknown": 0}


def test_the_gravest_comes_first():
    status = WELL | {"provider": "sandbox", "paused": True, "last_tick_age_s": 4000}
    assert [finding.what for finding in findings(CONFIG, status, redriving=False)] == [
        "The scheduler has been silent for 1 h 6 min",
        "Paused",
        "Sandbox: no patient is reached",
    ]
