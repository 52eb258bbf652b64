"""Managers' changes to the wording of texts, and to sites' names, phones and addresses."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from duebell.config.edits import EditedConfig, edited, values_at
from duebell.content.templates import needs_of
from duebell.desk.visibility import has_every_site
from duebell.desk.wording import Wording
from duebell.domain.channels import REPLY_CHANNEL, Channel
from duebell.domain.edits import SITE, TEXT, Edits, Path, Revision, Values
from duebell.domain.record import short_hash
from duebell.editing.bookings import ComingWeek, booked_visits
from duebell.editing.checking import check_bookings, with_site, with_text
from duebell.editing.review import Review, review
from duebell.editing.revisions import revisions_of, store_edits
from duebell.editing.samples import TextKey, texts_in
from duebell.editing.toml import edits_as_toml
from duebell.editing.variables import usable_variables
from duebell.formats.records.fields import LocationKey
from duebell.operation import Forbidden, NotFound, Operation, Refusal
from duebell.ports import Dependencies
from duebell.queries import read_edits

_TRIES = 4
_CHECK_VISITS_S = 18  # A page has 29 seconds.
_CHANGED_MEANWHILE = (
    "somebody has changed this since you opened it; read the history, and try again"
)


@dataclass(frozen=True)
class EditList:
    paths: list[Path]
    toml: str


@dataclass(frozen=True)
class RevisionLine:
    when: str
    by: str
    values: Values


@dataclass(frozen=True)
class EditView:
    values: Values  # as they stand
    deployed: Values
    seen: str  # for `save-edit`
    variables: list[str]
    may_edit: bool
    history: list[RevisionLine]


@dataclass(frozen=True, kw_only=True)
class _OfTextOrSite:
    """With a template it is about that text, and the location is only where it is shown."""

    location: LocationKey = ""
    template: Annotated[str, Field(max_length=128)] = ""
    language: Annotated[str, Field(max_length=35)] = ""
    channel: Channel = REPLY_CHANNEL

    @property
    def text(self) -> TextKey:
        return TextKey(self.template, self.language, self.channel)

    @property
    def path(self) -> Path:
        return (TEXT, *self.text) if self.template else (SITE, self.location)

    def current(self, deps: Dependencies, stored: Edits | None = None) -> EditedConfig:
        """It is read afresh, since a page may have saved an edit since it began."""
        config = edited(deps.config, (stored or read_edits(deps.store)).edits)
        languages = {each.language for each in texts_in(config)}
        if not values_at(config, self.path) or self.language not in ("", *languages):
            raise NotFound("there is no such text or site")
        return config

    def may_edit(self, deps: Dependencies) -> bool:
        return not self.template or has_every_site(deps)

    def changed(self, deps: Dependencies, old: EditedConfig, values: Values) -> EditedConfig:
        now = deps.runtime.now()
        if not self.may_edit(deps):
            raise Forbidden("every site sends this text, so only a manager of them all can edit it")
        if not self.template:
            return with_site(old, now, self.location, values)
        return with_text(old, now, self.text, values)


class ListEdits(Operation[EditList], name="edits", role="desk", staff="manager"):
    def run(self, deps: Dependencies) -> EditList:
        config = edited(deps.config, read_edits(deps.store).edits)
        return EditList(sorted({each.path for each in config.edits}), edits_as_toml(config))


class ShowEdit(_OfTextOrSite, Operation[EditView], name="edit", role="desk", staff="manager"):
    def run(self, deps: Dependencies) -> EditView:
        config, wording = self.current(deps), Wording(deps.config)
        values = values_at(config, self.path)

        def line(revision: Revision) -> RevisionLine:
            when = wording.when(revision.at, config.zone_of(self.location))
            return RevisionLine(when, revision.by, revision.values)

        usable = usable_variables(config, self.template, self.channel) if self.template else ()
        return EditView(
            values=values,
            deployed=values_at(config.deployed, self.path),
            seen=_version_of(values),
            variables=sorted(usable),
            may_edit=self.may_edit(deps),
            history=list(map(line, revisions_of(deps, self.path))),
        )


class ReviewEdit(
    _OfTextOrSite, Operation[Review], name="review-edit", role="desk", staff="manager"
):
    """Changes nothing. Without values, it reviews what stands."""

    values: Values = field(default_factory=dict)

    def run(self, deps: Dependencies) -> Review:
        old, own = self.current(deps), deps.viewer.sites if deps.viewer else ()
        week = ComingWeek.read(deps, own if self.template else [self.location])
        new = self.changed(deps, old, self.values) if self.values else old
        if self.template:
            check_bookings(old, new, self.text, week.sample, ())
            texts, sites = [self.text], [self.location, *(own or new.locations)]
        else:
            texts, sites = [each for each in texts_in(new) if _has_site(new, each)], [self.location]
        return review(old, new, deps.runtime.now(), texts, sites, week)


class SaveEdit(_OfTextOrSite, Operation[bool], name="save-edit", role="act", staff="manager"):
    """It plans and sends nothing. Returns whether anything changed, and is safe to repeat."""

    values: Values
    seen: str

    def run(self, deps: Dependencies) -> bool:
        stop_at = deps.runtime.now() + _CHECK_VISITS_S
        for _ in range(_TRIES):
            stored = read_edits(deps.store)
            old = self.current(deps, stored)
            new = self.changed(deps, old, self.values)
            if (before := values_at(old, self.path)) == values_at(new, self.path):
                return False
            if _version_of(before) != self.seen:
                break
            if self.template:
                check_bookings(old, new, self.text, (), booked_visits(deps, stop_at))
            by = deps.viewer.email if deps.viewer else "an operator"
            if store_edits(deps, stored, new, self.path, by):
                return True
        raise Refusal(_CHANGED_MEANWHILE)


def _version_of(values: Values) -> str:
    return short_hash(repr(sorted(values.items())))


def _has_site(config: EditedConfig, text: TextKey) -> bool:
    """Whether it is an SMS that prints something of the site."""
    content = text.content_in(config)
    return text.channel == REPLY_CHANNEL and content is not None and "location" in needs_of(content)
