"""The local cloud: MiniStack on loopback, with the real stack deployed to it."""

from duebell_tools.local.cloud import LocalCloud, emulator, local_cloud
from duebell_tools.local.environment import isolated
from duebell_tools.local.prerequisites import LocalCloudError
from duebell_tools.local.staff import staff_accounts

__all__ = ["LocalCloud", "LocalCloudError", "emulator", "isolated", "local_cloud", "staff_accounts"]
