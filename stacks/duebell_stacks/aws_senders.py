"""For SES and for AWS SMS: a configuration set that reports to a topic, and the right to send."""

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_ses as ses
from aws_cdk import aws_smsvoice as sms
from aws_cdk import aws_sns as sns
from constructs import Construct

from duebell.domain.patients import addresses
from duebell_stacks.channel import Channel

# SES takes no deadline per message. An hour outlasts greylisting; its default is 14 hours.
MAX_DELIVERY_S = 3600
# Not OPEN or CLICK, for which SES would add a tracking pixel and rewrite the links.
_SES_EVENTS = ["send", "delivery", "bounce", "complaint", "reject"]


class SesSending(Construct):
    def __init__(
        self, scope: Construct, id: str, *, name: str, channel: Channel, topic: sns.Topic
    ) -> None:
        super().__init__(scope, id)
        configuration_set = ses.CfnConfigurationSet(
            self,
            "Set",
            name=name,
            delivery_options=ses.CfnConfigurationSet.DeliveryOptionsProperty(
                tls_policy="REQUIRE", max_delivery_seconds=MAX_DELIVERY_S
            ),
        )
        destination = ses.CfnConfigurationSetEventDestination
        destination(
            self,
            "Destination",
            configuration_set_name=configuration_set.ref,
            event_destination=destination.EventDestinationProperty(
                enabled=True,
                matching_event_types=_SES_EVENTS,
                sns_destination=destination.SnsDestinationProperty(topic_arn=topic.topic_arn),
            ),
        )
        # The verified identity may be the address or any domain above it, and in the sandbox SES
        # checks the recipient's too. So the condition narrows this grant, and not the resource.
        channel.sender.add_to_role_policy(
            iam.PolicyStatement(
                actions=["ses:SendEmail"],
                resources=[
                    _arn(self, "ses", "identity/*"),
                    _arn(self, "ses", f"configuration-set/{name}"),
                ],
                conditions={"StringEquals": {"ses:FromAddress": from_addresses(channel)}},
            )
        )


class SmsSending(Construct):
    def __init__(
        self, scope: Construct, id: str, *, name: str, channel: Channel, topic: sns.Topic
    ) -> None:
        super().__init__(scope, id)
        destination = sms.CfnConfigurationSet.EventDestinationProperty(
            enabled=True,
            event_destination_name="receipts",
            matching_event_types=["TEXT_ALL"],
            sns_destination=sms.CfnConfigurationSet.SnsDestinationProperty(
                topic_arn=topic.topic_arn
            ),
        )
        sms.CfnConfigurationSet(
            self, "Set", configuration_set_name=name, event_destinations=[destination]
        )
        origins = [each.from_ or "" for each in channel.providers_on("sms-voice")]
        iam.Grant.add_to_principal(
            grantee=channel.sender,
            actions=["sms-voice:SendTextMessage"],
            resource_arns=[
                *(
                    o if o.startswith("arn:") else _arn(self, "sms-voice", _origin(o))
                    for o in origins
                ),
                _arn(self, "sms-voice", f"configuration-set/{name}"),
                # The account's default one applies to every text, and its id is not known here.
                _arn(self, "sms-voice", "protect-configuration/*"),
            ],
        )


def from_addresses(channel: Channel) -> list[str]:
    """Without the display names."""
    return sorted({addresses.mailbox(each.from_ or "")[1] for each in channel.providers_on("ses")})


def _origin(identity: str) -> str:
    if identity.startswith("+"):
        return "phone-number/*"  # a number's ARN holds its id, which the number does not reveal
    if identity.startswith("phone-"):
        return f"phone-number/{identity}"
    if identity.startswith("pool-"):
        return f"pool/{identity}"
    return f"sender-id/{identity}/*"  # in any country


def _arn(scope: Construct, service: str, resource: str) -> str:
    return Stack.of(scope).format_arn(service=service, resource=resource)
