"""Every benchmark, in one run. The first run installs the peers under benchmarks/.peers."""

import os
import subprocess
import sys
from pathlib import Path

import peers

cassetter = peers.install("cassetter==0.17.0", with_dependencies=False)
environment = {**os.environ, "PYTHONPATH": str(cassetter)}
for name in ("calls", "startup", "cassettes", "scaling"):
    print(f"\n== {name}", flush=True)
    script = Path(__file__).with_name(f"{name}.py")
    subprocess.run([sys.executable, script], env=environment, check=True)
