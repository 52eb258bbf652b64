"""Fits the starter config to a clinic with several sites."""

_FIRST, _END = "[templates.appointment]", "[plans.default]"
_CLINIC = "Example Clinic"
EXAMPLE_PHONE = "202-555-0100"
_WHY = """\
# You have several sites, so each text about a visit names its site and gives its phone. Put your
# clinic's name into each site's `name` under [locations], as in "Maple Dental North".
"""


def naming_the_site(starter: str) -> str:
    """An answer to a reply is about no visit, so it keeps the clinic's name and number."""
    start, end = starter.index(_FIRST), starter.index(_END)
    texts = starter[start:end].replace(_CLINIC, "{{ location }}")
    texts = texts.replace(EXAMPLE_PHONE, "{{ location.phone }}")
    return starter[:start] + _WHY + texts + starter[end:]
