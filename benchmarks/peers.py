"""Installs the peers, each on its own, and runs those that are servers on loopback."""

import json
import shutil
import socket
import subprocess
import sys
import time
import venv
from contextlib import ExitStack, contextmanager
from pathlib import Path

HOME = Path(__file__).with_name(".peers")
LOOPBACK = "127.0.0.1"


def install(requirement, *, with_dependencies=True):
    """The folder of a venv that holds a package, or of the bare package."""
    folder = HOME / requirement.partition("=")[0]
    if not (folder / "installed").exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder]
        if with_dependencies:
            venv.create(folder, with_pip=True)
            pip = [folder / "bin" / "pip", "install", "-q"]
        subprocess.run([*pip, requirement], check=True)
        (folder / "installed").touch()
    return folder


def _commands():
    fakellm = install("fakellm==0.3.5")
    (fakellm / "rules.yaml").write_text("rules: [{name: any, when: {}, respond: {content: ok}}]")
    yield "fakellm", [fakellm / "bin/fakellm", "serve", "--config", fakellm / "rules.yaml"]
    yield "llmock", [install("llmock==0.2.2") / "bin/llmock", "serve", "--log-level", "warning"]
    if shutil.which("npm") is None:
        print("npm is not installed, so aimock is left out")
        return
    aimock = HOME / "aimock"
    program = aimock / "node_modules/.bin/llmock"
    if not program.exists():
        command = ["npm", "install", "--silent", "--prefix", aimock, "@copilotkit/aimock@1.44.0"]
        subprocess.run(command, check=True)
    fixtures = aimock / "fixtures.json"
    fixtures.write_text(json.dumps({"fixtures": [{"match": {}, "response": {"content": "ok"}}]}))
    yield "aimock", [program, "--fixtures", fixtures, "--log-level", "warn"]


@contextmanager
def _server(command):
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*command, "--host", LOOPBACK, "--port", str(port)], **quiet)
    try:
        for _ in range(300):
            with socket.socket() as knock:
                if knock.connect_ex((LOOPBACK, port)) == 0:
                    break
            time.sleep(0.1)
        else:
            raise RuntimeError(f"{command[0]} did not start")
        yield f"http://{LOOPBACK}:{port}"
    finally:
        process.terminate()
        process.wait()


@contextmanager
def servers():
    """The base URL of each fake, by name."""
    with ExitStack() as stack:
        urls = {name: stack.enter_context(_server(command)) for name, command in _commands()}
        yield urls | {"llmock": f"{urls['llmock']}/anthropic"}
