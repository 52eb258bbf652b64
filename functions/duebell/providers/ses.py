"""Email through Amazon SES v2, which takes no deadline for a single message."""

import re
from email.header import Header
from email.utils import formataddr
from typing import Any

from duebell.config import ChannelConfig
from duebell.domain.letter import Letter
from duebell.domain.reply import Outcome, Reply
from duebell.ports import NotReady
from duebell.providers.boto import Boto, Refusal
from duebell.providers.ses_tags import to_tag

# By error ("" for any) and words in its text. The first row that fits decides.
_OUTCOMES = (
    ("", "daily message quota exceeded", Outcome.ACCOUNT_PROBLEM),
    ("TooManyRequestsException", "", Outcome.THROTTLED),
    ("LimitExceededException", "", Outcome.THROTTLED),
    ("AccountSuspendedException", "", Outcome.ACCOUNT_PROBLEM),
    ("SendingPausedException", "", Outcome.ACCOUNT_PROBLEM),
    ("MailFromDomainNotVerifiedException", "", Outcome.ACCOUNT_PROBLEM),
    ("NotFoundException", "", Outcome.ACCOUNT_PROBLEM),  # the configuration set
    ("MessageRejected", "not verified", Outcome.ACCOUNT_PROBLEM),
    ("BadRequestException", "illegal address", Outcome.BAD_ADDRESS),
    ("BadRequestException", "invalid email address", Outcome.BAD_ADDRESS),
)

_ADDRESS = re.compile(r"[\w'+=-]+(\.[\w'+=-]+)*@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)+", re.ASCII)


class Ses:
    def __init__(self, settings: ChannelConfig, configuration_set: str, boto: Boto) -> None:
        self._from = _mailbox(settings.from_ or "")
        self._configuration_set, self._boto = configuration_set, boto

    def prepare(self) -> None:
        # SES does not say which address is illegal: a bad one of ours would block every patient's.
        if not self._from:
            raise NotReady("from-malformed")
        self._send_email = self._boto.client.send_email

    def send(self, letter: Letter) -> Reply:
        request = {
            "FromEmailAddress": self._from,
            "Destination": {"ToAddresses": [letter.to]},
            "Content": {"Simple": _message(letter)},
            "ConfigurationSetName": self._configuration_set,
            "EmailTags": _named({"id": to_tag(letter.id), "claim": to_tag(letter.claim)}),
        }
        result = self._boto.send(self._send_email, request)
        return result if isinstance(result, Reply) else result.reply("ses", _outcome(result))


def _outcome(refusal: Refusal) -> Outcome | None:
    for error, words, outcome in _OUTCOMES:
        if error in ("", refusal.error) and words in refusal.text.lower():
            return outcome
    return None


def _message(letter: Letter) -> dict[str, Any]:
    content = letter.content
    parts = {"Text": content.text} | ({"Html": content.html} if content.html else {})
    message: dict[str, Any] = {
        "Subject": {"Data": _subject(content.subject)},
        "Body": {kind: {"Data": data, "Charset": "UTF-8"} for kind, data in parts.items()},
    }
    if letter.unsubscribe_url:  # RFC 8058
        message["Headers"] = _named(
            {
                "List-Unsubscribe": f"<{letter.unsubscribe_url}>",
                "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
            }
        )
    return message


def _subject(text: str) -> str:
    """SES asks for ASCII or RFC 2047. Text that looks encoded is encoded, so that it stays text."""
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    return " ".join(Header(text, "utf-8").encode().split())


def _mailbox(text: str) -> str | None:
    """`address` or `Name <address>`, with the name quoted or encoded as it needs to be."""
    name, _, address = text.strip().removesuffix(">").rpartition("<")
    if not (_ADDRESS.fullmatch(address) and name.isprintable()):
        return None
    return formataddr((name.strip(' "'), address))


def _named(values: dict[str, str]) -> list[dict[str, str]]:
    return [{"Name": name, "Value": value} for name, value in values.items()]
