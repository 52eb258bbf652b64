"""Phones, emails and push tokens, as people write them, in the one form that duebell keeps."""

import re

import idna
import phonenumbers
from phonenumbers import PhoneNumberFormat, ValidationResult

_EMAIL = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*", re.ASCII)
_DOMAIN = re.compile(r"([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]+")


def phone(text: str, country: str) -> str:
    """E.164."""
    if re.fullmatch(r"\d[.,]\d*E\+?\d+", text, re.IGNORECASE):
        raise ValueError("was rounded by a spreadsheet; format the column as text and export again")
    text = re.sub(r"^(?:tel:|')|(?<=\d{7})\.0$", "", text)
    if re.search(r"[^\W\d]", text):
        raise ValueError("must be one phone number, with no letters or extension")
    try:
        number = phonenumbers.parse(text, country)
        whole = phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE
    except phonenumbers.NumberParseException:
        whole = False
    if not whole or number.extension or re.search(r"[,;]|\d{7} */", text):
        raise ValueError(f"must be one whole phone number; without a +, one in {country}")
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def email(text: str) -> str:
    """In ASCII, as SES requires."""
    name, _, domain = text.removeprefix("mailto:").rpartition("@")
    try:
        domain = idna.encode(domain, uts46=True).decode()
    except idna.IDNAError:
        domain = ""
    if not (_EMAIL.fullmatch(name) and _DOMAIN.fullmatch(domain) and len(name) <= 64):
        raise ValueError("must be one email address, such as name@example.com")
    return f"{name}@{domain}"


def push_token(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,512}", text):
        raise ValueError("must be up to 512 characters, with no spaces")
    return text
