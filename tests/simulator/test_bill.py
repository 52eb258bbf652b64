import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from duebell.config_file.loading import load_config
from duebell_tools.cli.command import app
from duebell_tools.simulator.bill import USD_A_MESSAGE, monthly_bill, standing_bill
from duebell_tools.simulator.workday import Workday, export

pytestmark = pytest.mark.slow

GROUP = Path(__file__).parents[2] / "benchmarks" / "group.toml"


def simulate(config, visits):
    words = ["simulate", "--config", str(config), "--visits", str(visits), "--json"]
    return CliRunner().invoke(app, words)


def test_a_small_clinics_month():
    bill = json.loads(simulate(GROUP, 72).stdout)
    lines, a_day = bill["lines"], bill["a_day"]
    assert a_day["sms"] == pytest.approx(2 * 72, abs=10)
    assert 15 < a_day["replies"] < 60
    # Twilio calls back twice for a text and once for a reply, at a dollar a million.
    callbacks = 30 * (2 * a_day["sms"] + a_day["replies"])
    # The receptionist's open page asks for news once or twice a minute for eight hours.
    assert lines["API Gateway"] == pytest.approx((callbacks + 30 * 720) / 1e6, abs=0.008)
    assert lines["Metrics"] < 6 * 0.30  # of the 34 that there are
    assert bill["aws_cost_usd"] == pytest.approx(sum(lines.values()), abs=0.1)
    texts = 30 * (a_day["sms"] + a_day["replies"])
    assert bill["provider_cost_usd"] == pytest.approx(texts * 0.0123, abs=0.05)
    # At this size, all of these lines are free, and so are ten alarms, and some requests.
    free = ("Dashboard", "Metrics", "Lambda", "DynamoDB storage", "Logs", "Cognito", "Schedules")
    allowances = sum(lines[name] for name in free) + 1 + 0.40 + 0.06
    after = bill["aws_cost_after_free_tier_usd"]
    assert after == pytest.approx(bill["aws_cost_usd"] - allowances, abs=0.05)


def test_the_price_is_the_users_and_previews_estimate_follows_the_simulation(tmp_path):
    (path := tmp_path / "duebell.toml").write_text(
        GROUP.read_text().replace("rate = 10", "price = 1")
    )
    idle, bill = (monthly_bill(load_config(path), visits) for visits in (0, 100))
    assert bill.providers["sms"] == 30 * (bill.a_day["sms"] + bill.a_day["replies"])
    assert idle.total - 2.5 < standing_bill(load_config(path)).total < idle.total
    by_use = bill.total - idle.total - (bill.lines["Metrics"] - idle.lines["Metrics"])
    assert 0.5 < by_use / (30 * bill.a_day["sms"]) / USD_A_MESSAGE < 2


def test_events_cost_a_dollar_a_million_and_the_function_that_reads_the_stream(tmp_path):
    (config := tmp_path / "duebell.toml").write_text(f'{GROUP.read_text()}[events]\nbus = "ours"')
    plain, with_events = (monthly_bill(load_config(each), 20) for each in (GROUP, config))
    a_day = with_events.a_day
    # Nearly every message is `delivered`, and a reply is `replied` and mostly `confirmed` as well.
    events = 30 * (a_day["sms"] + 2 * a_day["replies"])
    assert with_events.lines["EventBridge"] == pytest.approx(events / 1e6, rel=0.3)
    assert plain.lines["EventBridge"] == 0
    assert with_events.lines["Lambda"] > plain.lines["Lambda"]


def test_a_url_costs_a_queue_a_secret_and_six_alarms(tmp_path):
    events = '[events]\nurl = "https://example.com"\nsecret = "events"'
    (config := tmp_path / "duebell.toml").write_text(GROUP.read_text() + events)
    plain, posting = (monthly_bill(load_config(each), 20).lines for each in (GROUP, config))
    more = {name: posting[name] - plain[name] for name in plain}
    assert (more["EventBridge"], more["Alarms"]) == (0, pytest.approx(0.60))
    assert 0.26 < more["SQS"] < 0.30  # Polling an idle queue costs $0.259.
    assert 0.40 <= more["Secrets Manager"] < 0.50


def test_a_config_without_a_plan_is_refused(tmp_path):
    (config := tmp_path / "duebell.toml").write_text(GROUP.read_text().partition("[plans")[0])
    assert "[plans.default]" in str(simulate(config, 10).exception)


def test_a_daily_limit_does_not_cut_the_day_short(tmp_path):
    (config := tmp_path / "duebell.toml").write_text(
        GROUP.read_text().replace("rate = 10", "daily_limit = 5")
    )
    assert json.loads(simulate(config, 10).stdout)["a_day"]["sms"] > 10


def test_a_bursts_options_are_refused():
    assert CliRunner().invoke(app, ["simulate", "--visits", "1", "--quota", "3"]).exit_code == 2


def test_a_first_import_leaves_every_partition_room():
    config = load_config(GROUP)
    with Workday(config) as day:
        day.take(export(config, 150, 14))
    assert day.usage.throttled_calls == 0
    assert day.store.peaks["work index writes"] < 500
