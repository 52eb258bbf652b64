"""`doctor`'s check that a number at AWS passes replies on, and lets START undo a STOP."""

import shlex
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

_Result = tuple[Literal["ok", "note", "failed", "could not check"], str]

_WELCOME_BACK = "You will get our reminders again. Reply STOP to opt out."


class _Sender(NamedTuple):
    kind: Literal["phone-number", "pool"]
    id: str  # or its ARN
    replies_to: str | None  # the topic, if two-way is on
    is_toll_free: bool


def check_two_way(client: Any, origin: str, topic: str | None) -> Iterator[_Result]:
    """`origin` is the channel's `from`, and `topic` the stack's EventsTopic."""
    if not origin.rpartition("/")[2].startswith(("+", "phone-", "pool-")):
        advice = "Send from a number, or say in each text how else to stop."
        yield "note", f"{origin} is a sender id, which cannot receive replies or STOP. {advice}"
        return
    region = client.meta.region_name
    if not (sender := _find(client, origin)):
        yield "failed", f"This account has no {origin} in {region}. Correct `from`."
        return

    def run(*words: str) -> str:
        return f"Run `aws pinpoint-sms-voice-v2 {shlex.join(words)} --region {region}`."

    if not topic:
        yield "could not check", "There is no topic for replies yet. Check again after the deploy."
    elif sender.replies_to == topic:
        yield "ok", "Two-way SMS is on, and replies come to this stack."
    else:
        fault = f"Replies go to {sender.replies_to}" if sender.replies_to else "Two-way SMS is off"
        update = (f"update-{sender.kind}", f"--{sender.kind}-id", sender.id)
        fix = run(*update, "--two-way-enabled", "--two-way-channel-arn", topic)
        yield "failed", f"{fault}, so duebell gets none. {fix}"

    if sender.is_toll_free:
        yield "ok", "On a US toll-free number, the carrier handles START."
    elif any(
        (each["Keyword"].upper(), each["KeywordAction"]) == ("START", "OPT_IN")
        for each in _all(client, "describe_keywords", "Keywords", OriginationIdentity=sender.id)
    ):
        yield "ok", "START undoes a STOP."
    else:
        put = ("put-keyword", "--origination-identity", sender.id, "--keyword", "START")
        fix = run(*put, "--keyword-action", "OPT_IN", "--keyword-message", _WELCOME_BACK)
        yield "failed", f"START does not undo a STOP. {fix}"


def _find(client: Any, origin: str) -> _Sender | None:
    try:
        return _pool(client, origin) if "pool-" in origin else _number(client, origin)
    except client.exceptions.ResourceNotFoundException:
        return None


def _pool(client: Any, origin: str) -> _Sender:
    (pool,) = _all(client, "describe_pools", "Pools", PoolIds=[origin])
    members = [each for each in _numbers(client) if each.get("PoolId") == pool["PoolId"]]
    is_toll_free = bool(members) and all(map(_is_toll_free, members))
    return _Sender("pool", origin, _replies_to(pool), is_toll_free)


def _number(client: Any, origin: str) -> _Sender | None:
    if origin.startswith("+"):  # AWS looks a number up only by its id
        found = [each for each in _numbers(client) if each["PhoneNumber"] == origin]
    else:
        found = _numbers(client, PhoneNumberIds=[origin])
    if not found:
        return None
    number = found[0]
    settings = _replies_to(number), _is_toll_free(number)
    if pool := number.get("PoolId"):  # AWS refuses to change a number that is in a pool
        return _Sender("pool", pool, *settings)
    id = origin if origin.startswith("arn:") else number["PhoneNumberId"]  # shared: by ARN only
    return _Sender("phone-number", id, *settings)


def _replies_to(number_or_pool: Any) -> str | None:
    return number_or_pool.get("TwoWayChannelArn") if number_or_pool["TwoWayEnabled"] else None


def _is_toll_free(number: Any) -> bool:
    return (number["NumberType"], number["IsoCountryCode"]) == ("TOLL_FREE", "US")


def _numbers(client: Any, **request: object) -> list[Any]:
    return _all(client, "describe_phone_numbers", "PhoneNumbers", **request)


def _all(client: Any, call: str, key: str, **request: object) -> list[Any]:
    return [each for page in client.get_paginator(call).paginate(**request) for each in page[key]]
