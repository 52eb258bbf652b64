"""The functions that people invoke. They are apart so that IAM can say who may do what."""

from collections.abc import Sequence

from constructs import Construct

from duebell_stacks.channel import Channel
from duebell_stacks.function import Function, Shared
from duebell_stacks.store import IMPORTING, INDEXES
from duebell_stacks.ticks import Ticks


class Operations(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        shared: Shared,
        channels: Sequence[Channel],
        ticks: Ticks,
    ) -> None:
        super().__init__(scope, id)
        self.read = Function(self, "Read", shared, "read")
        self.desk = Function(self, "Desk", shared, "desk")
        self.desk_act = Function(self, "DeskAct", shared, "desk-act")
        self.act = Function(self, "Act", shared, "act")
        shared.store.allow(self.read, query=INDEXES)
        shared.store.allow(self.desk, "Scan", query=INDEXES)
        shared.store.allow(self.desk_act, "PutItem", query=INDEXES)
        shared.store.allow(self.act, *IMPORTING, "DeleteItem", "Scan", query=INDEXES)
        for function in (self.read, self.desk, self.desk_act, self.act):
            shared.hash_key.allow(function)
        for channel in channels:
            channel.allow_dlq(self.read, "GetQueueAttributes")
            channel.allow_dlq(self.act, "GetQueueAttributes")
        self.desk_act.allow_invoking(ticks.scheduler)
        self.act.allow_invoking(ticks.scheduler, ticks.redrive)
