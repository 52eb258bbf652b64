import re
from pathlib import Path

RUNBOOK = (Path(__file__).parents[2] / "docs/runbook.md").read_text()


def test_the_runbook_lists_exactly_the_alarms_there_are(everything):
    def generic(name):
        return re.sub(r"-(email|sms|push|voice)-", "-CHANNEL-", name)

    alarms = everything.all("CloudWatch::Alarm").values()
    names = {generic(alarm["AlarmName"].removeprefix("duebell-test-")) for alarm in alarms}
    first_cells = " ".join(re.findall(r"^\|([^|]+)", RUNBOOK, re.MULTILINE))
    assert names == set(re.findall(r"`((?:urgent|can-wait)-\S+)`", first_cells))


def test_each_alarm_says_what_it_means_and_where_to_start(everything):
    for alarm in everything.all("CloudWatch::Alarm").values():
        _happened, patients, step = alarm["AlarmDescription"].split("\n\n")
        assert patients.startswith("Patients: ")
        assert step.startswith("First: open the CloudWatch dashboard duebell-test, then ")
        assert ("OKActions" in alarm) == ("-urgent-" in alarm["AlarmName"])


def test_each_alarm_can_clear(everything):
    """One that ignores silence needs a metric that every tick reports, zero too."""
    alarms = everything.all("CloudWatch::Alarm").values()
    holding = {alarm["MetricName"] for alarm in alarms if alarm["TreatMissingData"] == "ignore"}
    ages = {"BacklogAgeSeconds", "DeadAgeSeconds", "TroubleSeconds"}
    assert holding == {*ages, "Unknown", "OverdueReplies"}
