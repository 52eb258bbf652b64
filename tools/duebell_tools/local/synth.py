"""Synthesizes the real stack for the emulator: its arguments are those of `main`.

A process of its own, so that CDK's Node runtime ends with it.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from aws_cdk import App, CliCredentialsStackSynthesizer

from duebell.config_file import load_config
from duebell_stacks import bundle
from duebell_stacks.stack import DuebellStack
from duebell_tools.local import twilio
from duebell_tools.local.allowances import make_allowances


def main(config_file: str, bucket: str, outdir: str, forwarder_url: str, twilio_url: str) -> None:
    """`twilio_url` is empty unless the stand-in is needed."""
    config = load_config(Path(config_file))
    if twilio_url:
        config = twilio.redirected(config, twilio_url)
    with TemporaryDirectory() as name:
        # No dependencies: functions run under this interpreter, which has them, and the emulator
        # unzips the bundle again for every cold start.
        folder = Path(name)
        bundle.add_code(folder, config)
        bundle.add_bytecode(folder, sys.executable)
        app = App(outdir=outdir)
        # This synthesizer assumes no roles, so one bucket is all the bootstrap that it needs.
        synthesizer = CliCredentialsStackSynthesizer(file_assets_bucket_name=bucket)
        stack = DuebellStack(app, config, bundle=folder, synthesizer=synthesizer)
        make_allowances(stack, forwarder_url=forwarder_url, twilio_stands_in=bool(twilio_url))
        app.synth()


if __name__ == "__main__":
    main(*sys.argv[1:])
