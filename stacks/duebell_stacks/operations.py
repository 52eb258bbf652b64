"""The functions that people invoke. They are apart so that IAM can say who may do what."""

from collections.abc import Sequence

from constructs import Construct

from duebell_stacks.channel import Channel
from duebell_stacks.function import Function, Shared
from duebell_stacks.store import INDEXES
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
        self.read = Function(
            self,
            "Read",
            shared,
            job="read",
            handler="read",
            description="How the channels are doing, for viewers",
        )
        self.desk = Function(
            self,
            "Desk",
            shared,
            job="desk",
            handler="desk",
            description="The front desk's lookups: who was told, who was not, and their replies",
        )
        self.act = Function(
            self,
            "Act",
            shared,
            job="act",
            handler="act",
            description="Operations that change things, such as import, cancel and pause",
        )
        shared.store.allow(self.read, query=INDEXES)
        shared.store.allow(self.desk, "Scan", query=INDEXES)
        shared.store.allow(self.act, "PutItem", "DeleteItem", "Scan", query=INDEXES)
        shared.hash_key.allow(self.read)
        shared.hash_key.allow(self.desk)
        shared.hash_key.allow(self.act)
        for channel in channels:
            channel.allow_dlq(self.read, "GetQueueAttributes")
            channel.allow_dlq(self.act, "GetQueueAttributes")
        self.act.allow_invoking(ticks.scheduler, ticks.redrive)
