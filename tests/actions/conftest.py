import pytest

from support.bench import Bench
from support.certificates import Authority


@pytest.fixture
async def bench(tmp_path):
    async with Bench(tmp_path) as bench:
        yield bench


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)
