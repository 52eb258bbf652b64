"""A clinic's own CDK app with duebell inside it: `cdk synth --app "python examples/embed.py"`."""

from pathlib import Path

from aws_cdk import App, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns

from duebell_stacks.service import Duebell

app = App()
stack = Stack(app, "Clinic")
reminders = Duebell(
    stack,
    "Reminders",
    config=Path(__file__).parent / "clinic/duebell.toml",
    key=kms.Key(stack, "Key", enable_key_rotation=True),
    vpc=ec2.Vpc(stack, "Vpc", max_azs=2, restrict_default_security_group=False),
    alarm_topic=sns.Topic(stack, "OnCall"),
)

booking = iam.Role(stack, "Booking", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
reminders.grant_schedule(booking)  # and give its function reminders.api_url
app.synth()
