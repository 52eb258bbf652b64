"""A function that takes in what providers and patients say: receipts, opt-outs and replies."""

from constructs import Construct

from duebell_stacks.function import Function, Shared


def listener(
    scope: Construct, shared: Shared, *, job: str, description: str, scheduler: Function
) -> Function:
    """Outsiders write its input, so it can neither scan nor delete, and reaches no queue."""
    function = Function(scope, "Function", shared, job=job, handler=job, description=description)
    shared.store.allow(function, "PutItem", query=("owner",))
    shared.hash_key.allow(function)
    function.allow_invoking(scheduler)
    return function
