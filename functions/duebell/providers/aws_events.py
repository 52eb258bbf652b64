"""What AWS publishes to the events topic, whose policy vouches for the source."""

from duebell.domain.feedback import Feedback
from duebell.providers.aws_sms_events import InboundSms, SmsEvent
from duebell.providers.ses_events import SesEvent
from duebell.providers.untrusted import parse


def read_event(message: str) -> list[Feedback]:
    """Nothing for a message of any other kind or a malformed one: no retry would mend it."""
    event = parse(SesEvent, message) or parse(SmsEvent, message) or parse(InboundSms, message)
    return list(event.feedback()) if event else []
