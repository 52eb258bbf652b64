"""All of duebell as one construct."""

from pathlib import Path

from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from duebell.config import Config
from duebell_stacks.alarms import Alarms
from duebell_stacks.channel import Channel
from duebell_stacks.function import Shared
from duebell_stacks.key import Key
from duebell_stacks.operations import Operations
from duebell_stacks.store import Store
from duebell_stacks.ticks import Ticks


class Duebell(Construct):
    def __init__(self, scope: Construct, id: str, *, config: Config, bundle: Path) -> None:
        super().__init__(scope, id)
        key = Key(self, "Key", config=config)
        self.store = Store(self, "Store", key=key)
        shared = Shared(config, lambda_.Code.from_asset(str(bundle)), key, self.store)

        self.channels = [
            Channel(self, name.title(), shared=shared, name=name) for name in config.channels
        ]
        self.ticks = Ticks(self, "Ticks", shared=shared, channels=self.channels)
        self.operations = Operations(
            self, "Operations", shared=shared, channels=self.channels, ticks=self.ticks
        )

        self.alarms = Alarms(self, "Alarms", config=config, key=key)
        for channel in self.channels:
            self.alarms.watch_channel(channel)
        workers = [self.ticks.scheduler, self.ticks.redrive, *(c.sender for c in self.channels)]
        for function in (*workers, self.operations.read, self.operations.act):
            self.alarms.watch_errors(function)
        for function in workers:  # only people invoke the other two, so no chain ends there
            self.alarms.watch_recursion(function)
