"""Brings the local cloud up, and takes it down again."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from duebell.config_file.loading import load_config
from duebell_tools.local import cdk, ministack, twilio
from duebell_tools.local.console import console
from duebell_tools.local.forwarder import Forwarder
from duebell_tools.local.loopback import serving
from duebell_tools.local.prerequisites import find_node, require_modules
from duebell_tools.local.staff import create_accounts
from duebell_tools.local.workspace import workspace

_STEP_LIMIT_S = 240


@dataclass(frozen=True)
class LocalCloud:
    env: dict[str, str]  # for its clients: the AWS variables, and the stack's URLs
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
    forwarder, staff_forwarder = Forwarder(), Forwarder()
    with ExitStack() as stack:
        # These listen first, because the stack is synthesized with their addresses.
        url = stack.enter_context(serving(forwarder))
        staff_url = stack.enter_context(serving(staff_forwarder))  # The app needs its own origin.
        stand_in = twilio.StandIn(config, f"{url}/hooks")
        twilio_url = stack.enter_context(serving(stand_in))  # a later deploy may need it
        if twilio.stands_in_for(config):
            progress("Standing in for Twilio: no text or call will leave this machine")

        progress("Starting the emulator")
        space = stack.enter_context(workspace())
        aws = ministack.start(space, config.region)
        urls = cdk.Urls(aws.env["AWS_ENDPOINT_URL"], url, twilio_url, staff_url)
        app = cdk.write_app(space, config_path, urls)
        preparations = [cdk.synthesize(space, app), cdk.install(space)]
        aws.wait_until_ready()
        aws.create_bucket(cdk.ASSET_BUCKET)

        progress(f"Synthesizing {config.stack_name}")
        for job in preparations:
            job.finish(timeout_s=_STEP_LIMIT_S)

        progress(f"Deploying {config.stack_name}")
        cdk.deploy(space, node, aws.env).finish(timeout_s=_STEP_LIMIT_S)
        outputs = cdk.outputs(space, config.stack_name)
        forwarder.add(outputs["ApiUrl"], signed_for=config.region)
        env = aws.env | {"DUEBELL_API_URL": url, "DUEBELL_DROP_BUCKET": outputs["DropBucket"]}
        staff_forwarder.add(outputs["StaffUrl"])
        env["DUEBELL_STAFF_URL"] = staff_url
        if pool_id := outputs.get("StaffUserPool"):
            create_accounts(config, urls.emulator, pool_id)
        page = console(config, urls.emulator, stand_in)
        env["DUEBELL_CONSOLE_URL"] = stack.enter_context(page)
        env |= cdk.variables(app)
        if hooks := outputs.get("HooksUrl"):
            forwarder.add(hooks)
            env["DUEBELL_HOOKS_URL"] = f"{url}/hooks"
        yield LocalCloud(env, aws.job.process.pid, aws.job.log)
