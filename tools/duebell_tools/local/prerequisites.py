"""Says what is missing before anything starts."""

import shutil
import subprocess
from importlib.util import find_spec


class LocalCloudError(Exception):
    """The local cloud could not start. Its text is ready to show."""


_OLDEST_NODE = 20


def require_modules(*names: str) -> None:
    if missing := [name for name in names if find_spec(name) is None]:
        raise LocalCloudError(
            f"the local cloud needs {' and '.join(missing)}: in duebell's folder, run "
            '`make install` or `pip install ".[cdk,local]"`'
        )


def find_node() -> str:
    """The binary itself: a version manager's shim may not work in another home folder."""
    needed = f"the local cloud needs Node.js {_OLDEST_NODE} or later, with npm"
    if missing := [name for name in ("node", "npm") if not shutil.which(name)]:
        raise LocalCloudError(f"{needed}; PATH has no {' or '.join(missing)}")
    command = ["node", "--print", "process.versions.node + ' ' + process.execPath"]
    done = subprocess.run(command, text=True, capture_output=True)
    if done.returncode:
        raise LocalCloudError(f"{needed}; node does not run: {done.stderr.strip()}")
    version, _, path = done.stdout.strip().partition(" ")
    if int(version.partition(".")[0]) < _OLDEST_NODE:
        raise LocalCloudError(f"{needed}; this is {version}")
    return path
