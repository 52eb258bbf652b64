"""AWS clients that lead to the emulator, for the process that runs the local cloud."""

import os
from functools import cache
from typing import Any

from botocore.config import Config as BotoConfig
from botocore.session import Session

from duebell_tools.local.environment import KEY

# This process has the user's own environment, whose profile, files and proxy must play no part.
_NO_PROFILE = {
    "defaults_mode": (None, None, "legacy", None),
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}
_DIRECT = BotoConfig(
    proxies={},
    use_dualstack_endpoint=False,
    use_fips_endpoint=False,
    retries={"total_max_attempts": 1},
)


def client_of(service: str, endpoint_url: str, region: str) -> Any:
    return _session().create_client(
        service, region_name=region, endpoint_url=endpoint_url, config=_DIRECT
    )


@cache
def _session() -> Session:
    session = Session(_NO_PROFILE)
    session.set_credentials(KEY, KEY)
    return session
