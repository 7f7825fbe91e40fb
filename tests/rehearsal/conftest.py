import pytest

from stanchion import rehearsal

from support.cli import Cli


@pytest.fixture
def cli(tmp_path, service):
    with Cli(tmp_path, service.url) as cli:
        yield cli


@pytest.fixture
def play(load):
    def play(text, inputs=None, others=(), **keys):
        return rehearsal.rehearse(load(text), inputs, others=map(load, others), **keys)

    return play
