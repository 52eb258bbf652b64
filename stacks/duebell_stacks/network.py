"""Puts a sender in the clinic's own VPC. Ids are all it needs, so synth looks nothing up."""

from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_

from duebell.config import Vpc

_INTERFACE_ACTIONS = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]


def join_vpc(function: lambda_.Function, vpc: Vpc) -> None:
    resource = function.node.default_child
    assert isinstance(resource, lambda_.CfnFunction)
    resource.vpc_config = lambda_.CfnFunction.VpcConfigProperty(
        subnet_ids=list(vpc.subnets), security_group_ids=list(vpc.security_groups)
    )
    # Lambda makes the interfaces with the function's role, and asks for these on every resource.
    function.add_to_role_policy(iam.PolicyStatement(actions=_INTERFACE_ACTIONS, resources=["*"]))
    # Only calls from the function's own code carry this key, so only Lambda keeps the rights.
    function.add_to_role_policy(
        iam.PolicyStatement(
            effect=iam.Effect.DENY,
            actions=_INTERFACE_ACTIONS,
            resources=["*"],
            conditions={"Null": {"lambda:SourceFunctionArn": "false"}},
        )
    )
