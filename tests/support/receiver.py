"""The clinic's side of posted events, read with libraries that share no code with duebell."""

from base64 import b64encode

from hl7apy.parser import parse_message
from standardwebhooks import Webhook

from tests.support.hl7 import message
from tests.support.server import Answer

SECRET = f"whsec_{b64encode(bytes(range(32))).decode()}"


def events_toml(url, format):
    return f'\n[events]\nurl = "{url}"\nsecret = "duebell/events"\nformat = "{format}"\n'


def verified(request, secret=SECRET):
    return Webhook(secret).verify(request.body, dict(request.headers))


def parsed(request):
    return parse_message(request.body.decode(), find_groups=False)


def ack(request, code="AA"):
    text = message("ACK", f"MSA|{code}|{parsed(request).msh.msh_10.value}|Jo Doe")
    return Answer(body=text.encode())
