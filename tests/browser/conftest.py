import pytest

from tests.browser.driver import Server


@pytest.fixture(scope="session")
def owned_server(start_server, tmp_path_factory):
    server = Server(start_server, tmp_path_factory.mktemp("owner"))
    yield server
    server.kill()
