"""SMS through AWS End User Messaging, and the events that bring receipts and replies."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct

from duebell.domain.providers.provider import (
    DeliveryStatus,
    InboundText,
    OutboundMessage,
    Outcome,
    ProviderEvent,
    Receipt,
    SendResult,
)
from duebell.providers.boto import AwsAdapter, AwsError
from duebell.providers.untrusted import is_phone, is_reference, parse

_OUTCOMES = {  # by the error's reason, else by its name
    "DESTINATION_PHONE_NUMBER_OPTED_OUT": Outcome.OPTED_OUT,
    "DESTINATION_PHONE_NUMBER_NOT_VERIFIED": Outcome.ACCOUNT_PROBLEM,  # still in AWS's sandbox
    "RESOURCE_NOT_ACTIVE": Outcome.ACCOUNT_PROBLEM,
    "MESSAGE_TYPE_MISMATCH": Outcome.ACCOUNT_PROBLEM,
    "REGISTRATION_NOT_COMPLETE": Outcome.ACCOUNT_PROBLEM,
    "NO_ORIGINATION_IDENTITIES_FOUND": Outcome.ACCOUNT_PROBLEM,  # or for this country only
    "ResourceNotFoundException": Outcome.ACCOUNT_PROBLEM,
    "ServiceQuotaExceededException": Outcome.ACCOUNT_PROBLEM,  # such as the monthly spend
    "ConflictException": Outcome.REJECTED,  # other reasons may concern one country only
    "ValidationException": Outcome.REJECTED,
}
# With any other reason, such as a country that is not enabled, the number itself is fine.
_MALFORMED = ("", "CANNOT_PARSE", "FIELD_VALIDATION_FAILED", "INVALID_PARAMETER")


class AwsSms(AwsAdapter):
    SERVICE = "pinpoint-sms-voice-v2"

    def prepare(self) -> None:
        self._send_text_message = self.client.send_text_message

    def send(self, message: OutboundMessage) -> SendResult:
        request = {
            "OriginationIdentity": self._settings.from_,
            "DestinationPhoneNumber": message.to,
            "MessageBody": message.content.text,
            "MessageType": "TRANSACTIONAL",
            "ConfigurationSetName": self._deps.config.stack_name,
            "TimeToLive": self._seconds_left(message, least=5, most=259_200),
            "Context": {"id": message.id, "claim": message.claim},
        }
        result = self._call(self._send_text_message, request)
        return result if isinstance(result, SendResult) else _read(result)

    @staticmethod
    def read_event(message: str) -> list[ProviderEvent]:
        event = parse(SmsEvent, message) or parse(InboundSms, message)
        return list(event.events()) if event else []


def _read(aws_error: AwsError) -> SendResult:
    reason = str(aws_error.details.get("Reason", ""))
    outcome = _OUTCOMES.get(reason) or _OUTCOMES.get(aws_error.error)
    fields = filter(None, aws_error.details.get("Fields", ()))
    at_fault = {str(field.get("Name")).lower() for field in fields}
    if at_fault == {"destinationphonenumber"} and reason in _MALFORMED:
        outcome = Outcome.BAD_ADDRESS
    result = aws_error.result("aws-sms", outcome, reason)
    return replace(result, may_be_address=reason == "NO_ORIGINATION_IDENTITIES_FOUND")


_STATUSES = {
    "TEXT_QUEUED": DeliveryStatus.ACCEPTED,
    "TEXT_PENDING": DeliveryStatus.ACCEPTED,
    "TEXT_SENT": DeliveryStatus.ACCEPTED,
    "TEXT_UNKNOWN": DeliveryStatus.ACCEPTED,  # no news, which is not a failure
    "TEXT_SUCCESSFUL": DeliveryStatus.ACCEPTED,  # the carrier has it
    "TEXT_DELIVERED": DeliveryStatus.DELIVERED,
    "TEXT_BLOCKED": DeliveryStatus.UNDELIVERED,
    "TEXT_CARRIER_BLOCKED": DeliveryStatus.UNDELIVERED,
    "TEXT_CARRIER_UNREACHABLE": DeliveryStatus.UNDELIVERED,
    "TEXT_INVALID": DeliveryStatus.UNDELIVERED,
    "TEXT_INVALID_MESSAGE": DeliveryStatus.UNDELIVERED,
    "TEXT_PROTECT_BLOCKED": DeliveryStatus.UNDELIVERED,
    "TEXT_SPAM": DeliveryStatus.UNDELIVERED,
    "TEXT_TTL_EXPIRED": DeliveryStatus.UNDELIVERED,
    "TEXT_UNREACHABLE": DeliveryStatus.UNDELIVERED,
}
_NOT_THE_PHONE = ("TEXT_CARRIER_BLOCKED", "TEXT_INVALID_MESSAGE", "TEXT_SPAM")


class SmsEvent(Struct, rename="camel"):
    event_type: str
    context: dict[str, str]
    is_final: bool = False

    def events(self) -> Iterator[ProviderEvent]:
        id, claim = self.context.get("id", ""), self.context.get("claim", "")
        status = _STATUSES.get(self.event_type)
        if self.event_type == "TEXT_SUCCESSFUL" and self.is_final:
            status = DeliveryStatus.DELIVERED  # in some countries, carriers say no more than this
        if status and is_reference(id) and is_reference(claim):
            cause = Outcome.REJECTED if self.event_type in _NOT_THE_PHONE else Outcome.BAD_ADDRESS
            yield Receipt(id, claim, status, f"aws-sms-{self.event_type}", cause=cause)


class InboundSms(Struct, rename="camel"):
    inbound_message_id: str
    origination_number: str  # the patient's
    message_body: str

    def events(self) -> Iterator[ProviderEvent]:
        if is_reference(self.inbound_message_id) and is_phone(self.origination_number):
            yield InboundText(self.inbound_message_id, self.origination_number, self.message_body)
