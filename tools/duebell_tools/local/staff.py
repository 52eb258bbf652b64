"""Signing in to the staff app on the local cloud, and accounts to try it with."""

from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from duebell.config.model import Config
from duebell.config_file.checks import LOOPBACK
from duebell.domain.staff import StaffRole
from duebell.operations.staff import AddStaff
from duebell_tools.local.clients import client_of
from duebell_tools.local.console.emulated import Emulated
from duebell_tools.local.prerequisites import LocalCloudError

PASSWORD = "Local-cloud-1"


class Account(NamedTuple):
    email: str
    role: StaffRole
    sites: tuple[str, ...]  # Empty means every site.
    password: str = PASSWORD


def with_local_sign_in(config: Config) -> Config:
    """The emulator's pool takes the place of any provider that is not on this machine."""
    if LOOPBACK.fullmatch(urlsplit(config.staff.issuer or "").hostname or ""):
        return config
    return replace(config, staff=replace(config.staff, issuer=None, secret=None))


def staff_accounts(config: Config) -> list[Account]:
    """A manager, and then a receptionist. A provider of the user's own has its own accounts."""
    if with_local_sign_in(config).staff.issuer:
        return []
    return [
        Account("manager@example.com", "manager", ()),
        Account("desk@example.com", "desk", tuple(config.locations)[:1]),
    ]


def create_accounts(config: Config, endpoint_url: str, pool_id: str) -> None:
    """Each is invited as on AWS, and then gets its password, since nobody reads the email."""
    aws = Emulated(endpoint_url, config.region)
    cognito = client_of("cognito-idp", endpoint_url, config.region)
    for account in staff_accounts(config):
        add = AddStaff(email=account.email, role=account.role, locations=account.sites)
        event = {"operation": add.NAME, "by": "duebell local"} | add.fields()
        result = aws.invoke(config.function_name(add.ROLE), event)
        if not (isinstance(result, dict) and "member" in result):
            raise LocalCloudError(f"could not add the staff's accounts: {result}")
        cognito.admin_set_user_password(
            UserPoolId=pool_id, Username=account.email, Password=account.password, Permanent=True
        )
