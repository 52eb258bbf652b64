"""What a channel's card says about its provider, and about its backup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from duebell.config.model import Config
from duebell.console.finding import Finding
from duebell.console.html import clock, day_and_exact_time, duration, provider_name
from duebell.desk.wording import counted
from duebell.domain.channels import Channel
from duebell.domain.record import epoch
from duebell.operations.status import ChannelStatus, ProviderStatus, TroubleView

_LONG_WAIT_S = 60
_STATUS_PAGE = "If this goes on, look at its status page."
_TROUBLES = {
    "throttled": ("asked us to wait", _STATUS_PAGE),
    "unreachable": ("cannot be reached", f"{_STATUS_PAGE} Check the url and the network too."),
    "no-answer": ("does not answer", f"Those calls may or may not have gone. {_STATUS_PAGE}"),
    "account": ("refuses the account", "Check the secret, the sender and the account's standing."),
    "rejecting": ("rejects one reminder after another", "Look that code up in its documentation."),
}
_WRONG_URL = re.compile(r"http-(3\d\d|404|405|410)")


@dataclass(frozen=True)
class ProviderFindings:
    config: Config
    channel: Channel
    status: ChannelStatus
    now: float

    def troubles(self) -> Iterator[Finding]:
        """Each stands until a send succeeds, and trouble that keeps returning stands longer."""
        status, backup = self.status, self.status.backup
        if status.trouble:
            yield self._first_provider(status.trouble)
        elif (recent := status.recent_trouble) and recent.is_intermittent:
            yield from self._on_and_off(recent)
        if status.trouble and backup and backup.trouble:
            what, advice = _described(backup.trouble)
            history = self._history(backup, backup.trouble)
            yield Finding("bad", f"The backup, {self._name(1)}, {what}", f"{history} {advice}")
        elif status.trouble and status.on_backup:
            yield Finding(
                "warn",
                f"The backup, {self._name(1)}, has taken over",
                "It hands back once the first provider takes a message.",
            )
        yield from self._long_wait()
        if until := status.carrier_capped_until or (backup and backup.carrier_capped_until):
            yield Finding(
                "warn",
                "T-Mobile's daily cap is reached",
                f"It ends at {self._time(until)}. Other carriers' texts still go. A capped one "
                "takes its next channel, waits if there is time, or goes on the call list. To "
                "raise the cap, have your brand vetted in Twilio's console.",
            )

    def lookup_advice(self) -> str:
        """Empty unless a lookup has failed to find a message that did go."""
        statuses = (self.status, self.status.backup)
        for settings, status in zip(
            self.config.channels[self.channel].providers, statuses, strict=False
        ):
            if status and status.is_lookup_blind:
                what = "lookup_url" if settings.lookup_url else "whether it redacts its messages"
                return f"The provider cannot find a message that did go, so check {what}."
        return ""

    def notes(self) -> Iterator[Finding]:
        status, backup = self.status, self.status.backup
        if status.trouble:
            return
        if status.back_at:
            yield Finding(
                "note",
                f"{self._first()} is back",
                f"It has been taking reminders again since {self._time(status.back_at)}.",
            )
        if backup and backup.trouble and backup.last_refused_at:
            _, advice = _described(backup.trouble)
            yield Finding(
                "note",
                f"The backup was failing when it was last needed ({backup.trouble.code})",
                f"That was at {self._time(backup.last_refused_at)}. {advice}",
            )

    def _first_provider(self, trouble: TroubleView) -> Finding:
        status, (what, advice) = self.status, _described(trouble)
        if status.paused:
            next_step = "Nothing is tried while the channel is paused."
        elif status.is_silent and status.on_backup:
            next_step = "Few reminders are risked on it. Once it is mended, choose Try it again."
        elif status.gate_closed_until and epoch(status.gate_closed_until) > self.now + _LONG_WAIT_S:
            opens_at = clock(status.gate_closed_until, self.config.zone)
            next_step = f"It is tried again from {opens_at}, and restarts by itself."
        elif status.backlog or status.on_backup:
            next_step = "It is tried again as reminders fall due, and restarts by itself."
        else:
            next_step = "Nothing has been tried since, as nothing is due, so it may be well again."
        is_one_lost_reply = trouble.kind == "no-answer" and status.last_refused_at == trouble.since
        is_mild = status.on_backup or trouble.kind == "throttled" or is_one_lost_reply
        return Finding(
            "warn" if is_mild else "bad",
            f"{self._first()} {what}",
            f"{self._history(status, trouble)} {next_step} {advice}",
        )

    def _on_and_off(self, trouble: TroubleView) -> Iterator[Finding]:
        if trouble.kind != "throttled":  # A 429 now and then is how the rate is learned.
            what, advice = _described(trouble)
            yield Finding(
                "warn",
                f"{self._first()} {what} now and then",
                f"Calls have failed on and off since {self._time(trouble.since)}. "
                f"The last one went through. {advice}",
            )

    def _long_wait(self) -> Iterator[Finding]:
        status = self.status
        providers = [status, status.backup] if status.backup else [status]
        opens_at = min(each.gate_closed_until or "" for each in providers)
        if not opens_at or (wait_s := epoch(opens_at) - self.now) < _LONG_WAIT_S:
            return
        advice = "No waiting reminder reaches its deadline before then."
        if status.expiring:
            advice = (
                f"{counted(status.expiring, 'reminder')} will expire meanwhile, unless a plan has "
                "another channel. Have the front desk watch its call list."
            )
        yield Finding(
            "bad" if status.expiring else "warn",
            f"Nothing is tried for {duration(wait_s)}, until {clock(opens_at, self.config.zone)}",
            advice,
        )

    def _history(self, status: ProviderStatus, trouble: TroubleView) -> str:
        how = "on and off " * trouble.is_intermittent
        since, last = self._time(trouble.since), self._time(status.last_refused_at or trouble.since)
        if status.is_check_failing:
            return (
                f"Calls have failed {how}since {since}. A check that sends nothing failed too, at "
                f"{last}. If the provider is well, choose Try it again, and check any lookup_url."
            )
        return f"Calls have failed {how}since {since}. The last was at {last}."

    def _first(self) -> str:
        return f"The first provider, {self._name(0)}," if self.status.backup else "The provider"

    def _name(self, index: int) -> str:
        return provider_name(self.config.channels[self.channel].providers[index])

    def _time(self, moment: str) -> str:
        return day_and_exact_time(moment, self.config.zone)


def _described(trouble: TroubleView) -> tuple[str, str]:
    """Returns what the provider does, and what to do about it."""
    what, advice = _TROUBLES[trouble.kind]
    if _WRONG_URL.fullmatch(trouble.code):
        what, advice = "is not at that address", "Check its url in duebell.toml."
    return f"{what} ({trouble.code})", advice
