"""A synthesized template, with ways to ask about it."""

import json

from aws_cdk import App
from aws_cdk.assertions import Annotations, Match, Template
from cfnlint.api import lint

from duebell_stacks.stack import DuebellStack


class Synthesized:
    def __init__(self, config, folder):
        self.config = config
        (folder / "bundle").mkdir()
        app = App(outdir=str(folder / "cdk.out"))
        self.stack = DuebellStack(app, config, bundle=folder / "bundle")
        self.template = Template.from_stack(self.stack).to_json()
        self.resources = self.template["Resources"]

    def all(self, kind):
        found = {id: r for id, r in self.resources.items() if r["Type"] == f"AWS::{kind}"}
        assert found, f"no {kind}"
        return {id: resource["Properties"] for id, resource in found.items()}

    def one(self, kind, **wanted):
        [found] = [p for p in self.all(kind).values() if wanted.items() <= p.items()]
        return found

    def alarms(self):
        """One on an expression also has the fields of the metric behind it."""
        for alarm in self.all("CloudWatch::Alarm").values():
            stats = [
                each["MetricStat"] for each in alarm.get("Metrics", ()) if "MetricStat" in each
            ]
            for stat in stats:
                yield alarm | stat["Metric"] | {"Statistic": stat["Stat"], "Period": stat["Period"]}
            if not stats:
                yield alarm

    def follow(self, reference):
        return self.resources[target(reference)]["Properties"]

    def function(self, job):
        return self.one("Lambda::Function", FunctionName=self.config.function_name(job))

    def source(self, channel):
        sources = self.all("Lambda::EventSourceMapping").values()
        sender = self.function(f"send-{channel}")
        return next(s for s in sources if self.follow(s["FunctionName"]) == sender)

    def routes(self, api):
        """Of the HTTP API with this name, by key."""
        routes = self.all("ApiGatewayV2::Route").values()
        name = self.config.function_name(api)
        return {r["RouteKey"]: r for r in routes if self.follow(r["ApiId"])["Name"] == name}

    def stage(self, api):
        return self.one("ApiGatewayV2::Stage", ApiId=next(iter(self.routes(api).values()))["ApiId"])

    def statements(self, job):
        policy = self.one("IAM::Policy", Roles=[{"Ref": target(self.function(job)["Role"])}])
        return policy["PolicyDocument"]["Statement"]

    def jobs_with(self, variable):
        return {
            function["FunctionName"].removeprefix(f"{self.config.stack_name}-")
            for function in self.all("Lambda::Function").values()
            if variable in function["Environment"]["Variables"]
        }

    def check_lint(self):
        # W3005: CDK spells out dependencies that a reference already implies.
        findings = lint(json.dumps(self.template), regions=[self.config.region])
        assert [finding for finding in findings if finding.rule.id != "W3005"] == []
        Annotations.from_stack(self.stack).has_no_warning("*", Match.any_value())

    def grants(self, job):
        """Each (action, resource) that the function's role allows."""
        return [
            (action, resource)
            for statement in self.statements(job)
            for action in listed(statement["Action"])
            for resource in listed(statement["Resource"])
        ]


def target(reference):
    return reference.get("Ref") or reference["Fn::GetAtt"][0]


def listed(value):
    return value if isinstance(value, list) else [value]


def allowed_to(service, policy):
    return {
        action
        for statement in policy["Statement"]
        if statement["Effect"] == "Allow" and statement["Principal"].get("Service") == service
        for action in listed(statement["Action"])
    }
