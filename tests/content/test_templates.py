import pytest

from duebell.content.sms import segments
from duebell.content.templates import TemplateError, render
from duebell.domain.patients import addresses
from duebell.domain.providers.provider import Content


def test_data_stays_text():
    template = Content("{{ a }}", subject="Hi {{ a }}", html="<p>{{ a }}</p>")
    content = render(template, "email", {"a": "<b>{{ 7 * 7 }}\r\nBcc: x"})
    assert content.text == "<b>{{ 7 * 7 }}\r\nBcc: x"
    assert content.subject == "Hi <b>{{ 7 * 7 }} Bcc: x"
    assert content.html.startswith("<p>&lt;b&gt;{{ 7 * 7 }}")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ b }} {{ c }}", "needs b, c"),
        ("{{ a.__class__.__mro__ }}", "SecurityError"),
        ("{{ a + 1 }}", "TypeError"),
        ("{{ a * 500 }}", "segments"),
        ("{% if not a %}x{% endif %}", "empty"),
    ],
)
def test_a_fault_is_named_and_quotes_no_data(source, cause):
    with pytest.raises(TemplateError, match=cause) as fault:
        render(Content(source), "sms", {"a": "private"})
    assert "private" not in str(fault.value)


def test_a_variable_with_a_default_may_be_missing():
    assert render(Content("{{ room | default('the desk') }}"), "sms", {}).text == "the desk"


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("a" * 160, 1),
        ("a" * 161, 2),
        ("a" * 307, 3),
        ("€" * 80, 1),
        ("€" * 153, 3),
        ("é" * 160, 1),
        ("á" * 70, 1),
        ("a" * 70 + "\u2019", 2),
        ("😀" * 36, 2),
    ],
)
def test_segments(text, count):
    assert segments(text) == count


@pytest.mark.parametrize(
    "text", ["(202) 555-0143", "1-202-555-0143", "2025550143.0", "+1 202 555 0143", "'+12025550143"]
)
def test_a_phone_in_any_usual_form(text):
    assert addresses.phone(text, "US") == "+12025550143"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2.02556E+09", "rounded by a spreadsheet"),
        ("555-0143", "whole"),
        ("202-555-0143 x12", "extension"),
        ("202-555-0143 / 202-555-0177", "one whole"),
        ("n/a", "letters"),
    ],
)
def test_a_phone_that_could_be_somebody_elses_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        addresses.phone(text, "US")


def test_an_email_is_one_address_in_ascii():
    assert addresses.email("Jo+x@Bücher.example") == "Jo+x@xn--bcher-kva.example"
    for text in ("jo", "jo@example", "a@example.com, b@example.com", "jo\n@example.com"):
        with pytest.raises(ValueError, match="one email"):
            addresses.email(text)


def test_a_letter_and_its_separate_accent_become_one_character():
    assert render(Content("Hi {{ name }}"), "sms", {"name": "Jose\u0301"}).text == "Hi Jos\u00e9"
