"""Commands for who may use the staff app."""

from typing import Annotated

import typer

from duebell.domain.staff import StaffRole
from duebell.operations.staff import AddStaff, ListStaff, RemoveStaff, StaffLine
from duebell_tools.cli.command import Cli, command
from duebell_tools.deployment import CommandError

EmailArgument = Annotated[str, typer.Argument(help="The address that they sign in with.")]


@command
def staff_add(
    cli: Cli,
    email: EmailArgument,
    role: Annotated[StaffRole, typer.Option(help="A manager may do more.", show_default=False)],
    location: Annotated[
        list[str] | None, typer.Option(help="A site that they see. Repeat it. Default: every site.")
    ] = None,
) -> None:
    """Invite somebody to the staff app, or set their role and sites anew."""
    added = cli.call(AddStaff(email=email, role=role, locations=tuple(location or ())))
    member = added.member
    said = [f"{member.email} has the {member.role} role at {_sites(member)}."]
    if added.was_emailed:
        said.append("Cognito has emailed them a temporary password and the app's address.")
    elif added.is_new:
        said.append("No email was sent, so give them the stack's StaffUrl.")
    cli.show(added, " ".join(said))


@command
def staff_remove(cli: Cli, email: EmailArgument) -> None:
    """Take somebody off the staff app, and end their sessions at once."""
    removed = cli.call(RemoveStaff(email=email))
    if not removed.was_member:  # A misspelt address must not pass for a removal.
        raise CommandError("nobody on the staff has that address; see `duebell staff-list`")
    cli.show(removed, "They are removed, and their sessions have ended.")


@command
def staff_list(cli: Cli) -> None:
    """List who may use the staff app."""
    cli.show_rows(
        cli.call(ListStaff()).staff,
        lambda line: {
            "email": line.email,
            "role": line.role,
            "sites": _sites(line),
            "signed in": "yes" if line.has_signed_in else "not yet",
        },
    )


def _sites(line: StaffLine) -> str:
    return ", ".join(line.locations) or "every site"
