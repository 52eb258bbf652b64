from unittest.mock import patch

import pytest

from duebell.config.model import ChannelConfig, Config
from duebell.domain.providers.pacer import Pacer
from duebell.sending.pacing import Pacing
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore
from tests.support.builders import NOW


def test_a_failed_read_of_the_pacer_does_not_pass_for_a_fresh_one():
    runtime, store = StillRuntime(NOW), MemoryStore()
    channels = {"sms": ChannelConfig(provider="webhook")}
    deps = offline(Config(name="t", region="us-east-1", channels=channels), runtime, store)
    pacing = Pacing(deps, "sms", is_backup=False)
    slot = pacing.wait_for_slot(1, NOW + 5)
    store.put(Pacer(id="sms", paused=True))
    runtime.sleep(0.2)
    with patch.object(store, "get", side_effect=TimeoutError), pytest.raises(TimeoutError):
        pacing.still_allows(slot)
    assert not pacing.still_allows(slot)
