"""Stands in for the CloudWatch console: the deployed dashboard, on a loopback page."""

from collections.abc import Iterator
from contextlib import contextmanager

from duebell.config.model import Config
from duebell_tools.local.console.emulated import Emulated
from duebell_tools.local.console.site import Site
from duebell_tools.local.loopback import serving
from duebell_tools.local.twilio import StandIn


@contextmanager
def console(config: Config, endpoint_url: str, stand_in: StandIn) -> Iterator[str]:
    """Gives the page's URL, which holds the secret that lets a browser in."""
    site = Site(config, Emulated(endpoint_url, config.region), stand_in)
    with serving(site) as url:
        yield url + site.root
