"""A manager invites and removes staff in the app."""

import pytest

from tests.support.receptionist import Receptionist

EAST, WEST = {"at-east": "true"}, {"at-west": "true"}


def members(office):
    office.wait(2)
    return {x["email"][:3]: (x["role"], x["locations"]) for x in office.call("staff-list")["staff"]}


def test_inviting_changing_and_removing(office, maria, sam):
    office.wait(2)
    page = maria.open("/staff").press("Invite", email="Kim@Clinic.example", **WEST)
    assert "Front desk Invited west" in page.card("kim@").text
    page = page.card("sam@").press("Save, and invite again", role="manager", **WEST)
    assert members(office)["sam"] == ("manager", ["east", "west"])
    assert "sam@" not in [each.text[:4] for each in page.card("sam@").press("Remove").all("h3")]
    assert (sam.open("/").status, set(members(office))) == (303, {"kim", "mar"})


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"email": "kim@clinic.example"}, "Tick the sites"),
        ({"email": "kim@clinic.example", "everywhere": "true", **EAST}, "Tick the sites"),
        ({"email": "kim", **EAST}, "email"),
        ({"email": "SAM@clinic.example", **WEST}, "on the list already"),
    ],
)
def test_a_bad_invitation_is_refused_and_stays_in_the_form(office, maria, typed, cause):
    before = members(office)
    page = maria.open("/staff").press("Invite", **typed)
    assert (page.status, page.field("email"), members(office)) == (400, typed["email"], before)
    assert cause in next(x.text for x in page.all("p") if x.attributes.get("role") == "alert")


@pytest.mark.parametrize(
    "form",
    [
        {"email": "new@clinic.example", **WEST},
        {"email": "new@clinic.example", "everywhere": "true"},
        {"email": "maria@clinic.example", **EAST},
        {"email": "maria@clinic.example", "remove": "true"},
        {"email": "wes@clinic.example", **EAST},
        {"email": "wes@clinic.example", "remove": "true"},
        {"email": "eve@clinic.example", **EAST},
        {"email": "EVE@clinic.example", "remove": "true"},
    ],
)
def test_a_manager_changes_neither_another_sites_staff_nor_themselves(office, maria, form):
    Receptionist(office, "west", email="wes@clinic.example")
    eve = Receptionist(office, "east", role="manager", email="eve@clinic.example")
    before = members(office)
    assert (eve.open("/staff", {"role": "desk"} | form).status, members(office)) == (403, before)
    cards = eve.open("/staff").all("article")
    assert [each.text[:3] for each in cards if each.buttons] == ["sam"]
