"""Commands about consent and erasure."""

import sys
from functools import partial
from itertools import chain
from typing import Annotated

import typer

from duebell.domain.batching import batched
from duebell.domain.limits import MAX_RECORDS
from duebell.formats.csv_writer import csv_text
from duebell.formats.opt_out_list import OPT_OUT_COLUMNS, opt_out_rows
from duebell.intake.files.importer import RowProblem
from duebell.operation import pages
from duebell.operations.opt_outs import ExportOptOuts, ImportOptOuts
from duebell.operations.people import ConsentView, Erase, OptIn, OptOut
from duebell.operations.repairs import LiftableReason, LiftBlocks
from duebell_tools.cli.command import ChannelOption, Cli, DryRun, command
from duebell_tools.cli.reading import opened, print_problems
from duebell_tools.cli.terminal import out
from duebell_tools.deployment import CommandError


@command
def opt_out(cli: Cli, recipient: str, channel: ChannelOption = None) -> None:
    """Stop reminders to a person, and to anybody who shares their addresses."""
    _show_consent(cli, cli.call(OptOut(recipient=recipient, channel=channel)))


@command
def opt_in(cli: Cli, recipient: str, channel: ChannelOption = None) -> None:
    """Restore one person's consent, or undo a death. After a STOP, they must text START too."""
    _show_consent(cli, cli.call(OptIn(recipient=recipient, channel=channel)))


@command
def erase(
    cli: Cli,
    recipient: str,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask, even if the reference holds nothing.")
    ] = False,
) -> None:
    """Delete what is held on a person, for good. No import brings them back."""
    result = cli.call(Erase(recipient=recipient, only_if_found=not yes))
    if not result.barred:
        _ask_before_barring(recipient)
        result = cli.call(Erase(recipient=recipient))
    if cli.json:
        return cli.show(result)
    if not result.found:
        return out.print(
            f"Nothing was held under the reference {result.recipient}. Check its spelling and any"
            " leading zeros. Imports will refuse that reference from now on.",
            soft_wrap=True,
        )
    deleted = "".join(f"; {kind}: {count}" for kind, count in result.deleted.items())
    out.print(f"{result.recipient} is erased{deleted}")
    return out.print(*(f"- {line}" for line in result.still_held), sep="\n")


@command
def export_opt_outs(cli: Cli) -> None:
    """Print opt-outs and blocked addresses as CSV, but not the refusals in your own records."""
    rows: dict[object, dict[str, str]] = {}
    named = pages(cli.call, lambda after: ExportOptOuts(part="named", after=after))
    hashed = pages(cli.call, lambda after: ExportOptOuts(part="hashed", after=after))
    for row in (row for page in chain(named, hashed) for row in page.rows):
        rows.setdefault((row["key"], row["reason"]) if "key" in row else tuple(row.values()), row)
    if cli.json:
        return cli.show_rows(rows.values(), dict)
    cells = ([row.get(name, "") for name in OPT_OUT_COLUMNS] for row in rows.values())
    return print(csv_text([OPT_OUT_COLUMNS, *cells]), end="")


@command
def import_opt_outs(
    cli: Cli,
    file: Annotated[str, typer.Argument(help="CSV with a phone, email or recipient column.")],
) -> None:
    """Take in a list of opt-outs. It only ever adds."""
    taken = rejected = 0
    warnings: list[RowProblem] = []
    with opened(file) as source:
        for rows in batched(opt_out_rows(source, cli.config.import_.encoding), MAX_RECORDS):
            result = cli.call(ImportOptOuts(rows=[row.record for row in rows]))
            taken, rejected = taken + result.updated, rejected + result.rejected
            for each in result.rejections:
                row = rows[each.index]
                problem = RowProblem(row.number, each.field, row.fault or each.cause)
                print_problems(file, [problem], grouped=False)
            warnings += [
                RowProblem(rows[each.index].number, each.field, each.cause, rejected=False)
                for each in result.warnings
            ]
    print_problems(file, warnings, grouped=True)
    cli.show({"taken": taken, "rejected": rejected}, f"{taken:,} taken")
    raise typer.Exit(bool(rejected))


@command
def lift_blocks(
    cli: Cli,
    reason: Annotated[LiftableReason, typer.Option()],
    since: Annotated[
        str | None, typer.Option(help="Such as 2027-03-01T09:00, in clinic time.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="Likewise, and not included.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Unblock the addresses that a provider wrongly called bad. It never lifts an opt-out."""
    order = partial(LiftBlocks, reason=reason, since=since, until=until, dry_run=dry_run)
    found = list(pages(cli.call, lambda after: order(after=after)))
    lifted, left = sum(each.lifted for each in found), sum(each.still_blocked for each in found)
    words = f"{'Would lift' if dry_run else 'Lifted'} {lifted:,}"
    words += f" from {found[0].since}" * bool(since) + f" until {found[0].until}" * bool(until)
    words += f"; {left:,} of those addresses stay blocked for another reason" * bool(left)
    cli.show({"lifted": lifted, "still_blocked": left}, words)


def _ask_before_barring(recipient: str) -> None:
    warning = f"Nothing is held under {recipient}. Check its spelling and any leading zeros."
    if not _is_at_a_terminal():
        raise CommandError(
            f"{warning} To bar it for good anyway, run: duebell erase {recipient} --yes"
        )
    typer.confirm(f"{warning} Bar it from every future import anyway?", abort=True, err=True)


def _is_at_a_terminal() -> bool:
    return sys.stdin.isatty()


def _show_consent(cli: Cli, result: ConsentView) -> None:
    blocked = ", ".join(f"{channel} ({why})" for channel, why in result.blocked.items())
    words = f"{result.recipient}: {f'no {blocked}' if blocked else 'all allowed'}"
    if others := ", ".join(result.still_opted_out):
        words += f"\nStill opted out at the same address, until each is opted in: {others}"
    if not result.is_known:
        words += "\nduebell has no address for them. Check the spelling and any leading zeros."
    cli.show(result, words)
