import json

import pytest

from duebell.config.model import ChannelConfig, Config
from duebell.console.widgets import WIDGETS
from duebell.domain.channels import CHANNELS
from duebell.domain.metrics import NAMESPACE, Metric
from tests.stacks.synthesized import Synthesized, target


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    channels = dict.fromkeys(CHANNELS, ChannelConfig(provider="sandbox"))
    config = Config(name="test", region="us-east-1", channels=channels)
    return Synthesized(config, tmp_path_factory.mktemp("dashboards"))


def widgets(stack, kind):
    """Each reference in them is the id of its resource."""
    for dashboard in stack.all("CloudWatch::Dashboard").values():
        parts = dashboard["DashboardBody"]["Fn::Join"][1]
        body = json.loads("".join(p if isinstance(p, str) else target(p) for p in parts))
        yield from (w["properties"] for w in body["widgets"] if w["type"] == kind)


def test_the_only_dashboard_is_for_the_person_on_call(stack):
    assert stack.one("CloudWatch::Dashboard")["DashboardName"] == "duebell-test"


def test_each_widget_is_served_by_a_function_that_cannot_write(stack):
    found = list(widgets(stack, "custom"))
    assert {widget["params"]["widget"] for widget in found} == set(WIDGETS)
    for widget in found:
        assert stack.resources[widget["endpoint"]]["Properties"] == stack.function("read")
    rights = {action for action, _ in stack.grants("read")}
    assert not [r for r in rights if r.startswith("lambda:") or "PutItem" in r or "Delete" in r]


def test_each_graph_reads_a_real_metric_for_every_channel(stack):
    graphs = list(widgets(stack, "metric"))
    assert graphs
    for graph in graphs:
        assert {line[-1]["label"].split()[0] for line in graph["metrics"]} == set(CHANNELS)
        for namespace, name, *pairs, options in graph["metrics"]:
            dimensions = dict(zip(pairs[::2], pairs[1::2], strict=True))
            channel = options["label"].split()[0]
            if namespace == "AWS/SQS":
                queue = stack.follow(stack.source(channel)["EventSourceArn"])
                dlq = target(queue["RedrivePolicy"]["deadLetterTargetArn"])
                assert dimensions == {"QueueName": dlq}
            else:
                assert (namespace, name in list(Metric)) == (NAMESPACE, True)
                assert dimensions == {"service": "duebell-test", "channel": channel}
