import os
from contextlib import ExitStack

import pytest
from transport_kit import Answerer, Watcher

from pytest_ctxguard.transport.intercept import Interception


@pytest.fixture(autouse=True)
def _no_credentials(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "AWS_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture(params=["httpx", "httpx2"])
def http(request):
    return pytest.importorskip(request.param)


@pytest.fixture
def intercept():
    with ExitStack() as stack:

        def start(handler, *, offline=True):
            interception = Interception(handler, offline=offline)
            interception.start()
            stack.callback(interception.stop)
            return interception

        yield start


@pytest.fixture
def api(intercept):
    return intercept(Answerer()).handler


@pytest.fixture
def watcher(intercept):
    return intercept(Watcher(), offline=False).handler
