"""Operations as plain calls, for a front that runs in the same function as they do."""

from collections.abc import Callable
from typing import Any

from duebell.ports import World
from duebell.services.operations import run


def caller(world: World, *, by: str, may_act: bool = True) -> Callable[..., Any]:
    def call(operation: str, **fields: object) -> Any:
        return run(world, fields | {"operation": operation, "by": by}, may_act=may_act)

    return call
