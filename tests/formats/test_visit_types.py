"""Which plan a visit's type, its site and its own row give it."""

import pytest

from duebell.config.model import ImportConfig, Location, Plan
from duebell.formats.visits import best_type
from tests.formats.reading import config

PLANS = {name: Plan(steps=()) for name in ("default", "prep", "video")}
PLANS["private"] = Plan(steps=(), confidential=True)
SITES = {"north": Location(), "annex": Location(plan="private"), "endo": Location(plan="prep")}
ORDINARY = {"prep": ("Colonoscopy*", "EGD (1+1)?"), "default": ("Checkup", "Colonoscopy consult")}
PRIVATE = {"private": ("BH *",), "video": ("* Video", "BH Group *"), "default": ("*",)}
STRICT = {"private": ("BH *",), "default": ("Checkup", "")}


def clinic(lists):
    return config(plans=PLANS, locations=SITES, import_=ImportConfig(plans=lists))


@pytest.mark.parametrize(
    ("lists", "visit_type", "site", "chosen", "plan"),
    [
        ({}, "Anything", "north", "", "default"),
        (ORDINARY, "COLONOSCOPY  w/ MAC", "north", "", "prep"),
        (ORDINARY, "Colonoscopy consult", "north", "", "default"),
        (ORDINARY, "EGD (1+1)?", "north", "", "prep"),
        (ORDINARY, "Screening colonoscopy", "north", "", ""),
        (ORDINARY, "", "north", "", ""),
        (ORDINARY, "New type", "endo", "", "prep"),
        (ORDINARY, "New type", "north", "video", "video"),
        (ORDINARY, "Checkup", "endo", "video", "video"),
        ({"prep": ("EGD",), "default": ("*",)}, "", "north", "", "default"),
        (PRIVATE, "BH Intake", "north", "", "private"),
        (PRIVATE, "BH Group Yoga", "north", "", "video"),
        (PRIVATE, "BH Intake Video", "north", "", ""),
        (PRIVATE, "", "north", "", ""),
        (PRIVATE, "", "north", "video", "video"),
        (PRIVATE, "", "endo", "", ""),
        (STRICT, "", "north", "", "default"),
        (STRICT, "Checkup", "annex", "default", "private"),
        (STRICT, "New type", "annex", "", "private"),
        (STRICT, "BH Intake", "endo", "default", "private"),
        (STRICT, "BH-Intake", "endo", "", ""),
    ],
)
def test_the_plan(lists, visit_type, site, chosen, plan):
    assert clinic(lists).plan_for(visit_type, site, chosen) == plan


@pytest.mark.parametrize(
    ("lists", "names", "best"),
    [
        (PRIVATE, ["Routine", "BH 60"], "BH 60"),
        (PRIVATE, ["Home Video", "BH 60"], "BH 60"),
        (PRIVATE, ["Routine", "R1"], "Routine"),
        (ORDINARY, ["Checkup", "Colonoscopy"], "Colonoscopy"),
        (ORDINARY, ["", "CHK", "Checkup"], "Checkup"),
    ],
)
def test_of_several_names_for_a_type_the_most_telling_counts(lists, names, best):
    assert best_type(clinic(lists), names) == best
