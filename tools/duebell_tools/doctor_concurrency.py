"""`doctor`'s check that the account's Lambda concurrency is enough, with settings that fit it."""

from collections.abc import Iterator
from typing import Any, Literal

from duebell.config.model import Config
from duebell.domain.channels import Channel

_Result = tuple[Literal["ok", "note", "failed"], str]

_KEPT_UNRESERVED = 100  # Lambda refuses a reservation that would leave less
_LEAST_SENDERS = 2  # an event source takes no lower maximum
_TICKS = 4  # the scheduler, the redrive, the upkeep and the drop bucket's may all run at once
_HEADROOM = 10  # for those, and for intake, receipts and the staff app beside them
_ASK = 'ask for more of Lambda\'s "Concurrent executions" in Service Quotas'


def check_concurrency(client: Any, config: Config) -> Iterator[_Result]:
    unreserved = client.get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"]
    senders = {name: channel.senders for name, channel in config.channels.items()}
    held = {name: _reserved(client, config.function_name(f"send-{name}")) for name in senders}
    pool, total = unreserved + sum(held.values()), sum(senders.values())
    if config.reserve_concurrency:
        # What one sender gives back may come only after another has asked for more.
        more = sum(max(0, senders[name] - held[name]) for name in senders)
        if not more:
            yield "ok", f"The senders have reserved {total}, and {unreserved} are unreserved."
        elif unreserved - more >= _KEPT_UNRESERVED:
            yield "ok", f"Lambda has {unreserved} unreserved, and the senders will reserve {more}."
        else:
            needed = more + _KEPT_UNRESERVED
            fault = f"Lambda has {unreserved} unreserved, but to reserve {more} it needs {needed}."
            yield "failed", f"{fault} {_advice(config, pool)}"
        return
    found = f"Lambda has {pool} for this stack, and the senders can take {total}."
    if pool - total >= _HEADROOM:
        yield "ok", found
    elif pool - total >= _TICKS:
        yield (
            "note",
            f"{found} That runs, but receipts can be throttled. Before going live, {_ASK}.",
        )
    else:
        yield "failed", f"{found} The rest needs {_TICKS} at least. {_advice(config, pool)}"


def _reserved(client: Any, function: str) -> int:
    try:
        reply = client.get_function_concurrency(FunctionName=function)
    except client.exceptions.ResourceNotFoundException:
        return 0
    return int(reply.get("ReservedConcurrentExecutions", 0))


def _advice(config: Config, pool: int) -> str:
    fewer = _fewer_senders(config, pool - _HEADROOM)
    if pool - sum(fewer.values()) < _TICKS:
        return f"No setting fits so few: {_ASK}."
    settings = ["`reserve_concurrency = false` at the top"] if config.reserve_concurrency else []
    settings += [
        f"`concurrency = {count}` under [channels.{name}]"
        for name, count in fewer.items()
        if count != config.channels[name].senders
    ]
    slower = " Fewer senders send more slowly: each makes two or three calls a second."
    is_slower = any(count < config.channels[name].senders for name, count in fewer.items())
    how = "or set these in the config, in place of any that are there"
    return f"Either {_ASK}, {how}: {'; '.join(settings)}.{slower * is_slower}"


def _fewer_senders(config: Config, most: int) -> dict[Channel, int]:
    """Takes from the largest, until they fit or none can give more."""
    senders = {name: channel.senders for name, channel in config.channels.items()}
    while sum(senders.values()) > max(most, _LEAST_SENDERS * len(senders)):
        senders[max(senders, key=senders.__getitem__)] -= 1
    return senders
