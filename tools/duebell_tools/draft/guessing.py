"""Works out what each column of an unknown export holds."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import time
from functools import partial
from itertools import chain, islice

from duebell.config.model import Config, plain
from duebell.domain.patients import addresses
from duebell.domain.patients.details import NAMES
from duebell.formats.records.date_cells import year_in
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.records.models import FIELDS, GUARDIAN_FIELDS, OPT_OUT_FLAGS, VISIT_FLAGS
from duebell.formats.records.words import opt_out_of, status_of
from duebell.formats.rows import MAX_TITLE_ROWS, RawRow
from duebell.formats.tables.cells import tidy
from duebell.formats.tables.dates import Dates
from duebell.formats.tables.header import WHEN, Header, NoHeader, candidates
from duebell.formats.tables.moments import read_date_and_time
from duebell.formats.tables.names import is_a_guardians, name_key, words_of
from duebell.formats.tables.table import Table
from duebell.formats.tables.unread import UnreadColumns

_NOT_AN_ID = r"stat|time|date|dttm|name|note|type|reason|phone|zip|code"
_NOT_THE_VISIT = (
    r"birth|dob|born|creat|print|enter|updat|modif|chang|stamp|booked|last|canc|death|end|made"
)
# For a field that has no usual name here: words in a header that hint at it, and that rule it out.
_HINTS = {
    "appointment": (
        r"appt|apt|appointment|visit|booking|enc|csn|sched|slot|ref",
        f"mrn|{_NOT_AN_ID}",
    ),
    "recipient": (
        r"patient|pat|pt|chart|mrn|nhs|acct|account|client|record|member",
        f"enc|csn|appt|visit|{_NOT_AN_ID}",
    ),
    "status": (r"stat|code|\bsts?$", r"pat|marital|insur|bill|pay|state$|zip|post|cpt|icd|proc"),
    "location": (
        r"loc|site|clinic\b|facility|dep(t|artment)|office|branch|practice|where",
        "phone",
    ),
    "type": (r"type|reason|procedure|service", r"phone|canc|date|pat|insur"),
    "clinician": (r"prov|doctor|^dr|physician|resource|with", r"refer|insur"),
    "language": (r"lang|speak", "^$"),
    "phone": (r"ph|tel|mob|cell|handy|contact|sms", r"fax|clinic|office|work|emerg|provider"),
    "birth_date": (r"birth|dob|born", r"insur|subscr|spouse|holder"),
    **dict.fromkeys(WHEN, ("", _NOT_THE_VISIT)),
}
_NO_GUARDIAN = r"employ|location|site|clinic|compan|org|next ?of ?kin|\bnok"
_ADULTS_TOO = r"guarant|\b(guar|gtor|gt1|rp)s?\d?(\b|ph|cell|mob|tel|e?mail)|resp\w* ?party"
_GUESSED_STATUSES = {
    "cancelled": r"c(an|anc|ancel.*|x.*|nl|ncl)|x|del|deleted?|void(ed)?|bump(ed)?|broken",
    "no-show": r"ns|nos|no.?show|missed",
    "arrived": r"arr|seen|comp(lete)?|chk.?(in|out)|check.?(in|out)|done|kept|roomed|in room",
    "booked": r"ok|s|sch(ed)?|conf|book|bkd|pend(ing)?|open|left message|lm",
}
SAMPLE_ROWS = 20_000
_MAX_KINDS = 60  # a column with more different values holds no sites, statuses or types


@dataclass
class DraftSettings:
    columns: dict[str, list[str]] = field(default_factory=dict)  # by field
    guesses: dict[str, str] = field(default_factory=dict)  # by field, why
    settings: list[str] = field(default_factory=list)  # lines of [import]
    values: dict[str, list[str]] = field(default_factory=dict)  # sites, statuses and types


def any_header(lines: Iterable[RawRow]) -> Header:
    """The first row that is as wide as the rows below it, and has no number in it."""
    top = [line for line in islice(lines, MAX_TITLE_ROWS + 20) if any(map(str.strip, line.cells))]
    widths = [sum(bool(cell.strip()) for cell in line.cells) for line in top]
    for line, width in zip(top, widths, strict=True):
        if width >= max(3, max(widths) - 1) and not re.search(r"\d{3}|@", "".join(line.cells)):
            return Header(line.number, line.cells, None, {}, {})
    raise NoHeader(())


class ColumnGuesser:
    def __init__(self, table: Table, config: Config) -> None:
        self._config, self._header, self._dates = config, table.header, Dates(config)
        self._titles = [cell.strip() for cell in table.header.cells]
        rows = (line.cells for line in islice(table.body(), SAMPLE_ROWS) if not line.fault)
        self._rows = [[*map(tidy, cells), *[""] * table.header.width] for cells in rows]
        self._found: dict[str, list[int]] = {}
        self._draft = DraftSettings()

    def draft(self) -> DraftSettings:
        self._by_usual_names()
        self._guess_guardian()
        self._guess_by_content()
        self._note_unread_columns()
        self._note_shared_ids()
        draft = self._draft
        draft.columns = {
            name: [self._titles[n] for n in each] for name, each in self._found.items()
        }
        for name in ("location", "status", "type"):
            draft.values[name] = distinct_values(
                self._cells(self._found[name][0]) if name in self._found else ()
            )
        return draft

    def _by_usual_names(self) -> None:
        usual = candidates([name_key(title) for title in self._titles], self._config)
        usual["appointment"] = usual.get("appointment") or usual.get("id", [])
        wanted = (*FIELDS["appointment"], "appointment", *WHEN, *VISIT_FLAGS, *OPT_OUT_FLAGS)
        for name in dict.fromkeys(("appointment", "recipient", "start", "date", "time", *wanted)):
            groups = usual.get(name, [])
            if not groups or name in ("id", "birth_date", *GUARDIAN_FIELDS, *NAMES):
                continue
            if name == "plan":
                title = self._titles[groups[0][0]]
                self._draft.settings.append(
                    f"ignore = [{quoted(title)}]  # a guess: it is the insurer's plan"
                )
            elif name != "recipient" or self._share(groups[0][0], _is_reference) > 0.8:
                self._found[name] = (
                    [*dict.fromkeys(chain(*groups))]
                    if name in ("phone", "email")
                    else groups[0][:1]
                )
                if groups[0][1:] and name not in ("phone", "email"):
                    self._draft.guesses[name] = f"it could be {quoted(self._titles[groups[0][1]])}"

    def _guess_guardian(self) -> None:
        """A birth date is read only to tell when a guardian no longer counts."""
        usual = candidates([name_key(title) for title in self._titles], self._config)
        if "birth_date" in usual:
            self._found["birth_date"] = usual["birth_date"][0][:1]
        self._guess("birth_date", "by its header", year_in)
        titles = enumerate(map(words_of, self._titles))
        theirs = [n for n, t in titles if is_a_guardians(t) and not re.search(_NO_GUARDIAN, t)]
        for name, hint, fits in (
            (
                "guardian_phone",
                _HINTS["phone"],
                partial(addresses.phone, country=self._config.country),
            ),
            ("guardian_email", ("mail", "^$"), addresses.email),
        ):
            found = [n for n in theirs if self._is_address(n, hint, fits)]
            found.sort(key=lambda n: not re.search("(?i)cell|mob", self._titles[n]))
            if "birth_date" not in self._found:
                found = [n for n in found if not self._note_if_adults_have_it(name, n)]
            if found:
                self._found[name], self._draft.guesses[name] = found, "by its header"
        if self._found.keys().isdisjoint(GUARDIAN_FIELDS):
            self._found.pop("birth_date", None)
            self._draft.guesses.pop("birth_date", None)

    def _note_if_adults_have_it(self, name: str, index: int) -> bool:
        """Without birth dates, an adult's reminders would go to whoever pays their bills."""
        if is_so := bool(re.search(_ADULTS_TOO, words_of(self._titles[index]))):
            self._draft.settings.append(
                f"# Add dates of birth to your export, and then map {name} ="
                f" {quoted(self._titles[index])}."
            )
        return is_so

    def _is_address(self, index: int, hint: tuple[str, str], fits: Callable[[str], object]) -> bool:
        """A sample of adults may leave a guardian's column empty."""
        words = words_of(self._titles[index])
        if not re.search(hint[0], words) or re.search(f"{hint[1]}|type|consent|ok|opt", words):
            return False
        return not self._cells(index) or self._share(index, fits) > 0.6

    def _guess_by_content(self) -> None:
        is_time = partial(self._has, False, True)
        self._guess("email", "its cells are email addresses", addresses.email, by_header=False)
        self._guess("phone", "by its header", re.compile(r"(\d\D{0,2}){7}").search)
        if "start" not in self._found and not {"date", "time"} <= self._found.keys():
            self._guess("start", "it has dates with times", partial(self._has, True, True))
        if "start" not in self._found:
            self._guess("date", "it has dates", partial(self._has, True, False))
            self._guess("time", "it has times of day", lambda text: ":" in text and is_time(text))
        for name in ("recipient", "appointment"):
            self._guess(name, "by its header", _is_reference)
        if "start" not in self._found:  # only now, because a chart number can look like 0930
            self._guess("time", "it may have times of day", is_time)
        self._guess("status", "its cells look like statuses", status_guess, by_header=False)
        for name in ("status", "location", "type", "clinician", "language"):
            self._guess(name, "by its header", bool)

    def _guess(
        self, name: str, why: str, fits: Callable[[str], object], *, by_header: bool = True
    ) -> None:
        hint, against = _HINTS.get(name, ("", "^$"))
        for index in self._unused() if name not in self._found else ():
            words = words_of(self._titles[index])
            if is_a_guardians(words):  # Nothing in it is the patient's.
                continue
            if re.search(against, words) or (by_header and not re.search(hint, words)):
                continue
            # A draft quotes these values, so they must not be what staff wrote about patients.
            is_listed = name in ("status", "location", "type")
            if is_listed and (
                len(set(self._cells(index))) > _MAX_KINDS or re.search("note|comment", words)
            ):
                continue
            if self._share(index, fits) > 0.6:
                self._found[name], self._draft.guesses[name] = [index], why
                return

    def _note_unread_columns(self) -> None:
        unread = UnreadColumns(replace(self._header, fields=self._found))
        stops = dict(chain(*map(unread.stops_in, self._rows)))
        for index, name in stops.items():
            is_flag = self._share(index, lambda text: opt_out_of(text) in (True, False)) == 1
            if is_flag and name not in self._found and name != "status":
                self._found[name], self._draft.guesses[name] = [index], "by its header"
            else:
                title = quoted(self._titles[index])
                self._draft.settings.append(
                    f"# {title} may say that no reminder should go. `preview` says what to write."
                )

    def _note_shared_ids(self) -> None:
        def distinct(*names: str) -> int:
            indexes = [self._found[name][0] for name in names if name in self._found]
            return len({tuple(row[n] for n in indexes) for row in booked})

        status = self._found.get("status")
        booked = [
            row
            for row in self._rows
            if not status or status_guess(row[status[0]]) in ("booked", None)
        ]
        if not self._found.keys() & WHEN:
            return
        if "appointment" not in self._found:
            key, why = ["recipient", "start"], "the export has no id of its own for a visit"
        else:
            key, why = ["appointment"], "one id stands on several rows"
            if distinct("appointment", "recipient") > distinct("appointment"):
                key.append("recipient")
            if "updated_at" not in self._found and distinct(*key, *WHEN) > distinct(*key):
                key.append("start")
        if key != ["appointment"]:
            self._draft.settings.append(f"key = {json.dumps(key)}  # a guess: {why}")

    def _has(self, day: bool, clock: bool, text: str) -> bool:
        found = read_date_and_time(text, self._dates)
        return (bool(found.day), found.clock not in (None, time())) == (day, clock)

    def _unused(self) -> list[int]:
        used = set(chain(*self._found.values()))
        return [index for index, title in enumerate(self._titles) if title and index not in used]

    def _cells(self, index: int) -> list[str]:
        return [row[index] for row in self._rows if row[index]]

    def _share(self, index: int, fits: Callable[[str], object]) -> float:
        cells, count = self._cells(index)[:200], 0
        for text in cells:
            with suppress(ValueError):
                count += bool(fits(text))
        return count / max(1, len(cells))


def status_guess(word: str) -> str | None:
    guesses = (s for s, words in _GUESSED_STATUSES.items() if re.fullmatch(words, word.casefold()))
    return status_of(word, {}) or next(guesses, None)


def _is_reference(text: str) -> bool:
    return bool(re.fullmatch(REFERENCE_PATTERN, text) and re.search(r"\d", text))


def distinct_values(texts: Iterable[str]) -> list[str]:
    """Of two spellings, the one in mixed case: patients will read a site's name."""
    spellings = sorted({" ".join(text.split()) for text in texts if text and text[0] != "#"})
    spellings.sort(key=lambda text: not (text.isupper() or text.islower()))
    found = {plain(text): text for text in spellings}
    return sorted(found.values()) if len(found) <= _MAX_KINDS else []


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
