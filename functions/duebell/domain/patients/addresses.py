"""Addresses, in the one form that duebell keeps."""

import re
from contextlib import suppress

from duebell.domain.channels import MAILBOX, TRAITS

_EMAIL = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*", re.ASCII)
ROUNDED = "was rounded by a spreadsheet; format the column as text and export again"

# Whose phone it is. Any other remark, such as "old", may mean that it must not be used.
_WHOSE = (
    "cell|mobile|home|c|m|h|self|mom|mum|mother|dad|father|parent|guardian|wife|husband|spouse"
    "|partner|son|daughter|sister|brother|grandma|grandpa|caregiver|carer|madre|padre"
)
_LABEL = re.compile(
    rf"(?i)^\(?(?:{_WHOSE})\)?[:\s]+|\s*[-(\s]\s*(?:{_WHOSE})(?:'s)?(?: cell| phone)?\)?$"
)
# Nothing that an extension is dialled for can be texted, so it may be labelled as work too.
_EXTENSION = re.compile(
    r"(?i)(?:(?:work|office|w)[:\s]+)?(?P<number>.*\d)[\s,;(-]*"
    r"(?:x?\s*ext(?:n|ension|ensi[oó]n)?|x|#|,)[\s.:=#]*(?P<extension>[0-9]{1,6})\)?"
    r"(?:[\s(-]+(?:work|office|w)\)?)?"
)
# What staff type to get past a required field. Somebody owns these mailboxes.
_PLACEHOLDER = re.compile(r"(?i)no|none|na|n/a|no[._-]?e?mail|unknown|declined|refused")
_DOMAIN = re.compile(r"([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]+")


def phone(text: str, country: str) -> str:
    """E.164."""
    import phonenumbers  # slow to load, and a sender never needs it
    from phonenumbers import PhoneNumberFormat, ValidationResult

    if re.fullmatch(r"\d[.,]\d*E\+?\d+", text, re.IGNORECASE):
        raise ValueError(ROUNDED)
    text = _LABEL.sub("", re.sub(r"^(?:tel:|')|(?<=\d{7})\.0$", "", text))
    if re.search(r"[^\W\d]", text):
        raise ValueError("must be one phone number, with no letters or extension")
    try:
        number = phonenumbers.parse(text, country)
        whole = phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE
    except phonenumbers.NumberParseException:
        whole = False
    if not whole or number.extension or re.search(r"[,;]|\d{7} */", text):
        raise ValueError(f"must be one whole phone number; without a +, one in {country}")
    # Any ten digits are a possible number in North America, so there it has to be an assigned one.
    unassigned = number.country_code == 1 and not phonenumbers.is_valid_number(number)
    if unassigned or len(set(str(number.national_number))) == 1:
        raise ValueError("is not a number that anybody has")
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def phone_with_extension(text: str, country: str) -> str:
    """As in a `tel:` link: "+12025550143;ext=12"."""
    if not (found := _EXTENSION.fullmatch(_LABEL.sub("", text))):
        raise ValueError("has no extension")
    return f"{phone(found['number'], country)};ext={found['extension']}"


def phones_in(text: str, country: str) -> list[str]:
    """Every number in a text such as "Mom 202-555-0143, Dad 202-555-0144"."""
    import phonenumbers

    with suppress(ValueError):
        return [phone(text, country)]
    found = phonenumbers.PhoneNumberMatcher(re.sub(r"[,;/]", " or ", text), country)
    e164 = phonenumbers.PhoneNumberFormat.E164
    return [phonenumbers.format_number(each.number, e164) for each in found]


def emails_in(text: str) -> list[str]:
    found = []
    for word in re.split(r"[\s,;<>()]+", text):
        with suppress(ValueError):
            found.append(email(word))
    return found


def email(text: str) -> str:
    """In ASCII, as SES requires."""
    import idna

    name, _, domain = text.removeprefix("mailto:").rpartition("@")
    try:
        domain = idna.encode(domain, uts46=True).decode()
    except idna.IDNAError:
        domain = ""
    if not (_EMAIL.fullmatch(name) and _DOMAIN.fullmatch(domain) and len(name) <= 64):
        raise ValueError("must be one email address, such as name@example.com")
    if _PLACEHOLDER.fullmatch(name):
        raise ValueError("is a placeholder, not somebody's address")
    return f"{name}@{domain}"


def mailbox(text: str) -> tuple[str, str]:
    """The name and the address of a sender, written as `address` or `Name <address>`."""
    name, _, address = text.strip().removesuffix(">").rpartition("<")
    if not (address.isascii() and name.isprintable()):
        raise ValueError("must be on one line, with the address in ASCII or Punycode")
    email(address)
    return name.strip(' "'), address  # as written: SES tells identities apart by their case


def push_token(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,512}", text):
        raise ValueError("must be up to 512 characters, with no spaces")
    return text


def masked(channel: str, address: str) -> str:
    """Enough for a patient to recognise it."""
    kind = TRAITS[channel].address
    if kind is MAILBOX:
        name, _, domain = address.partition("@")
        return f"{name[0]}•••@{domain[0]}•••"
    return f"the {kind.noun}" if kind.is_token else f"•••{address[-4:]}"
