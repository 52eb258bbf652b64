"""SMS through Twilio's Messages API."""

from collections.abc import Callable
from urllib.parse import urlencode

from msgspec import Struct

from duebell.config import ChannelConfig
from duebell.domain.letter import Letter
from duebell.domain.reply import Outcome, Reply
from duebell.ports import NotReady, Secret
from duebell.providers.deadline import seconds_left
from duebell.providers.http import Http, Response
from duebell.providers.twilio_account import Account, read_account
from duebell.providers.untrusted import parse, safe_code

_OUTCOMES = {
    20429: Outcome.THROTTLED,  # too many requests at once
    21611: Outcome.THROTTLED,  # the sender's queue is full
    10001: Outcome.ACCOUNT_PROBLEM,  # inactive
    20003: Outcome.ACCOUNT_PROBLEM,  # credentials
    20005: Outcome.ACCOUNT_PROBLEM,  # inactive
    21212: Outcome.ACCOUNT_PROBLEM,  # From is no number
    21606: Outcome.ACCOUNT_PROBLEM,  # From cannot send
    21608: Outcome.ACCOUNT_PROBLEM,  # a trial account
    21609: Outcome.ACCOUNT_PROBLEM,  # StatusCallback is no URL
    21659: Outcome.ACCOUNT_PROBLEM,  # From is not Twilio's
    21660: Outcome.ACCOUNT_PROBLEM,  # From is another account's
    21701: Outcome.ACCOUNT_PROBLEM,  # no such messaging service
    21704: Outcome.ACCOUNT_PROBLEM,  # the messaging service has no numbers
    63038: Outcome.ACCOUNT_PROBLEM,  # the daily cap, though it comes as a 429
    21610: Outcome.OPTED_OUT,
    21211: Outcome.BAD_ADDRESS,  # no such number
    21614: Outcome.BAD_ADDRESS,  # takes no SMS
    21408: Outcome.REJECTED,  # the country is switched off
    21612: Outcome.REJECTED,  # no route
    21617: Outcome.REJECTED,  # too long
}

_RETRY = "#rc=3&rp=ct,rt,5xx"  # or Twilio gives a callback up at our first 5xx


class _Body(Struct):
    sid: str | None = None
    code: int | None = None


class Twilio:
    _account: Account  # from `prepare`

    def __init__(
        self,
        settings: ChannelConfig,
        secret: Secret,
        hooks_url: str,
        http: Http,
        now: Callable[[], float],
    ) -> None:
        self._settings, self._secret, self._http, self._now = settings, secret, http, now
        self._base_url = (settings.url or "https://api.twilio.com").rstrip("/")
        self._hooks_url = hooks_url.rstrip("/")

    def prepare(self) -> None:
        try:
            self._account = read_account(self._secret)
        except NotReady:
            self._secret.forget()
            raise

    def send(self, letter: Letter) -> Reply:
        sid, token = self._account.account_sid, self._account.auth_token
        url = f"{self._base_url}/2010-04-01/Accounts/{sid}/Messages.json"
        response = self._http.post(url, {}, auth=(sid, token), data=self._form(letter))
        reply = response if isinstance(response, Reply) else _read(response)
        if reply.outcome is Outcome.ACCOUNT_PROBLEM:
            self._secret.forget()
        return reply

    def _form(self, letter: Letter) -> dict[str, object]:
        query = urlencode({"id": letter.id, "claim": letter.claim})
        callback = f"{self._hooks_url}/twilio?{query}{_RETRY}"
        return {  # requests leaves out what is None
            "To": letter.to,
            "From": self._settings.from_,
            "MessagingServiceSid": self._settings.messaging_service_sid,
            "Body": letter.content.text,
            "ValidityPeriod": seconds_left(letter, self._now(), least=1, most=36_000),
            "StatusCallback": callback if self._hooks_url else None,
        }


def _read(response: Response) -> Reply:
    body = parse(_Body, response.body) or _Body()
    if response.ok:
        return response.reply(Outcome.ACCEPTED if body.sid else Outcome.UNKNOWN)
    return response.reply(_OUTCOMES.get(body.code or 0), safe_code("twilio", body.code))
