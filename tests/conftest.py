import pytest
from support import HAS_NEW_SDK, Chat


def pytest_configure(config):
    config.addinivalue_line("markers", "new_sdk: needs parameters or helpers of anthropic 2")


def pytest_collection_modifyitems(items):
    for item in items:
        if not HAS_NEW_SDK and item.get_closest_marker("new_sdk"):
            item.add_marker(pytest.mark.skip(reason="needs anthropic 2"))


@pytest.fixture
def chat(ctxguard):
    """Starts a sound conversation with the test's fake."""
    return lambda **params: Chat(ctxguard.client, **params)
