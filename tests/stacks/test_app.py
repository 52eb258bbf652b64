"""The app as `cdk synth` runs it: no credentials, no Docker."""

import json
import subprocess
import sys
from pathlib import Path

from duebell_tools.local import isolated

ROOT = Path(__file__).parents[2]
ELF_AARCH64 = b"\xb7\x00"


def synth(outdir, **context):
    env = isolated({"CDK_OUTDIR": str(outdir), "CDK_CONTEXT_JSON": json.dumps(context)})
    command = [sys.executable, "app.py"]
    return subprocess.run(command, cwd=ROOT, env=env, text=True, capture_output=True)


def test_the_shipped_config_gives_one_bundle_for_lambda(tmp_path):
    done = synth(tmp_path)
    assert done.returncode == 0, done.stderr
    [asset] = tmp_path.glob("asset.*")
    native = list(asset.rglob("*.so"))
    assert native
    for path in native:
        assert path.name.endswith((".cpython-313-aarch64-linux-gnu.so", ".abi3.so"))
        assert path.read_bytes()[18:20] == ELF_AARCH64  # an abi3 file's name does not say


def test_a_bad_config_is_named_without_a_traceback(tmp_path):
    config = tmp_path / "other.toml"
    config.write_text('name = "x"\nregion = "mars"\n[channels.sms]\nprovider = "sandbox"\n')
    done = synth(tmp_path / "cdk.out", config=str(config))
    assert done.returncode == 1
    assert f"{config}: region: must be an AWS region" in done.stderr
    assert "Traceback" not in done.stderr
