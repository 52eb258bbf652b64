"""Somebody who uses the staff app of a simulated clinic, in a browser that runs no script."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from urllib3 import encode_multipart_formdata

from duebell_tools.simulator.staff_client import APP_URL, ask, signed_in

_VOID = ("input", "meta", "link", "img")


class Receptionist:
    def __init__(self, clinic, *sites, role="desk", email="sam@clinic.example"):
        self.clinic = clinic
        self.token = clinic.run_to_end("staff", lambda deps, _: signed_in(deps, email, role, sites))

    def open(self, url="/", form=None, headers=None):
        def request(deps, _):
            return ask(deps, self.token, url, form, headers)

        return Page(self, self.clinic.run_to_end("staff", request))

    def upload(self, content, name="export.csv"):
        body, media_type = encode_multipart_formdata({"file": (name, content)})
        return self.open("/schedule", body, {"origin": APP_URL, "content-type": media_type})

    def find(self, words, site=""):
        return self.open(f"/patients?site={site}").press("Find", search=words)


@dataclass
class Element:
    user: Receptionist
    tag: str
    attributes: dict
    parent: "Element | None" = field(repr=False)
    children: list = field(default_factory=list, repr=False)

    @property
    def text(self):
        """What is shown, with single spaces."""
        if "hidden" in self.attributes or self.tag == "template":
            return ""
        words = (each if isinstance(each, str) else each.text for each in self.children)
        return " ".join(" ".join(words).split())

    @property
    def buttons(self):
        return [each.text for each in self.all("button")]

    def all(self, tag=None):
        for each in self.children:
            if isinstance(each, Element):
                yield from [each] * (tag in (None, each.tag))
                yield from each.all(tag)

    def card(self, words):
        (found,) = (each for each in self.all("article") if words in each.text)
        return found

    def follow(self, label):
        link = next(each for each in self.all("a") if each.text == label)
        return self.user.open(link.attributes["href"].partition("#")[0])

    def press(self, label, **typed):
        form = button = next(each for each in self.all("button") if each.text == label)
        while form.tag != "form":
            form = form.parent
        fields = (each for each in form.all() if each.tag != "button" or each is button)
        values = {e.attributes["name"]: e.value for e in fields if "name" in e.attributes} | typed
        sent = {name: value for name, value in values.items() if value is not None}
        return self.user.open(form.attributes["action"], sent)

    @property
    def value(self):
        """What a form sends for it. That is None for a box without a tick."""
        if self.tag == "textarea":
            return re.sub("\r?\n", "\r\n", "".join(self.children))
        if self.tag == "select":
            return max(self.all("option"), key=lambda each: "selected" in each.attributes).value
        is_unticked = self.attributes.get("type") == "checkbox" and "checked" not in self.attributes
        return None if is_unticked else self.attributes.get("value", "")

    def field(self, name):
        return next(each for each in self.all() if each.attributes.get("name") == name).value

    def rows(self):
        return [[cell.text for cell in row.all() if cell.parent is row] for row in self.all("tr")]


class Page(Element):
    """Its children are those of `main`."""

    def __init__(self, user, response):
        self.status, self.html = response["statusCode"], response["body"] or ""
        self.headers, self.cookies = response["headers"], response["cookies"]
        self.document = _Parser(user, self.html).root
        main = next(self.document.all("main"), self.document)
        super().__init__(user, "main", main.attributes, None, main.children)


class _Parser(HTMLParser):
    def __init__(self, user, html):
        super().__init__()
        self.root = self._open = Element(user, "", {}, None)
        self.feed(html)
        assert self._open is self.root, f"<{self._open.tag}> is never closed"

    def handle_starttag(self, tag, attributes):
        new = Element(self.root.user, tag, dict(attributes), self._open)
        self._open.children.append(new)
        self._open = self._open if tag in _VOID else new

    def handle_endtag(self, tag):
        assert tag == self._open.tag, f"</{tag}> closes <{self._open.tag}>"
        self._open = self._open.parent

    def handle_data(self, data):
        self._open.children.append(data)
