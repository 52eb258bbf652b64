"""The only two ways in which the local stack differs from the one that goes to AWS."""

from aws_cdk import Stack, Token
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sqs as sqs


def make_allowances(stack: Stack) -> None:
    for construct in stack.node.find_all():
        if isinstance(construct, sqs.Queue):
            # The emulator speaks plain HTTP, yet enforces a queue's TLS-only policy.
            construct.node.try_remove_child("Policy")
        elif isinstance(construct, iam.Policy):
            _allow_batches(stack, construct.document)


def _allow_batches(stack: Stack, document: iam.PolicyDocument) -> None:
    """On AWS the right to send covers batches. The emulator asks for an action of its own."""
    for statement in stack.resolve(document)["Statement"]:
        if "sqs:SendMessage" in _listed(statement["Action"]):
            arns = [Token.as_string(queue) for queue in _listed(statement["Resource"])]
            document.add_statements(
                iam.PolicyStatement(actions=["sqs:SendMessageBatch"], resources=arns)
            )


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
