"""Brings the local cloud up, and takes it down again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from duebell.config_file import load_config
from duebell_tools.local import cdk, ministack
from duebell_tools.local.prerequisites import find_node, require_modules
from duebell_tools.local.workspace import workspace

_STEP_LIMIT_S = 240


@dataclass(frozen=True)
class LocalCloud:
    env: dict[str, str]  # the AWS variables for its clients
    pid: int  # the emulator's; Lambda workers are its children
    log: Path


@contextmanager
def emulator() -> Iterator[LocalCloud]:
    """MiniStack alone, with nothing deployed."""
    require_modules("ministack")
    with workspace() as space:
        aws = ministack.start(space, "us-east-1")
        aws.wait_until_ready()
        yield LocalCloud(aws.env, aws.job.process.pid, aws.job.log)


@contextmanager
def local_cloud(config_path: Path, progress: Callable[[str], None]) -> Iterator[LocalCloud]:
    """MiniStack with the stack deployed. Raises ConfigError or LocalCloudError."""
    config = load_config(config_path)
    require_modules("ministack", "aws_cdk")
    node = find_node()
    with workspace() as space:
        progress("Starting the emulator")
        aws = ministack.start(space, config.region)
        preparations = [cdk.synthesize(space, config_path), cdk.install(space)]
        aws.wait_until_ready()
        aws.create_bucket(cdk.ASSET_BUCKET)

        progress(f"Synthesizing {config.stack_name}")
        for job in preparations:
            job.finish(timeout_s=_STEP_LIMIT_S)

        progress(f"Deploying {config.stack_name}")
        cdk.deploy(space, node, aws.env).finish(timeout_s=_STEP_LIMIT_S)
        yield LocalCloud(aws.env, aws.job.process.pid, aws.job.log)
