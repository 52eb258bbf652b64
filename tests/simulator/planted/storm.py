"""What the storm's checker must notice."""

from dataclasses import replace

from duebell.domain.alarms import AlarmRule
from duebell.domain.metrics import Metric
from duebell.domain.providers.provider import Content, NotTaken
from duebell.domain.reminders.reminder import State
from duebell.operations.channels import Pause
from duebell.operations.people import Erase, OptOut
from duebell.operations.reminders import Cancel
from duebell_tools.simulator.provider import ACCEPTED
from duebell_tools.simulator.storm.checks import check_storm
from duebell_tools.simulator.storm.model import Storm
from duebell_tools.simulator.storm.people import details_of
from duebell_tools.simulator.troubles import OUTAGES
from tests.simulator.planted.faults import PlantedFaults, ignore

STORM = PlantedFaults(Storm, check_storm)


def change_calls(storm, patch, change):
    patch.setattr(storm, "calls", {v: [*map(change, own)] for v, own in storm.calls.items()})


def change_messages(storm, patch, **fields):
    change_calls(storm, patch, lambda call: replace(call, message=replace(call.message, **fields)))


def change_ledger(storm, patch, **fields):
    patch.setattr(storm, "ledger", {id: replace(r, **fields) for id, r in storm.ledger.items()})


def change_channels(storm, patch, **settings):
    config = storm.cloud.config
    channels = {name: replace(each, **settings) for name, each in config.channels.items()}
    patch.setattr(storm.cloud, "config", replace(config, channels=channels))


# Once


@STORM.at_a_port("once: .* was delivered")
def the_store_ignores_conditions(storm, patch):
    store, put = storm.cloud.store, storm.cloud.store.put

    def overwrite(record):
        current = store.peek(type(record), record.id)
        return put(replace(record, etag=current and current.etag))

    patch.setattr(store, "put", overwrite)


@STORM.at_a_port("once: .* was delivered", outage="no-answer")
def a_lookup_denies_what_was_taken(storm, patch):
    for vendor in storm.troubles:

        def deny_the_lost(question, vendor=vendor, usual=vendor.lookup):
            was_lost = any(
                call.message.claim == question.claim and call.result != ACCEPTED
                for call in vendor.calls
            )
            return NotTaken() if was_lost else usual(question)

        patch.setattr(vendor, "lookup", deny_the_lost)


# Accounted for


@STORM.at_a_port("accounted for: it never came to rest")
def dead_letters_are_never_deleted(storm, patch):
    for dlq in storm.cloud.dlqs.values():
        patch.setattr(dlq, "delete", lambda _: None)


@STORM.at_a_port("accounted for: a function ran into its time limit")
def the_first_provider_call_hangs(storm, patch):
    for vendor in storm.troubles:

        def take(*args, vendor=vendor, usual=vendor.take, **options):
            call = usual(*args, **options)
            return replace(call, answered_at=call.answered_at + 900 * (len(vendor.calls) == 1))

        patch.setattr(vendor, "take", take)


@STORM.at_a_port("accounted for: .* the provider's log contradicts")
def receipts_are_acknowledged_and_dropped(storm, patch):
    patch.setattr(storm.cloud, "tell_until_heard", lambda _: None)


@STORM.in_the_evidence("accounted for: .* is sent, which the provider's log contradicts")
def a_sent_reminder_never_reached_the_provider(storm, patch):
    change_calls(storm, patch, lambda call: replace(call, delivered=False))


@STORM.in_the_evidence("accounted for: .* is expired, which the provider's log contradicts")
def a_reminder_that_went_is_called_expired(storm, patch):
    patch.setattr(storm.receipts, "statuses", {})
    change_ledger(storm, patch, state=State.EXPIRED)


@STORM.in_the_evidence("accounted for: .* is undelivered, which the provider's log contradicts")
def a_reminder_is_undelivered_without_a_receipt(storm, patch):
    patch.setattr(storm.receipts, "statuses", {})
    change_ledger(storm, patch, state=State.UNDELIVERED)


@STORM.in_the_evidence("accounted for: .* was accepted and is gone")
def the_ledger_lacks_its_last_line(storm, patch):
    patch.setattr(storm, "ledger", dict(list(storm.ledger.items())[:-1]))


@STORM.in_the_evidence("accounted for: the alarm does not count")
def the_status_shows_no_unknowns(storm, patch):
    patch.setattr(storm, "health", {n: replace(c, unknown=0) for n, c in storm.health.items()})


@STORM.in_the_evidence("accounted for: .* expired with time to spare")
def reminders_expire_at_once(storm, patch):
    change_ledger(storm, patch, state=State.EXPIRED)


@STORM.in_the_evidence("accounted for: nobody cancelled")
def reminders_cancel_themselves(storm, patch):
    change_ledger(storm, patch, state=State.CANCELLED)


@STORM.in_the_evidence("accounted for: .* failed although no provider refused it")
def reminders_fail_without_a_call(storm, patch):
    change_ledger(storm, patch, state=State.FAILED)


# Never stale


@STORM.at_a_port("never stale: .* went early")
def clocks_are_fast(storm, patch):
    patch.setattr(storm.cloud.faults, "clock_skew_s", 10)


@STORM.in_the_evidence("never stale: .* went after its deadline")
def calls_leave_five_seconds_late(storm, patch):
    change_calls(storm, patch, lambda call: replace(call, left_at=call.left_at + 5))


@STORM.at_a_port("never stale: .* after its cancel was confirmed")
def a_cancel_is_ignored(storm, patch):
    ignore(storm, patch, Cancel)


@STORM.at_a_port("never stale: .* after an opt-out")
def an_opt_out_is_ignored(storm, patch):
    ignore(storm, patch, OptOut)


@STORM.in_the_evidence("never stale: .* went to somebody else")
def messages_go_to_a_stranger(storm, patch):
    change_messages(storm, patch, to="+12025559999")


@STORM.in_the_evidence("never stale: .* with another text")
def messages_lack_their_variables(storm, patch):
    change_messages(storm, patch, content=Content("Hello"))


# Polite


@STORM.at_a_port("polite: too many requests in flight")
def concurrency_is_not_bounded(storm, patch):
    change_channels(storm, patch, concurrency=64)


@STORM.at_a_port("polite: .* went during a pause")
def a_pause_is_ignored(storm, patch):
    ignore(storm, patch, Pause)


@STORM.at_a_port("polite: a call went during the Retry-After")
def retry_after_is_not_passed_on(storm, patch):
    for vendor in storm.troubles:

        def take(*args, usual=vendor.take, **options):
            call = usual(*args, **options)
            return replace(call, result=replace(call.result, retry_after_s=None))

        patch.setattr(vendor, "take", take)


@STORM.at_a_port(r"polite: \d+ calls in")
def the_ceiling_is_not_kept(storm, patch):
    change_channels(storm, patch, rate=1000)


# Dull


@STORM.at_a_port(r"dull: .*\+1202")
def a_log_line_has_a_phone(storm, patch):
    storm.cloud.on_log("sent", {"to": details_of("p-0")["phone"]})


@STORM.at_a_port("dull: .*canary")
def a_dead_letter_has_an_email_address(storm, patch):
    for dlq in storm.cloud.dlqs.values():
        dlq.send([(details_of("p-0")["email"], 0)])


@STORM.at_a_port("dull: .* was erased, and is still in the table")
def an_erasure_is_ignored(storm, patch):
    ignore(storm, patch, Erase)


# A provider's trouble


@STORM.in_the_evidence("accounted for: .* is called well after", outage="unreachable")
def the_dashboard_is_always_well(storm, patch):
    looks = [each._replace(is_well=True) for each in storm.on_call.looks]
    patch.setattr(storm.on_call, "looks", looks)


@STORM.in_the_evidence("accounted for: no alarm rings", outage="unreachable")
def no_alarm_ever_rings(storm, patch):
    patch.setattr(storm.alarms, "ringing", lambda *_: set())


@STORM.in_the_evidence("accounted for: .* is not called well")
def the_dashboard_never_clears(storm, patch):
    patch.setattr(storm, "last_looks", [each._replace(is_well=False) for each in storm.last_looks])


@STORM.at_a_port("accounted for: .* still ring", outage="unreachable")
def metrics_never_return_to_zero(storm, patch):
    record = storm.cloud.on_metrics

    def record_all_but_zeros(channel, values):
        record(channel, {metric: value for metric, value in values.items() if value})

    patch.setattr(storm.cloud, "on_metrics", record_all_but_zeros)


@STORM.in_the_evidence("accounted for: .* although its provider could be asked")
def unknowns_are_not_looked_up(storm, patch):
    change_ledger(storm, patch, state=State.UNKNOWN)


@STORM.in_the_evidence("accounted for: .* was lost to its provider's trouble", outage="unreachable")
def reminders_take_the_blame_for_an_outage(storm, patch):
    change_ledger(storm, patch, state=State.FAILED, reason="bad-sender")


@STORM.at_a_port("accounted for: .* although there is a backup", outage="account")
def the_backup_is_never_used(storm, patch):
    change_channels(storm, patch, backup=None)


@STORM.in_the_evidence(r"accounted for: \d+ reminders were spent")
def reminders_go_one_a_minute_to_a_silent_provider(storm, patch):
    for channel in storm.cloud.config.channels:
        first, *_ = storm.cloud.vendors_of(channel)
        times = [storm.ended_at + 60 * n for n in range(len(storm.calls[first]))]
        lost = [
            replace(call, result=OUTAGES["no-answer"], left_at=at, answered_at=at)
            for call, at in zip(storm.calls[first], times, strict=True)
        ]
        patch.setitem(storm.calls, first, lost)


@STORM.in_the_evidence("polite: .* before its carrier's cap had ended", outage="carrier-cap")
def a_capped_text_is_tried_again_a_minute_later(storm, patch):
    for vendor in storm.troubles:
        again = [replace(call, left_at=call.left_at + 60) for call in vendor.calls]
        patch.setattr(vendor, "calls", vendor.calls + again)


@STORM.at_a_port("accounted for: a carrier's cap was taken for an outage", outage="carrier-cap")
def a_cap_counts_as_an_account_problem(storm, patch):
    record = storm.cloud.on_metrics
    renamed = {Metric.CARRIER_CAPPED: Metric.ACCOUNT_PROBLEMS}

    def record_renamed(channel, values):
        record(channel, {renamed.get(metric, metric): value for metric, value in values.items()})

    patch.setattr(storm.cloud, "on_metrics", record_renamed)


@STORM.in_the_evidence("accounted for: .* rings for more than five minutes")
def counts_leave_their_gaps_unfilled(storm, patch):
    patch.setattr(AlarmRule, "fills_gaps", False)


@STORM.in_the_evidence("accounted for: scheduler-silent does not ring")
def the_heartbeat_leaves_its_gaps_unfilled(storm, patch):
    patch.setattr(AlarmRule, "fills_gaps", False)


@STORM.at_a_port("accounted for: .*publish-silent.* although all is running")
def the_stream_lets_no_heartbeat_through(storm, patch):
    patch.setattr(storm.cloud.store, "on_write", lambda old, new: None)


@STORM.in_the_evidence(r"accounted for: the cards show 0 of")
def a_success_clears_the_missed_reminders(storm, patch):
    looks = [each._replace(missed=0) for each in storm.looks_at_the_end]
    patch.setattr(storm, "looks_at_the_end", looks)


@STORM.at_a_port("never stale: .* STOPs that the provider could not hand over")
def replies_are_never_fetched(storm, patch):
    patch.setattr(storm.cloud, "fetch_replies_on_schedule", lambda: None)
