"""Checks a deployment, with the caller's own rights. It changes nothing and sends nothing."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

from botocore.exceptions import BotoCoreError, ClientError

from duebell.config.model import ChannelConfig, Config
from duebell.config_file.loading import digest
from duebell.console.findings import findings
from duebell.desk.wording import counted
from duebell.domain.channels import Channel
from duebell.editing.warnings import toml_key
from duebell.operation import Dispatch
from duebell.operations.event_queues import EventBacklog
from duebell.operations.status import ChannelStatus, Status
from duebell.providers.adapter import Adapter, adapter_of
from duebell.providers.webhook import Webhook
from duebell.publishing import signing
from duebell.staff import oidc
from duebell_tools.deployment import CommandError
from duebell_tools.doctor_concurrency import check_concurrency
from duebell_tools.doctor_two_way import check_two_way
from duebell_tools.draft.starter import EXAMPLE_PHONE

CheckVerdict = Literal["ok", "note", "failed", "could not check"]
CheckResult = tuple[CheckVerdict, str]

_PLACEHOLDER = "Example Clinic"  # in starter.toml


@dataclass(frozen=True)
class Check:
    name: str
    verdict: CheckVerdict
    detail: str


class Doctor:
    def __init__(
        self,
        config: Config,
        aws: Callable[[str], Any],
        call: Dispatch,
        *,
        before_deploy: bool = False,
    ):
        """`aws` makes a boto3 client for a service, and `call` runs an operation."""
        self._config, self._aws, self._call = config, aws, call
        self._before_deploy = before_deploy  # leaves out what only a deploy can put right

    def examine(self) -> Iterator[Check]:
        if not self._before_deploy:
            yield from _attempt("stack", self._stack)
            yield from _attempt("alarms", self._subscription)
        yield from _attempt("concurrency", self._concurrency)
        for name, channel in self._config.channels.items():
            for n, provider in enumerate(channel.providers):
                yield from self._provider(f"{name} backup" if n else name, provider)
            if any(each.needs_text for each in channel.providers):
                yield from _attempt(f"{name} templates", partial(self._templates, name))
            if not self._before_deploy:
                yield from _attempt(f"{name} health", partial(self._health, name))
        for feed, secret in self._config.feed_secrets.items():
            yield from _attempt(f"{feed} secret", partial(self._adapter_secret, secret, Webhook))
        if staff_secret := self._config.staff.secret:
            check = partial(self._secret, staff_secret, oidc.SECRET_FORM, oidc.is_usable)
            yield from _attempt("staff secret", check)
        if bus := self._config.events.bus:
            yield from _attempt("events", partial(self._bus, bus))
        if events_secret := self._config.events.secret:
            check = partial(self._secret, events_secret, signing.SECRET_FORM, signing.is_usable)
            yield from _attempt("events secret", check)
        if self._config.events.url and not self._before_deploy:
            yield from _attempt("events url", self._posts)

    def _provider(self, name: str, settings: ChannelConfig) -> Iterator[Check]:
        if settings.secret:
            check = partial(self._adapter_secret, settings.secret, adapter_of(settings.vendor))
            yield from _attempt(f"{name} secret", check)
        if settings.provider == "ses":
            yield from _attempt(f"{name} account", partial(self._ses, settings))
        if settings.provider == "aws-sms":
            yield from _attempt(f"{name} account", self._aws_sms)
            yield from _attempt(f"{name} replies", partial(self._two_way, settings.from_ or ""))

    @cached_property
    def _deployed(self) -> Any:
        try:
            reply = self._aws("cloudformation").describe_stacks(StackName=self._config.stack_name)
        except ClientError as error:
            if _code(error) == "ValidationError":
                return None
            raise
        return reply["Stacks"][0]

    @cached_property
    def _status(self) -> dict[Channel, ChannelStatus]:
        return self._call(Status()).channels

    def _output(self, key: str) -> str | None:
        outputs = (self._deployed or {}).get("Outputs", [])
        return next((each["OutputValue"] for each in outputs if each["OutputKey"] == key), None)

    def _stack(self) -> Iterator[CheckResult]:
        name, region = self._config.stack_name, self._config.region
        if not self._deployed:
            advice = "Run `duebell doctor --before-deploy`, and then `cdk deploy`."
            yield "failed", f"{name} is not deployed in {region}. {advice}"
        elif (state := self._deployed["StackStatus"]).endswith(("FAILED", "ROLLBACK_COMPLETE")):
            yield "failed", f"{name} is {state}. Read its CloudFormation events, and deploy again."
        elif self._output("ConfigDigest") != digest(self._config):
            yield "failed", f"{name} runs another config than this file's. Run `cdk deploy`."
        else:
            yield "ok", f"{name} is deployed in {region}, with this config."

    def _subscription(self) -> Iterator[CheckResult]:
        if not (topic := self._output("AlarmTopic")):
            yield "could not check", "There is no alarm topic yet."
            return
        subscriptions = self._aws("sns").list_subscriptions_by_topic(TopicArn=topic)
        arns = [each["SubscriptionArn"] for each in subscriptions["Subscriptions"]]
        if any(arn.startswith("arn:") for arn in arns):
            yield "ok", "Somebody is subscribed."
        elif arns:
            yield "failed", "No subscription is confirmed. Follow the link that SNS sent."
        else:
            how = f"aws sns subscribe --topic-arn {topic} --protocol email --notification-endpoint"
            yield "failed", f"Alarms reach nobody. Run `{how} ADDRESS`."

    def _concurrency(self) -> Iterator[CheckResult]:
        return check_concurrency(self._aws("lambda"), self._config)

    def _adapter_secret(self, name: str, adapter: type[Adapter]) -> Iterator[CheckResult]:
        return self._secret(name, adapter.SECRET_FORM, adapter.is_usable)

    def _secret(
        self, name: str, shape: str, is_usable: Callable[[str], bool]
    ) -> Iterator[CheckResult]:
        try:
            value = self._aws("secretsmanager").get_secret_value(SecretId=name)
        except ClientError as error:
            if _code(error) not in ("ResourceNotFoundException", "InvalidRequestException"):
                raise  # the second is for one that is being deleted
            yield "failed", f"{name} does not exist. Create it in Secrets Manager, as {shape}."
            return
        if is_usable(value.get("SecretString", "").strip()):
            yield "ok", f"{name} is well formed. The provider was not asked."
        else:
            yield "failed", f"{name} is malformed. Store it again, as {shape}."

    def _bus(self, name: str) -> Iterator[CheckResult]:
        """EventBridge takes events for a bus that does not exist, and drops them."""
        try:
            self._aws("events").describe_event_bus(Name=name)
            yield "ok", f"The bus {name} exists."
        except ClientError as error:
            if _code(error) != "ResourceNotFoundException":
                raise
            yield "failed", f"There is no bus {name}, so events are lost. Create it in EventBridge."

    def _posts(self) -> Iterator[CheckResult]:
        """The queues show how the receiver has answered, so it need not be called."""
        depths = self._call(EventBacklog())
        log = f"The log of {self._config.function_name('post')} says why."
        if depths.dead:
            advice = "Mend the receiver, and run `duebell redrive-events`."
            yield "failed", f"The DLQ holds {counted(depths.dead, 'event')}. {log} {advice}"
        elif depths.waiting:
            yield "note", f"The queue holds {counted(depths.waiting, 'event')}. {log}"
        else:
            yield "ok", "No event is waiting. The receiver was not asked."

    def _ses(self, channel: ChannelConfig) -> Iterator[CheckResult]:
        account = self._aws("sesv2").get_account()
        rate, daily = (account["SendQuota"][key] for key in ("MaxSendRate", "Max24HourSend"))
        if not account["SendingEnabled"]:
            yield "failed", "SES has paused this account. See its Account dashboard."
        if not account["ProductionAccessEnabled"]:
            yield self._sandboxed("SES")
        if channel.rate > rate:
            yield "failed", f"SES allows {rate:g} a second. Lower `rate`, or ask SES for more."
        elif 0 <= daily < (channel.daily_limit or 0):  # -1 is no limit
            yield "failed", f"SES allows {daily:g} a day. Lower `daily_limit`, or ask for more."
        else:
            yield "ok", f"SES allows {rate:g} a second, and `rate` is {channel.rate:g}."

    def _aws_sms(self) -> Iterator[CheckResult]:
        reply = self._aws("pinpoint-sms-voice-v2").describe_account_attributes()
        if {"Name": "ACCOUNT_TIER", "Value": "SANDBOX"} in reply["AccountAttributes"]:
            yield self._sandboxed("AWS End User Messaging")
        else:
            yield "ok", "Out of the sandbox. AWS does not say what `rate` your number allows."

    def _two_way(self, origin: str) -> Iterator[CheckResult]:
        client = self._aws("pinpoint-sms-voice-v2")
        yield from check_two_way(client, origin, self._output("EventsTopic"))

    def _templates(self, channel: Channel) -> Iterator[CheckResult]:
        """Those of no plan too, since any reminder may name one."""
        for name, languages in self._config.templates.items():
            for language, texts in languages.items():
                text = texts.get(channel)
                if text and _PLACEHOLDER in f"{text.subject} {text.text} {text.html}":
                    key = toml_key(name, language, channel)
                    advice = "Put in your clinic's name and phone, and deploy that."
                    yield "failed", f'{key} still says "{_PLACEHOLDER}". {advice}'
        if sites := [
            k for k, site in self._config.locations.items() if site.phone == EXAMPLE_PHONE
        ]:
            yield (
                "failed",
                f"The phone is still {EXAMPLE_PHONE} at {', '.join(sites)}. Put in yours.",
            )

    def _sandboxed(self, service: str) -> CheckResult:
        """No fault while only an allow-list is sent to."""
        verdict: CheckVerdict = "failed" if self._config.live.allow is None else "note"
        advice = "Ask for production access. Until then, rehearse with [live] allow."
        return verdict, f"{service} reaches only verified addresses. {advice}"

    def _health(self, name: Channel) -> Iterator[CheckResult]:
        """The dashboard's own words: heartbeat, stoppages, leftovers, sandbox and allow-list."""
        if (status := self._status.get(name)) is None:
            yield "failed", "The deployment has no such channel. Run `cdk deploy`."
            return
        for finding in findings(self._config, name, status, time.time(), redriving=False):
            failed = finding.level == "bad" or (status.paused and finding.what == "Paused")
            verdict: CheckVerdict = (
                "failed" if failed else "ok" if finding.level == "good" else "note"
            )
            yield verdict, f"{finding.what}. {finding.advice}"


def _attempt(name: str, check: Callable[[], Iterator[CheckResult]]) -> Iterator[Check]:
    try:
        yield from (Check(name, *result) for result in check())
    except ClientError as error:
        yield Check(name, "could not check", f"{error.operation_name} gave {_code(error)}.")
    except BotoCoreError as error:
        yield Check(name, "could not check", str(error))
    except CommandError as error:
        denied = isinstance(error.__context__, ClientError | BotoCoreError)
        yield Check(name, "could not check" if denied else "failed", str(error))


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "an error")
