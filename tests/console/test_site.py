"""The local page's door, and its graphs."""

import time
from unittest.mock import Mock

import pytest

from duebell.config.model import Config
from duebell_tools.local.console.graphs import Graphs
from duebell_tools.local.console.site import Site
from duebell_tools.local.loopback import Request

CONFIG = Config(name="test", region="us-east-1", channels={})
OURS = {"host": "127.0.0.1:4000", "origin": "http://127.0.0.1:4000"}


@pytest.fixture
def aws():
    return Mock(**{"invoke.return_value": "<p>Paused</p>"})


def post(site, headers=OURS, root=None, function="duebell-test-act"):
    return site(Request("POST", f"{root or site.root}invoke/{function}", headers, b"{}"))


@pytest.mark.parametrize("job", ["read", "act"])
def test_its_own_page_gets_in_and_cannot_be_framed(aws, job):
    response = post(Site(CONFIG, aws, Mock()), function=f"duebell-test-{job}")
    assert (response.status, response.body) == (200, b"<p>Paused</p>")
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "how",
    [
        {"root": "/"},
        {"root": f"/{'é' * 32}/"},
        {"headers": OURS | {"origin": "https://example.com"}},
        {"headers": OURS | {"origin": "null"}},
        {"headers": {"host": "example.com:4000", "origin": "http://example.com:4000"}},
        {"function": "duebell-test-scheduler"},
        {"function": "duebell-test-desk"},
    ],
)
def test_nothing_else_does(aws, how):
    assert post(Site(CONFIG, aws, Mock()), **how).status in (403, 404)
    aws.invoke.assert_not_called()


def test_a_graph_shows_what_was_logged_and_no_more(aws):
    etag = {"_aws": {"Timestamp": time.time() * 1000}}
    logged = [("sms", 2), ("sms", 3), ("email", 9)]
    aws.metric_lines.return_value = [etag | {"channel": c, "Sent": [n]} for c, n in logged]
    options = {"stat": "Sum", "label": "", "color": ""}
    metrics = [["duebell", "Sent", "channel", channel, options] for channel in ("sms", "push")]
    [graph] = Graphs(CONFIG, aws).draw([{"properties": {"metrics": metrics}}])
    assert [[value for _, value in line.points] for line in graph.lines] == [[5], []]
