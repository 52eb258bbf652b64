"""Turns sums of counts into the report's lines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from duebell.domain.counts import BEFORE_GO_LIVE, OPT_OUT, VISIT


@dataclass(frozen=True)
class ReportLine:
    month: str
    location: str
    visits: int
    reached: int
    confirmed: int
    listed: int
    arrived: int
    no_shows: int
    # Of those whose attendance is known. None if nobody's is.
    no_show_rate_reached: float | None
    no_show_rate_not_reached: float | None
    opt_outs: int
    segments: dict[str, int]
    before_go_live: int  # These visits are in no figure above.
    no_show_rate_before_go_live: float | None
    no_show_rate: float | None


def report_line(
    month: str, site: str, counts: Mapping[str, int], segments: Mapping[str, int]
) -> ReportLine:
    """`counts` is by tags, joined with commas, and `segments` is by provider."""
    sums = Counter[tuple[str, str]]()
    for joined, number in counts.items():
        kind, *tags = joined.split(",")
        group = "reached" if "reached" in tags else "not-reached"
        sums.update({(kind, tag): number for tag in ("", *tags)})
        sums.update({(f"{kind}/{group}", tag): number for tag in tags})

    def rate(group: str) -> float | None:
        no_shows, known = sums[group, "no-show"], sums[group, "no-show"] + sums[group, "arrived"]
        return round(no_shows / known, 4) if known else None

    return ReportLine(
        month=month,
        location=site,
        visits=sums[VISIT, ""],
        reached=sums[VISIT, "reached"],
        confirmed=sums[VISIT, "confirmed"],
        listed=sums[VISIT, "listed"],
        arrived=sums[VISIT, "arrived"],
        no_shows=sums[VISIT, "no-show"],
        no_show_rate_reached=rate(f"{VISIT}/reached"),
        no_show_rate_not_reached=rate(f"{VISIT}/not-reached"),
        opt_outs=sums[OPT_OUT, ""],
        segments=dict(sorted(segments.items())),
        before_go_live=sums[BEFORE_GO_LIVE, ""],
        no_show_rate_before_go_live=rate(BEFORE_GO_LIVE),
        no_show_rate=rate(VISIT),
    )


def as_rows(lines: Sequence[ReportLine]) -> list[list[object]]:
    """The first has the headers. Each provider's segments have a column."""
    providers = sorted({provider for line in lines for provider in line.segments})

    def cells(line: ReportLine) -> dict[str, object]:
        row: dict[str, object] = {}
        for name, value in vars(line).items():
            if name == "segments":
                row |= {f"segments_{each}": value.get(each, 0) for each in providers}
            else:
                row[name] = value
        return row

    headers = cells(lines[0] if lines else report_line("", "", {}, {}))
    return [[*headers], *([*cells(line).values()] for line in lines)]
