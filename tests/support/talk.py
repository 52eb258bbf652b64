"""What patients text to a simulated clinic."""

from itertools import count

from duebell.domain.providers.provider import InboundText
from tests.support.office import PHONE

_IDS = count()


def text(office, words, phone=PHONE, *, keyword="", id=None):
    """Returns the reply as the desk sees it."""
    assert office.tell(InboundText(id or f"in-{next(_IDS)}", phone, words, keyword))
    office.wait(2)
    return replies(office)[-1]


def replies(office, **asked):
    return office.call("replies", **asked)["replies"]


def responses(office, *ids):
    return [office.shown(id)["response"] for id in ids]


def blocked(office, recipient="p"):
    return office.call("recipient", recipient=recipient)["blocked"].get("sms")
