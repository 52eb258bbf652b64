"""Checks `[import]`, which says how an export is read."""

from collections.abc import Iterator

from duebell.config.model import (
    Config,
    plain,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.values import check_distinct, fault_in
from duebell.content.templates import template_variables
from duebell.domain.reminders.plans import parse_duration
from duebell.formats.records.models import (
    ADDRESS_FIELDS,
    COLUMNS,
    FLAG_FIELDS,
)
from duebell.formats.tables.names import is_a_guardians
from duebell.formats.text import check_encoding


def check_import(config: Config) -> Iterator[FieldError]:
    given = config.import_
    yield from fault_in("import.encoding", check_encoding, given.encoding)
    for name in sorted(given.columns.keys() - COLUMNS - template_variables(config)):
        yield FieldError(
            f"import.columns.{name}", "is neither a column of ours nor used by a template"
        )
    for name in given.columns:
        headers = given.headers_of(name)
        if not headers or (len(headers) > 1 and name not in (*ADDRESS_FIELDS, *FLAG_FIELDS)):
            yield FieldError(
                f"import.columns.{name}",
                "must be one header; only addresses, and columns that stop reminders, take more",
            )
        if {*map(plain, headers)} & {*map(plain, given.ignore)}:
            yield FieldError(f"import.columns.{name}", "is under import.ignore as well")
    if "appointment" not in given.key and len(set(given.key)) < 2:
        yield FieldError("import.key", "must have appointment, or both recipient and start")
    for name, types in given.plans.items():
        if types and name not in config.plans:
            yield FieldError(f"import.plans.{name}", f"there is no [plans.{name}]")
    if given.plans and "default" not in given.plans:
        yield FieldError(
            "import.plans",
            'needs default = ["*"], which gives every other visit type the default plan; or list'
            " those types there, and a type in no list is rejected",
        )
    yield from _check_own_addresses(config)
    yield from check_distinct("import.plans", given.plans)
    yield from check_distinct("import.statuses", {str(k): v for k, v in given.statuses.items()})
    yield from fault_in("import.export_age", parse_duration, given.export_age)
    if given.expect_every:
        yield from fault_in("import.expect_every", parse_duration, given.expect_every)


def _check_own_addresses(config: Config) -> Iterator[FieldError]:
    """A confidential visit needs the patient's own, and an HL7 list hides whose it gave."""
    for name in ("phone", "email"):
        headers = config.import_.headers_of(name) if config.confidential_plans else ()
        paths = config.hl7.fields.get(name, ())
        paths = (paths,) if isinstance(paths, str) else paths
        paths = paths if config.confidential_plans or len(paths) > 1 else ()
        for table, others in (
            ("import.columns", filter(is_a_guardians, headers)),
            ("hl7.fields", (path for path in paths if path.startswith(("GT1", "NK1")))),
        ):
            for each in others:
                yield FieldError(
                    f"{table}.{name}",
                    f'has "{each}", which seems to be a guardian\'s, and could be sent visits that'
                    f' are not for them; take it out, and write guardian_{name} = "{each}"',
                )
