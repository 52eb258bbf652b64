"""Who may use the staff app."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import AfterValidator

from duebell import table
from duebell.domain.patients import addresses
from duebell.domain.staff import StaffMember, StaffRole
from duebell.formats.records.fields import LocationKey
from duebell.operation import Forbidden, Operation, Refusal
from duebell.ports import Conflict, Deleted, Dependencies, NotReady, update
from duebell.queries import owned_by


def _named(site: str) -> str:
    if not site:
        raise ValueError("must not be blank; leave it out for every site")
    return site


StaffEmail = Annotated[str, AfterValidator(lambda text: addresses.email(text.strip()).lower())]
Site = Annotated[LocationKey, AfterValidator(_named)]


def member_id(deps: Dependencies, email: str) -> str:
    return deps.keyed_hash("staff", email.lower())


@dataclass(frozen=True)
class StaffLine:
    email: str
    role: StaffRole
    locations: list[str]  # Empty means every site.
    has_signed_in: bool
    can_change: bool  # whether the one who asks may


@dataclass(frozen=True)
class StaffList:
    staff: list[StaffLine]


@dataclass(frozen=True)
class StaffAdded:
    member: StaffLine
    is_new: bool
    was_emailed: bool


@dataclass(frozen=True)
class StaffRemoved:
    was_member: bool


class AddStaff(Operation[StaffAdded], name="staff-add", role="act", staff="manager"):
    """For somebody who is there already, it sets their role and sites. Safe to repeat."""

    email: StaffEmail
    role: StaffRole
    locations: tuple[Site, ...] = ()

    def run(self, deps: Dependencies) -> StaffAdded:
        sites = tuple(sorted(set(self.locations)))
        known = deps.store.get(StaffMember, member_id(deps, self.email))
        _check_may_manage(deps, self.email, sites)

        def change(member: StaffMember) -> StaffMember:
            _check_may_manage(deps, self.email, member.sites if member.etag else sites)
            return replace(member, role=self.role, sites=sites)

        try:
            member = update(deps.store, known or self._newcomer(deps), change)
            was_emailed = deps.accounts is not None and deps.accounts.invite(self.email)
        except NotReady as error:
            raise Refusal(f"Cognito gave {error}, so no invitation went; try again") from None
        if was_emailed and member.subject:  # The account that they signed in with is gone.
            invitation = deps.runtime.token()
            member = update(
                deps.store, member, lambda each: replace(each, subject="", invitation=invitation)
            )
        return StaffAdded(_line(deps, member), is_new=known is None, was_emailed=was_emailed)

    def references(self) -> dict[str, Any]:
        return super().references() | {"staff": self.email}

    def _newcomer(self, deps: Dependencies) -> StaffMember:
        if deps.accounts:  # A removal that stopped halfway has left an earlier holder's account.
            deps.accounts.delete(self.email)
        return StaffMember(
            id=member_id(deps, self.email),
            email=self.email,
            role=self.role,
            added_at=deps.runtime.now(),
            invitation=deps.runtime.token(),
        )


class RemoveStaff(Operation[StaffRemoved], name="staff-remove", role="act", staff="manager"):
    """The member goes first, because that is what ends their sessions. Safe to repeat."""

    email: StaffEmail

    def run(self, deps: Dependencies) -> StaffRemoved:
        member = deps.store.get(StaffMember, member_id(deps, self.email))
        removed = StaffRemoved(was_member=member is not None)
        while member:
            _check_may_manage(deps, self.email, member.sites)
            try:
                deps.store.delete(member)
                break
            except Deleted:
                break
            except Conflict as conflict:
                member = conflict.current
        try:
            if deps.accounts:
                deps.accounts.delete(self.email)
        except NotReady as error:
            cause = f"they are locked out, but Cognito gave {error} and keeps their account"
            raise Refusal(f"{cause}; try again") from None
        return removed

    def references(self) -> dict[str, Any]:
        return {"staff": self.email}


class ListStaff(Operation[StaffList], name="staff-list", role="act", staff="manager"):
    """A manager of some sites sees those who can see one of them."""

    def run(self, deps: Dependencies) -> StaffList:
        own = set(deps.viewer.sites if deps.viewer else ())
        members = owned_by(deps.store, StaffMember, table.STAFF)
        shown = (m for m in members if not own or not m.sites or own.intersection(m.sites))
        return StaffList(sorted((_line(deps, m) for m in shown), key=lambda line: line.email))


def _line(deps: Dependencies, member: StaffMember) -> StaffLine:
    can_change = not _why_not_manage(deps, member.email, member.sites)
    return StaffLine(member.email, member.role, [*member.sites], bool(member.subject), can_change)


def _check_may_manage(deps: Dependencies, email: str, sites: tuple[str, ...]) -> None:
    if why := _why_not_manage(deps, email, sites):
        raise Forbidden(why)


def _why_not_manage(deps: Dependencies, email: str, sites: tuple[str, ...]) -> str:
    """A manager gives and takes only their own sites, and cannot lock themselves out."""
    if not (viewer := deps.viewer):
        return ""
    if email == viewer.email:
        return "you cannot change your own access; ask another manager"
    if viewer.sites and not (sites and set(sites) <= set(viewer.sites)):
        return "you can manage only people who work at your own sites, and at no other"
    return ""
