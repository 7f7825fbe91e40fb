import pytest

from support.cli import Cli


@pytest.fixture
def cli(tmp_path, service):
    with Cli(tmp_path, service.url) as cli:
        yield cli
