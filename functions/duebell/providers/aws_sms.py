"""SMS through AWS End User Messaging."""

from collections.abc import Callable

from duebell.config import ChannelConfig
from duebell.domain.letter import Letter
from duebell.domain.reply import Outcome, Reply
from duebell.providers.boto import Boto, Refusal
from duebell.providers.deadline import seconds_left

_OUTCOMES = {  # by the error's reason, else by its name
    "DESTINATION_PHONE_NUMBER_OPTED_OUT": Outcome.OPTED_OUT,
    "DESTINATION_PHONE_NUMBER_NOT_VERIFIED": Outcome.ACCOUNT_PROBLEM,  # still in AWS's sandbox
    "RESOURCE_NOT_ACTIVE": Outcome.ACCOUNT_PROBLEM,
    "ResourceNotFoundException": Outcome.ACCOUNT_PROBLEM,
    "ServiceQuotaExceededException": Outcome.ACCOUNT_PROBLEM,  # such as the monthly spend
    "ConflictException": Outcome.REJECTED,  # other reasons may concern one country only
    "ValidationException": Outcome.REJECTED,
}


class AwsSms:
    def __init__(
        self, settings: ChannelConfig, configuration_set: str, boto: Boto, now: Callable[[], float]
    ) -> None:
        self._from = {"OriginationIdentity": settings.from_} if settings.from_ else {}
        self._configuration_set, self._boto, self._now = configuration_set, boto, now

    def prepare(self) -> None:
        self._send_text_message = self._boto.client.send_text_message

    def send(self, letter: Letter) -> Reply:
        request = {
            **self._from,
            "DestinationPhoneNumber": letter.to,
            "MessageBody": letter.content.text,
            "MessageType": "TRANSACTIONAL",
            "ConfigurationSetName": self._configuration_set,
            "TimeToLive": seconds_left(letter, self._now(), least=5, most=259_200),
            "Context": {"id": letter.id, "claim": letter.claim},
        }
        result = self._boto.send(self._send_text_message, request)
        return result if isinstance(result, Reply) else _read(result)


def _read(refusal: Refusal) -> Reply:
    reason = str(refusal.details.get("Reason", ""))
    outcome = _OUTCOMES.get(reason) or _OUTCOMES.get(refusal.error)
    at_fault = filter(None, refusal.details.get("Fields", ()))
    if any(str(field.get("Name")).lower() == "destinationphonenumber" for field in at_fault):
        outcome = Outcome.BAD_ADDRESS
    return refusal.reply("aws-sms", outcome, reason)
