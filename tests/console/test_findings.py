from dataclasses import fields, replace

from duebell.config.model import Config
from duebell.console.findings import findings
from duebell.operations.status import ChannelStatus

CONFIG = Config(name="test", region="us-east-1", channels={})
WELL = ChannelStatus(*[0] * len(fields(ChannelStatus)))


def test_the_gravest_comes_first():
    status = replace(WELL, provider="sandbox", paused=True, last_tick_age_s=4000)
    assert [finding.what for finding in findings(CONFIG, "sms", status, 0, redriving=False)] == [
        "The scheduler has been silent for 1 h 6 min",
        "Paused",
        "Sandbox: no patient is reached",
    ]
