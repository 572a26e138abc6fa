import pytest

from fisherlens.client import Client
from tests.harness import WINE


@pytest.fixture(scope="session")
def client(service):
    with Client(service.url) as connected:
        yield connected


@pytest.fixture(scope="session")
def wine(client):
    """A job that has succeeded, which no test deletes."""
    return client.fit(WINE)
