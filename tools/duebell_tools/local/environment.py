"""Environment variables that lead to the emulator, and never to a real account."""

import os
from collections.abc import Mapping
from pathlib import Path

HOST = "127.0.0.1"
KEY = "test"  # MiniStack's administrator

_PROFILE = "duebell-local"
_SERVICES = ("CLOUDFORMATION", "DYNAMODB", "LAMBDA", "S3", "SECRETS_MANAGER", "SQS", "STS")


def isolated(env: Mapping[str, str]) -> dict[str, str]:
    """This process's environment without what could lead to AWS or a proxy, plus `env`."""
    kept = {name: value for name, value in os.environ.items() if not _leads_away(name.upper())}
    return {**kept, **env}


def _leads_away(name: str) -> bool:
    return name.startswith(("AWS_", "AMAZON_", "BOTO_", "CDK_")) or name.endswith("_PROXY")


def write_profile(folder: Path) -> dict[str, str]:
    """Variables that stand a profile of ours in for the user's, and for all of ~/.aws."""
    config, credentials = folder / "aws-config", folder / "aws-credentials"
    config.write_text(f"[profile {_PROFILE}]\n")
    credentials.write_text(
        f"[{_PROFILE}]\naws_access_key_id = {KEY}\naws_secret_access_key = {KEY}\n"
    )
    return {
        "AWS_PROFILE": _PROFILE,
        "AWS_DEFAULT_PROFILE": _PROFILE,
        "AWS_CONFIG_FILE": str(config),
        "AWS_SHARED_CREDENTIALS_FILE": str(credentials),
    }


def client_variables(port: int, region: str) -> dict[str, str]:
    """Laid over a shell, these cannot unset anything, so they overrule it by name."""
    # An endpoint for one service beats the general one.
    endpoints = ["AWS_ENDPOINT_URL", *(f"AWS_ENDPOINT_URL_{service}" for service in _SERVICES)]
    endpoints += [name for name in os.environ if name.startswith("AWS_ENDPOINT_URL_")]
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    hosts = dict.fromkeys([HOST, "localhost", *direct.replace(",", " ").split()])
    return {
        **dict.fromkeys(endpoints, f"http://{HOST}:{port}"),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "*" if "*" in hosts else ",".join(hosts)),
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_SECURITY_TOKEN": "",
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
        "AWS_USE_DUALSTACK_ENDPOINT": "false",
        "AWS_USE_FIPS_ENDPOINT": "false",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
