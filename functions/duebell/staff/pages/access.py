"""The page on which a manager invites and removes staff, and sets their sites."""

from duebell.operation import BadRequest, Refusal
from duebell.operations.staff import AddStaff, ListStaff, RemoveStaff, StaffLine
from duebell.staff.request import Request, View

_SITE_FIELD = "at-"  # Each site's checkbox is named with this and its key.


def members(request: Request) -> View:
    return View("staff", {"staff": request.call(ListStaff()).staff, "typed": {}})


def change(request: Request) -> View:
    staff = {each.email: each for each in request.call(ListStaff()).staff}
    try:
        result = _remove(request, staff) if request.given("remove") else _add(request, staff)
    except Refusal as refusal:
        typed = request.form if request.given("invite") else {}
        return View("staff", {"staff": staff.values(), "typed": typed}).refused(refusal)
    # The list comes from an index, which may not show the change yet.
    return View(
        "staff", {"staff": [staff[k] for k in sorted(staff)], "typed": {}, "result": result}
    )


def _add(request: Request, staff: dict[str, StaffLine]) -> str:
    ticked = [k.removeprefix(_SITE_FIELD) for k in request.form if k.startswith(_SITE_FIELD)]
    everywhere = request.given("everywhere") or not request.config.locations
    if bool(ticked) == bool(everywhere):
        raise BadRequest('tick the sites where they work, or else only "Every site"')
    if request.given("invite") and request.form.get("email", "").strip().lower() in staff:
        raise BadRequest("they are on the list already, so change their access there")
    added = request.call.run(AddStaff, request.given("email", "role") | {"locations": ticked})
    staff[email := added.member.email] = added.member
    if added.was_emailed:
        return f"Saved. {email} has been emailed an invitation."
    return (
        f"{email} can now sign in, so give them this app's address." if added.is_new else "Saved."
    )


def _remove(request: Request, staff: dict[str, StaffLine]) -> str:
    email = request.form.get("email", "")
    request.call.run(RemoveStaff, {"email": email})
    staff.pop(email, None)
    return f"{email} is removed, and has been signed out."
