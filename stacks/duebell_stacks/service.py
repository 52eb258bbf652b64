"""All of duebell as one construct."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from aws_cdk import Stack, Token
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from constructs import Construct

from duebell.api.endpoints import OPENAPI_PATH
from duebell.api.hooks import hook_routes
from duebell.config.model import Config, Vpc
from duebell.config_file.loading import ConfigError, load_config
from duebell_stacks import alarm_texts
from duebell_stacks.alarms import Alarms
from duebell_stacks.api import Api
from duebell_stacks.bundle import built
from duebell_stacks.channel import Channel
from duebell_stacks.dashboards import Dashboards
from duebell_stacks.drop import Drop
from duebell_stacks.fetch_replies import FetchReplies
from duebell_stacks.function import Shared
from duebell_stacks.hooks import Hooks
from duebell_stacks.key import HashKey, Key
from duebell_stacks.operations import Operations
from duebell_stacks.policies import Policies
from duebell_stacks.poster import Poster
from duebell_stacks.provider_events import ProviderEvents
from duebell_stacks.publisher import Publisher
from duebell_stacks.staff import Staff
from duebell_stacks.store import Store
from duebell_stacks.ticks import Ticks


class Duebell(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config | Path | str,
        key: kms.IKey | None = None,
        vpc: ec2.IVpc | None = None,
        alarm_topic: sns.ITopic | None = None,
        bundle: Path | None = None,
    ) -> None:
        """`config` is a duebell.toml. Without `key` or `alarm_topic`, it makes its own.

        With `vpc`, senders run in its private subnets. `bundle` is a folder of ready code.
        """
        super().__init__(scope, id)
        config = config if isinstance(config, Config) else load_config(Path(config))
        region = Stack.of(self).region
        if not Token.is_unresolved(region) and region != config.region:
            raise ConfigError(f"region: is {config.region}, but the stack's is {region}")
        # CDK copies the bundle as soon as a function uses it.
        with nullcontext(bundle) if bundle else built(config) as folder:
            self.sender_security_group = vpc and ec2.SecurityGroup(self, "Senders", vpc=vpc)
            if vpc and self.sender_security_group:
                subnets = tuple(vpc.select_subnets().subnet_ids)
                groups = (self.sender_security_group.security_group_id,)
                config = replace(config, vpc=Vpc(subnets=subnets, security_groups=groups))
            self._build(config, folder, Key(self, "Key", config=config, given=key), alarm_topic)

    @property
    def api_url(self) -> str:
        return self.api.url

    @property
    def staff_url(self) -> str:
        return self.staff.url

    def grant_read(self, grantee: iam.IGrantable) -> None:
        """Reading records, responses and the ledger, through the API. None has a whole address."""
        records = (
            f"GET/{kind}/*" for kind in ("reminders", "appointments", "series", "recipients")
        )
        self.api.allow(grantee, *records, "GET/ledger", "GET/responses", f"GET{OPENAPI_PATH}")

    def grant_schedule(self, grantee: iam.IGrantable) -> None:
        """Booking, moving, cancelling, opting out and reading, through the API."""
        self.grant_read(grantee)
        self.api.allow(grantee, "PUT/*", "PATCH/*", "DELETE/*", "POST/batch")

    def grant_front_desk(self, grantee: iam.IGrantable) -> None:
        """The call list, patients' replies, and closing for a day, through the API."""
        self.api.allow(
            grantee, "GET/not-reached", "GET/replies", "POST/closures", "POST/reopenings"
        )

    def grant_erase(self, grantee: iam.IGrantable) -> None:
        self.api.allow(grantee, "POST/erasures")

    def grant_upload(self, grantee: iam.IGrantable) -> None:
        """Putting exports in the drop bucket."""
        self.drop.allow_upload(grantee)

    def _build(self, config: Config, bundle: Path, key: Key, topic: sns.ITopic | None) -> None:
        self.store = Store(self, "Store", key=key, config=config)
        hash_key = HashKey(self, "HashKey", config=config, key=key)
        shared = Shared(config, lambda_.Code.from_asset(str(bundle)), key, hash_key, self.store)

        self.channels = [
            Channel(self, name.title(), shared=shared, name=name) for name in config.channels
        ]
        self.ticks = Ticks(self, "Ticks", shared=shared, channels=self.channels)
        self.operations = Operations(
            self, "Operations", shared=shared, channels=self.channels, ticks=self.ticks
        )
        scheduler = self.ticks.scheduler
        self.api = Api(self, "Api", shared=shared, scheduler=scheduler)
        self.drop = Drop(self, "Drop", shared=shared, ticks=self.ticks)
        self.staff = Staff(
            self,
            "Staff",
            shared=shared,
            scheduler=scheduler,
            act=self.operations.act,
            drop=self.drop,
        )

        # The ways in for outsiders exist only if something needs them.
        self.hooks: Hooks | None = None
        self.events: ProviderEvents | None = None
        served = [each for each in self.channels if hook_routes(each.name, each.settings)]
        if served or config.feed_secrets:
            self.hooks = Hooks(self, "Hooks", shared=shared, channels=served, scheduler=scheduler)
        if served := [each for each in self.channels if each.aws_services]:
            self.events = ProviderEvents(
                self, "Events", shared=shared, channels=served, scheduler=scheduler
            )

        self.fetch_replies: FetchReplies | None = None
        for channel in (each for each in self.channels if each.settings.lists_replies):
            self.fetch_replies = FetchReplies(
                self, "FetchReplies", shared=shared, channel=channel, ticks=self.ticks
            )

        self.publisher: Publisher | None = None
        self.poster: Poster | None = None
        if config.events.is_on:
            self.publisher = Publisher(self, "Publisher", shared=shared)
        if self.publisher and config.events.url:
            publish = self.publisher.function
            self.poster = Poster(
                self, "Poster", shared=shared, publisher=publish, operations=self.operations
            )

        self.alarms = Alarms(self, "Alarms", config=config, key=key, topic=topic)
        self._watch()
        self.dashboards = Dashboards(
            self,
            "Dashboards",
            config=config,
            channels=self.channels,
            operations=self.operations,
            alarms=self.alarms,
        )
        self.policies = Policies(
            self,
            "Policies",
            config=config,
            key=key,
            operations=self.operations,
            dashboards=self.dashboards,
            alarms=self.alarms,
            api=self.api,
            drop=self.drop,
            publisher=self.publisher,
        )

    def _watch(self) -> None:
        alarms, ticks, operations = self.alarms, self.ticks, self.operations
        for channel in self.channels:
            alarms.watch_channel(channel)
        alarms.watch_scheduler(ticks.scheduler)
        alarms.watch_imports()
        alarms.watch_dropped_events(
            alarm_texts.TICK_DROPPED, ticks.scheduler, ticks.redrive, ticks.upkeep
        )
        alarms.watch_dropped_events(alarm_texts.INTAKE_DROPPED, self.drop.function)
        # Not `read` or `desk`: they change nothing, and whoever asked sees the failure.
        alarms.watch_crashes(alarm_texts.INTAKE_CRASH, operations.act, operations.desk_act)
        alarms.watch_api(self.api)
        alarms.watch_staff(self.staff)
        if self.hooks:
            alarms.watch_hooks(self.hooks)
        if self.events:
            alarms.watch_events(self.events)
        if self.fetch_replies:
            alarms.watch_dropped_events(alarm_texts.REPLIES_BEHIND, self.fetch_replies.function)
        if self.publisher:
            alarms.watch_publisher(self.publisher.function)
        if self.poster:
            alarms.watch_poster(self.poster)
