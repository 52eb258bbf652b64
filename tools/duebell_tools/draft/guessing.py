"""Works out what each column of an unknown export holds."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from duebell.config.model import Config, plain
from duebell.domain.patients import addresses
from duebell.domain.patients.details import NAMES
from duebell.editing.toml import quoted
from duebell.formats.records.date_cells import year_in
from duebell.formats.records.models import (
    CLOCK_PARTS,
    FIELDS,
    GUARDIAN_FIELDS,
    OPT_OUT_FLAGS,
    VISIT_FLAGS,
)
from duebell.formats.records.vendors import Vendor, name_key
from duebell.formats.records.words import opt_out_of
from duebell.formats.tables.header import WHEN
from duebell.formats.tables.names import is_a_guardians, words_of
from duebell.formats.tables.unread import UnreadColumns
from duebell_tools.draft.sample import Sample, is_reference
from duebell_tools.draft.vendors import status_guess, vendor_of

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
        r"patient|\bpa?t|person|chart|mrn|nhs|acct|account|client|record|member",
        f"enc|csn|appt|visit|dep(t|art)|prov|insur|{_NOT_AN_ID}",
    ),
    "status": (r"stat|code|\bsts?$", r"pat|marital|insur|bill|pay|state$|zip|post|cpt|icd|proc"),
    "location": (
        r"\bloc|location|site|clinic\b|facility|dep(t|artment)|office|branch|practice|where",
        "phone",
    ),
    "type": (r"type|reason|procedure|service", r"phone|canc|date|pat|insur"),
    "clinician": (r"prov|doctor|^dr|physician|resource|with", r"refer|insur"),
    "language": (r"lang|speak", "^$"),
    "phone": (r"ph|tel|mob|cell|handy|contact|sms", r"fax|clinic|office|work|emerg|provider"),
    "birth_date": (r"birth|dob|born", r"insur|subscr|spouse|holder"),
    **dict.fromkeys(WHEN, (r"start|begin|appt|apt|appointment|visit|event|slot", _NOT_THE_VISIT)),
}
_NO_GUARDIAN = r"employ|location|site|clinic|compan|org|next ?of ?kin|\bnok"
_ADULTS_TOO = r"guarant|\b(guar|gtor|gt1|rp)s?\d?(\b|ph|cell|mob|tel|e?mail)|resp\w* ?party"
_MOBILE = re.compile(r"(?i)(?<![a-z])cell|mob|wireless")
_NEVER_GUESSED = ("status", "reminder_channel")  # from a column that seems to say stop
_FLAGS = (*VISIT_FLAGS, *OPT_OUT_FLAGS)
_MAX_KINDS = 60  # a column with more different values holds no sites, statuses or types


@dataclass
class DraftSettings:
    columns: dict[str, list[str]] = field(default_factory=dict)  # by field
    guesses: dict[str, str] = field(default_factory=dict)  # by field, why
    settings: list[str] = field(default_factory=list)  # lines of [import]
    ignored: dict[str, str] = field(default_factory=dict)  # by header, why
    vendor: Vendor = field(default_factory=lambda: Vendor({}))
    values: dict[str, list[str]] = field(default_factory=dict)  # sites, statuses and types


class ColumnGuesser:
    def __init__(self, sample: Sample, config: Config) -> None:
        self._sample, self._config, self._titles = sample, config, sample.titles
        self._vendor = vendor_of(sample.titles)
        self._found: dict[str, list[int]] = {}
        self._draft = DraftSettings(vendor=self._vendor)

    def draft(self) -> DraftSettings:
        self._by_known_headers()
        self._guess_guardian()
        self._guess_by_content()
        self._sample.drop_empty_slots(self._found)
        self._note_unread_columns()
        self._note_shared_ids()
        draft = self._draft
        draft.columns = {
            name: [self._titles[n] for n in each] for name, each in self._found.items()
        }
        for name in ("location", "status", "type"):
            draft.values[name] = distinct_values(
                self._sample.cells(self._found[name][0]) if name in self._found else ()
            )
        return draft

    def _by_known_headers(self) -> None:
        """The vendor's own come first, and then the usual ones."""
        known = dict(self._sample.usual)
        known["appointment"] = known.get("appointment") or known.get("id", [])
        for name, headers in self._vendor.headers.items():
            own = [n for n, t in enumerate(self._titles) if name_key(t) in map(name_key, headers)]
            known[name] = [*filter(None, [own]), *known.get(name, ())]
        for title in self._titles:
            if name_key(title) in map(name_key, self._vendor.ignore):
                self._draft.ignored[title] = "it means something else in this system"
        when = ("start", "date", "time", *CLOCK_PARTS)
        for name in dict.fromkeys(
            ("appointment", "recipient", *when, *FIELDS["appointment"], *_FLAGS)
        ):
            groups = known.get(name, [])
            if not groups or name in ("id", "birth_date", *GUARDIAN_FIELDS, *NAMES):
                continue
            if name == "plan":
                self._draft.ignored[self._titles[groups[0][0]]] = "it is the insurer's plan"
            elif fitting := [n for n in dict.fromkeys(chain(*groups)) if self._passes(name, n)]:
                takes_a_list = name in ("phone", "email", *_FLAGS)
                self._found[name] = fitting if takes_a_list else fitting[:1]
                if not takes_a_list and fitting[1:] and fitting[1] in groups[0]:
                    self._draft.guesses[name] = f"it could be {quoted(self._titles[fitting[1]])}"

    def _passes(self, name: str, index: int) -> bool:
        """A column that fails is ignored, or duebell would still read it by its header."""
        if not (fault := self._sample.fault_as(name, index)):
            return True
        if name != "recipient" or self._sample.share(index, is_reference):  # Names are of use.
            self._draft.ignored[self._titles[index]] = fault
        return False

    def _guess_guardian(self) -> None:
        """A birth date is read only to tell when a guardian no longer counts."""
        if "birth_date" in self._sample.usual:
            self._found["birth_date"] = self._sample.usual["birth_date"][0][:1]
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
            found.sort(key=lambda n: not _MOBILE.search(self._titles[n]))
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
        return not self._sample.cells(index) or self._sample.share(index, fits) > 0.6

    def _guess_by_content(self) -> None:
        self._guess("email", "its cells are email addresses", addresses.email, by_header=False)
        self._guess("phone", "by its header", re.compile(r"(\d\D{0,2}){7}").search)
        for by_header in (True, False):
            self._guess_start(by_header=by_header)
        for name in ("recipient", "appointment"):
            self._guess(name, "by its header", is_reference)
        # This comes only now, because a chart number can look like 0930.
        if self._found.keys().isdisjoint(("start", "hour")):
            is_time = partial(self._sample.has, False, True)
            self._guess("time", "it may have times of day", is_time, by_header=False)
        self._guess("status", "its cells look like statuses", self._status_guess, by_header=False)
        for name in ("status", "location", "type", "clinician", "language"):
            self._guess(name, "by its header", bool)

    def _guess_start(self, *, by_header: bool) -> None:
        has, found = self._sample.has, self._found
        is_whole = partial(has, True, True)
        if (
            "time" in found
            and "date" not in found
            and self._sample.share(found["time"][0], is_whole) > 0.6
        ):
            found.setdefault("start", found.pop("time"))
        if not ("date" in found and found.keys() & {"time", "hour"}):
            self._guess("start", "it has dates with times", is_whole, by_header=by_header)
        if "start" not in found:
            self._guess("date", "it has dates", partial(has, True, False), by_header=by_header)
        if found.keys().isdisjoint(("start", "hour")):
            self._guess(
                "time",
                "it has times of day",
                lambda text: ":" in text and has(False, True, text),
                by_header=by_header,
            )

    def _guess(
        self, name: str, why: str, fits: Callable[[str], object], *, by_header: bool = True
    ) -> None:
        hint, against = _HINTS.get(name, ("", "^$"))
        mobiles_first = sorted(self._unused(), key=lambda n: not _MOBILE.search(self._titles[n]))
        for index in mobiles_first if name not in self._found else ():
            words = words_of(self._titles[index])
            if is_a_guardians(words):  # Nothing in it is the patient's.
                continue
            if re.search(against, words) or (by_header and not re.search(hint, words)):
                continue
            # A draft quotes these values, so they must not be what staff wrote about patients.
            is_listed = name in ("status", "location", "type")
            if is_listed and (
                len(set(self._sample.cells(index))) > _MAX_KINDS or re.search("note|comment", words)
            ):
                continue
            if self._sample.share(index, fits) > 0.6 and not self._sample.fault_as(name, index):
                self._found[name], self._draft.guesses[name] = [index], why
                return

    def _note_unread_columns(self) -> None:
        ignored = frozenset(
            n for n, title in enumerate(self._titles) if title in self._draft.ignored
        )
        unread = UnreadColumns(
            replace(self._sample.header, fields=self._found, ignored=ignored), self._sample.config
        )
        stops = dict(chain(*map(unread.stops_in, self._sample.rows)))
        for index, name in stops.items():
            is_flag = self._sample.share(index, lambda text: opt_out_of(text) in (True, False)) == 1
            # A date of rescheduling may be on the new visit, and "Cancel By" is a deadline.
            is_unclear = re.search(
                r"resched|\bby\b", words_of(self._titles[index])
            ) and self._sample.share(index, year_in)
            is_free = name in _FLAGS or (name not in self._found and name not in _NEVER_GUESSED)
            if is_flag and is_free and not is_unclear:
                self._found.setdefault(name, []).append(index)
                self._draft.guesses[name] = "by its header"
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
            for row in self._sample.rows
            if not status or self._status_guess(row[status[0]]) in ("booked", "confirmed", None)
        ]
        if not self._found.keys() & WHEN:
            return
        if "appointment" not in self._found:
            key, why = ["recipient", "start"], "the export has no id of its own for a visit"
        else:
            key, why = ["appointment"], "one id stands on several rows"
            if distinct("appointment", "recipient") > distinct("appointment"):
                key.append("recipient")
            if "updated_at" not in self._found and distinct(*key, *WHEN, *CLOCK_PARTS) > distinct(
                *key
            ):
                key.append("start")
        if key != ["appointment"]:
            self._draft.settings.append(f"key = {json.dumps(key)}  # a guess: {why}")

    def _status_guess(self, word: str) -> str | None:
        return status_guess(word, self._vendor)

    def _unused(self) -> list[int]:
        used = set(chain(*self._found.values()))
        titles = enumerate(self._titles)
        return [
            n for n, title in titles if title and n not in used and title not in self._draft.ignored
        ]


def distinct_values(texts: Iterable[str]) -> list[str]:
    """Of two spellings, the one in mixed case: patients will read a site's name."""
    spellings = sorted({" ".join(text.split()) for text in texts if text and text[0] != "#"})
    spellings.sort(key=lambda text: not (text.isupper() or text.islower()))
    found = {plain(text): text for text in spellings}
    return sorted(found.values()) if len(found) <= _MAX_KINDS else []
