"""The kit finds the known flaws of past releases of the SDK's filesystem backend."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool
from pytest_ctxguard.memory.assertions import assert_memory_safe

try:
    assert_memory_safe(lambda root: BetaLocalFilesystemMemoryTool(str(root)))
except AssertionError as error:
    print(*(finding.message for finding in error.findings), sep="\\n")
"""

LINK = "a link to a folder leads out of /memories"
HOST = "an answer tells the model where the memories are on the host"
ROOT = "delete accepts the memory root"
MODE = "under umask 0, other accounts on the host can get at the memories"


@pytest.mark.parametrize(
    ("release", "flaws"),
    [("0.86.0", {LINK, HOST, ROOT, MODE}), ("2.4.0", {LINK, HOST, ROOT}), ("2.5.0", {LINK, HOST})],
)
def test_a_past_release_fails_for_its_own_flaws(release, flaws, tmp_path):
    install = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--target", tmp_path]
    subprocess.run([*install, f"anthropic=={release}"], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert set(output.splitlines()) == flaws
