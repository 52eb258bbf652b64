"""What the family practice's checker must notice."""

import re
from dataclasses import replace

from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import Content
from duebell_tools.simulator.family_practice.checks import check_family_practice
from duebell_tools.simulator.family_practice.model import FamilyPractice
from duebell_tools.simulator.family_practice.people import MOTHER
from tests.simulator.planted.faults import PlantedFaults

PRACTICE = PlantedFaults(FamilyPractice, check_family_practice)


def change_messages(practice, patch, change):
    """In the providers' logs, `change` gives the texts that stand in for each text."""
    for vendor in practice.cloud.vendors.values():
        calls = [
            replace(call, message=replace(call.message, content=Content(text)))
            for call in vendor.calls
            for text in change(call.message.content.text)
        ]
        patch.setattr(vendor, "calls", calls)


def reword(practice, patch, pattern, words):
    change_messages(practice, patch, lambda text: [re.sub(pattern, words, text)])


def change_call_lists(practice, patch, **fields):
    rounds = [
        each._replace(listed={id: replace(line, **fields) for id, line in each.listed.items()})
        for each in practice.desk.rounds
    ]
    patch.setattr(practice.desk, "rounds", rounds)


def change_files(practice, patch, column, change):
    """On their way in. `change` gives a cell's new value."""
    fronts = practice.system.fronts
    import_rows = fronts.import_rows

    def import_changed(file, as_of):
        header, *rows = (line.split(",") for line in file.decode().splitlines())
        for row in rows:
            row[header.index(column)] = change(row[header.index(column)])
        return import_rows("".join(f"{','.join(x)}\n" for x in (header, *rows)).encode(), as_of)

    patch.setattr(fronts, "import_rows", import_changed)


def change_plans(practice, patch, change):
    config = practice.cloud.config
    plans = {name: change(plan) for name, plan in config.plans.items()}
    patch.setattr(practice.cloud, "config", replace(config, plans=plans))


# Only the right people


@PRACTICE.at_a_port(f"right people: .* to .{MOTHER.contact.phone[1:]} went")
def a_visit_that_left_the_guardian_out_goes_to_the_mother(practice, patch):
    change_files(practice, patch, "Parent Phone", lambda cell: cell or MOTHER.contact.phone)


@PRACTICE.at_a_port("channel: .* which its plan does not use")
def every_plan_falls_back_to_email(practice, patch):
    def with_email(plan):
        return replace(plan, steps=tuple(replace(x, channels=("sms", "email")) for x in plan.steps))

    change_plans(practice, patch, with_email)


@PRACTICE.at_a_port("right people: .* not given for it")
def an_adults_guarantor_is_told(practice, patch):
    change_files(practice, patch, "DOB", lambda cell: "")


@PRACTICE.at_a_port("confidential: .* not the patient's alone")
def a_confidential_visit_goes_to_a_guardian(practice, patch):
    change_plans(practice, patch, lambda plan: replace(plan, confidential=False))


@PRACTICE.in_the_evidence("confidential: .* shared a message")
def every_text_has_a_second_line(practice, patch):
    change_messages(practice, patch, lambda text: [f"{text.strip()}\n{text}"])


@PRACTICE.in_the_evidence("confidential: .* has no private address, and is listed as not-yet")
def nobody_is_listed_for_want_of_a_private_address(practice, patch):
    change_call_lists(practice, patch, reason="not-yet")


@PRACTICE.in_the_evidence("confidential: .* has an address that will do")
def everybody_is_listed_for_want_of_a_private_address(practice, patch):
    change_call_lists(practice, patch, reason="no-private-address")


@PRACTICE.in_the_evidence("birth date: ")
def the_table_keeps_birth_dates(practice, patch):
    store = practice.cloud.store
    records = [
        replace(each, adult_from=f"{practice.patients[each.reference].born}")
        for each in store.dump()
        if isinstance(each, Recipient)
    ]
    patch.setattr(store, "dump", lambda: records)


# Told or listed


@PRACTICE.in_the_evidence("told or listed: .* believes {'site'", often=("move_site",))
def no_text_names_the_new_site(practice, patch):
    reword(practice, patch, "site=.*?;", "")


@PRACTICE.in_the_evidence("told or listed: .* believes {'kind'", often=("change_kind",))
def no_text_names_the_new_kind(practice, patch):
    reword(practice, patch, "kind=.*?;", "")


@PRACTICE.in_the_evidence("told or listed: .* nothing has reached")
def no_message_arrives(practice, patch):
    change_messages(practice, patch, lambda text: [])


@PRACTICE.in_the_evidence("needless call: ")
def the_list_keeps_whoever_was_once_on_it(practice, patch):
    rounds, listed = [], {}
    for each in practice.desk.rounds:
        listed = listed | each.listed
        rounds.append(each._replace(listed=listed))
    patch.setattr(practice.desk, "rounds", rounds)


@PRACTICE.in_the_evidence("it said: .* Clinic")
def the_lookup_claims_a_site_that_no_text_named(practice, patch):
    reword(practice, patch, "site=.*?;", "")


@PRACTICE.in_the_evidence("same words: ")
def a_text_goes_again_as_its_own_correction(practice, patch):
    change_messages(practice, patch, lambda text: [text, text])


@PRACTICE.in_the_evidence("never stale: ")
def a_text_gives_the_wrong_time(practice, patch):
    reword(practice, patch, ":30", ":45")


@PRACTICE.in_the_evidence("zone: ")
def no_time_names_its_zone(practice, patch):
    reword(practice, patch, " [EM][SD]T;", ";")


@PRACTICE.at_a_port("confirmed: ", often=("confirm",))
def no_step_is_spared(practice, patch):
    def without_unless(plan):
        return replace(plan, steps=tuple(replace(step, unless=None) for step in plan.steps))

    change_plans(practice, patch, without_unless)


@PRACTICE.in_the_evidence("missing detail: the desk is not told")
def the_list_does_not_say_which_detail_is_missing(practice, patch):
    change_call_lists(practice, patch, why="It could not be read.")


@PRACTICE.at_a_port("missing detail: the desk is not told")
def the_guardians_columns_are_dropped(practice, patch):
    for column in ("Parent Phone", "Parent Email"):
        change_files(practice, patch, column, lambda cell: "")


@PRACTICE.in_the_evidence("missing detail: .* none of its other steps")
def a_missing_detail_stops_every_step(practice, patch):
    change_messages(practice, patch, lambda text: [])
