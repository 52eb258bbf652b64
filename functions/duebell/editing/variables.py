"""Says which variables a manager may use in a text."""

from duebell.config.edits import SITE_FIELDS
from duebell.config.model import CLOSED, Config
from duebell.content.templates import SAMPLE_LINKS, needs_of, template_variables
from duebell.content.variables import TIMES
from duebell.domain.channels import TRAITS
from duebell.domain.replies.reply import THANKS_VARIABLES
from duebell.formats.records.models import stored_names
from duebell.formats.visits import stores_type


def is_about_visits(config: Config, template: str) -> bool:
    return template in config.plan_templates or template.startswith(CLOSED)


def usable_variables(config: Config, template: str, channel: str) -> set[str]:
    """They are those that an import keeps. A site's details are named like `location.phone`."""
    if answers := {kind for kind, name in config.replies.answers.items() if name == template}:
        return set(THANKS_VARIABLES) if answers == {"confirm"} else set()
    by_language = config.deployed.templates[template].values()
    own = {name for texts in by_language if channel in texts for name in needs_of(texts[channel])}
    own |= SAMPLE_LINKS.keys() if TRAITS[channel].has_links else set()
    if not is_about_visits(config, template):  # Its callers send only the data that it used.
        return own
    details = set(SITE_FIELDS).union(*(x.details for x in config.locations.values()))
    of_site = {"location", *(f"location.{name}" for name in details)} if config.locations else ()
    of_visit = {*TIMES, "visits", "clinician", *["type"] * stores_type(config)}
    kept = template_variables(config) - SAMPLE_LINKS.keys()
    secret = {"type"} if config.may_be_confidential(template) else set()
    return own | ({*of_site, *of_visit, *kept, *stored_names(config)} - secret)
