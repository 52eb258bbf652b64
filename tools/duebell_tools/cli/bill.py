"""What `simulate --visits` prints."""

from duebell.config.model import Config
from duebell_tools.cli.command import Cli
from duebell_tools.cli.terminal import err, out, print_table
from duebell_tools.deployment import CommandError
from duebell_tools.simulator.bill import monthly_bill
from duebell_tools.simulator.receptionists import SHIFT_HOURS, VISITS_A_RECEPTIONIST
from duebell_tools.simulator.workday import (
    DAYS_AHEAD,
    MOVED_SHARE,
    REPLY_SHARE,
    UNDELIVERED_SHARE,
    ExportRefused,
)


def show_bill(cli: Cli, visits_a_day: int) -> None:
    config = cli.config
    if visits_a_day and "default" not in config.plans:
        raise CommandError(f"{cli.config_path} has no [plans.default] for the visits to follow")
    try:
        with err.status(f"Simulating a day with {visits_a_day:,} visits"):
            bill = monthly_bill(config, visits_a_day)
    except ExportRefused as refusal:
        advice = "A template must work with the sites under [locations], and any text in a column"
        raise CommandError(f"the made-up visits were refused ({refusal}). {advice}") from None
    notes = _assumptions(config)
    if cli.json:
        lines = {name: round(dollars, 2) for name, dollars in bill.lines.items()}
        figures = {"visits_a_day": visits_a_day, "a_day": bill.a_day, "lines": lines}
        totals = {
            "aws_cost_usd": round(bill.total, 2),
            "aws_cost_after_free_tier_usd": round(bill.total_after_free_tier, 2),
            "provider_cost_usd": round(sum(bill.providers.values()), 2),
        }
        cli.show(figures | totals | {"assumptions": notes})
        return
    rows = {
        **bill.lines,
        "AWS in total, at list prices": bill.total,
        "AWS in total, after its always-free allowances": bill.total_after_free_tier,
        **{f"the {name} provider": dollars for name, dollars in bill.providers.items()},
    }
    print_table(["a month", "       USD"], [[name, f"{usd:10,.2f}"] for name, usd in rows.items()])
    counts = ", ".join(f"{name} {count:,}" for name, count in bill.a_day.items())
    out.print(f"\nA day has {visits_a_day:,} visits. Messages, not segments: {counts or 'none'}.")
    out.print(*notes, sep="\n")


def _assumptions(config: Config) -> list[str]:
    prices = ", ".join(f"{name} ${config.price_of(name):g}" for name in config.channels)
    notes = [
        "AWS's prices are us-east-1's, and nothing else in the account uses its free allowances.",
        f"Each segment, reply or other message costs its channel's `price`: {prices}.",
        "The month has 30 such days, and the deployment is a year old.",
        "Every visit follows [plans.default], and no daily limit or [live] holds one back.",
        f"Each export has {DAYS_AHEAD} days' visits, and {MOVED_SHARE:.0%} of them have moved.",
        f"Of the texts, {UNDELIVERED_SHARE:.0%} do not arrive and {REPLY_SHARE:.0%} get a reply.",
        f"Each {VISITS_A_RECEPTIONIST} visits keep one person in the app for {SHIFT_HOURS} hours.",
    ]
    if names := ", ".join(sorted(config.sandboxed)):
        notes += [f"A sandbox has no receipts or replies, so a real provider costs more: {names}."]
    return notes
