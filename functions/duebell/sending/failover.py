"""Chooses between a channel's provider and its backup."""

from collections.abc import Sequence
from dataclasses import replace

from duebell.domain.channels import Channel
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Dependencies, Provider
from duebell.sending.attempt import NOT_FOR_BACKUP, Attempts, SendTask
from duebell.sending.pacing import NoSlot, Pacing

_PROBE_WAIT_S = 0.02  # a probe is taken only if it is free at once


class Failover:
    def __init__(self, deps: Dependencies, channel: Channel, providers: Sequence[Provider]) -> None:
        self._now, config = deps.runtime.now, deps.config
        all_settings = config.channels[channel].providers
        pacings = [Pacing(deps, channel, is_backup=bool(n)) for n in range(len(all_settings))]
        self.all: list[Attempts] = []
        for settings, provider, pacing in zip(all_settings, providers, pacings, strict=True):
            own_deps = deps
            # The backup is given a config in which it is the channel's provider.
            if pacing.is_backup:
                own = replace(config, channels=config.channels | {channel: settings})
                own_deps = replace(deps, config=own)
            other = next((each for each in pacings if each is not pacing), None)
            backs_a_webhook = pacing.is_backup and not all_settings[0].needs_text
            self.all.append(Attempts(own_deps, settings, provider, pacing, other, backs_a_webhook))

    def last_used_for(self, reminder: Reminder) -> Attempts:
        return self.all[-1 if reminder.was_with_backup else 0]

    def attempt(self, task: SendTask, give_up_at: float) -> NoSlot | None:
        """As `Attempts.attempt`, on the provider that suits this reminder.

        That is the one that `pacer.active_of` names, unless the reminder's own past rules it out or
        it serves as a probe. One that may have gone stays with the provider that had it.
        """
        if len(self.all) == 1 or task.reminder.maybe_sent:
            return self.last_used_for(task.reminder).attempt(task, give_up_at)
        first, backup = self.all
        # One that a receipt has refused is not risked there again while the backup works.
        skips_first = task.reminder.needs_backup or (
            _was_refused_by_receipt(task.reminder) and not backup.pacing.is_down
        )
        if not (skips_first or first.pacing.is_down):
            wait = first.attempt(task, give_up_at, has_alternative=not backup.pacing.is_down)
            if not (wait and first.pacing.is_down):
                return wait
        elif not skips_first and self._probe_first(task, give_up_at):
            return None
        if backup.pacing.is_down and first.pacing.gate_until <= backup.pacing.gate_until:
            return first.attempt(task, give_up_at)
        wait = backup.attempt(task, give_up_at)
        if wait is not NOT_FOR_BACKUP:
            return wait
        if first.pacing.is_down:  # the scheduler sees only that the backup is well
            task.apply(transitions.move_on)
        return first.attempt(task, give_up_at) if task.is_owned else None

    def _probe_first(self, task: SendTask, give_up_at: float) -> bool:
        """Whether the first provider was tried. After a mere check, the task is still unsent."""
        first, backup = self.all
        is_backed = not backup.pacing.is_down
        probe = first.pacing.choose_probe(task.reminder, has_alternative=is_backed)
        if not probe or first.pacing.gate_until > self._now():
            return False
        return not first.attempt(task, give_up_at, _PROBE_WAIT_S, has_alternative=is_backed)


def _was_refused_by_receipt(reminder: Reminder) -> bool:
    """Whether its last call was to this channel's first provider, and was not delivered."""
    if not reminder.notices:
        return False
    last = reminder.notices[-1]
    return last.channel == reminder.channel and last.outcome == "undelivered" and not last.is_backup
