import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from aws_cdk import App, Environment, Stack
from aws_cdk.assertions import Template

from duebell.config_file.loading import ConfigError, load_config
from duebell_stacks.service import Duebell
from tests.support.docs import ROOT


def test_the_example_uses_the_apps_own_key_vpc_and_topic(tmp_path):
    env = os.environ | {"CDK_OUTDIR": str(tmp_path)}
    subprocess.run([sys.executable, ROOT / "examples/embed.py"], env=env, check=True)
    resources = json.loads((tmp_path / "Clinic.template.json").read_text())["Resources"]

    def of(kind):
        return {id: r["Properties"] for id, r in resources.items() if r["Type"] == f"AWS::{kind}"}

    ((key_id, key),) = of("KMS::Key").items()
    assert key_id.startswith("Key")
    assert "logs." in json.dumps(key["KeyPolicy"])
    (topic,) = {alarm["AlarmActions"][0]["Ref"] for alarm in of("CloudWatch::Alarm").values()}
    assert topic.startswith("OnCall")
    in_vpc = [f for f in of("Lambda::Function").values() if "VpcConfig" in f]
    assert sorted(f["FunctionName"].rpartition("-")[2] for f in in_vpc) == [
        "email",
        "replies",
        "sms",
        "voice",
    ]
    assert all("Private" in subnet["Ref"] for f in in_vpc for subnet in f["VpcConfig"]["SubnetIds"])
    (granted,) = (json.dumps(p) for id, p in of("IAM::Policy").items() if id.startswith("Booking"))
    assert "PUT/*" in granted
    assert [each for each in ("erasures", "GET/*", "replies", "closures") if each in granted] == []


def test_two_deployments_share_no_name(tmp_path):
    (tmp_path / "code").touch()
    config, stack = load_config(ROOT / "examples/clinic/duebell.toml"), Stack(App(), "Both")
    for name in ("north", "south"):
        Duebell(stack, name, config=replace(config, name=name), bundle=tmp_path)
    names = Counter(
        (resource["Type"], value)
        for resource in Template.from_stack(stack).to_json()["Resources"].values()
        for key, value in resource.get("Properties", {}).items()
        if key.endswith("Name")
        and isinstance(value, str)
        and key not in ("MetricName", "StageName")
    )
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_a_config_for_another_region_is_refused(tmp_path):
    stack = Stack(App(), "Elsewhere", env=Environment(region="eu-west-1"))
    with pytest.raises(ConfigError, match="region"):
        Duebell(stack, "Reminders", config=ROOT / "duebell.toml", bundle=tmp_path)
