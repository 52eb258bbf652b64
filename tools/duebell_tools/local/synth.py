"""The CDK app for the emulator: its arguments are the config file, and then the `Urls`.

A process of its own, so that CDK's Node runtime ends with it.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from aws_cdk import App, CliCredentialsStackSynthesizer

from duebell.config_file.loading import ConfigError, load_config
from duebell_stacks import bundle
from duebell_stacks.stack import DuebellStack
from duebell_tools.local import twilio
from duebell_tools.local.cdk import ASSEMBLY, ASSET_BUCKET, Urls
from duebell_tools.local.emulator_overrides import apply_emulator_overrides
from duebell_tools.local.staff import with_local_sign_in


def main(config_file: str, urls: Urls) -> None:
    app = App(outdir=os.environ.get("CDK_OUTDIR", ASSEMBLY))
    try:
        written = load_config(Path(app.node.try_get_context("config") or config_file))
    except ConfigError as error:
        sys.exit(str(error))
    config = with_local_sign_in(written)
    stands_in = twilio.stands_in_for(config)
    with TemporaryDirectory() as name:
        # No dependencies: functions run under this interpreter, which has them, and the emulator
        # unzips the bundle again for every cold start.
        folder = Path(name)
        bundle.add_code(folder, twilio.redirected(config, urls.twilio))
        bundle.add_bytecode(folder, sys.executable)
        # This synthesizer assumes no roles, so one bucket is all the bootstrap that it needs.
        synthesizer = CliCredentialsStackSynthesizer(file_assets_bucket_name=ASSET_BUCKET)
        stack = DuebellStack(app, config, bundle=folder, synthesizer=synthesizer)
        secrets = sorted({each.secret or "" for each in stands_in})
        apply_emulator_overrides(stack, urls, written=written, stand_in_secrets=secrets)
        app.synth()


if __name__ == "__main__":
    main(sys.argv[1], Urls(*sys.argv[2:]))
