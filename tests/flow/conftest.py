from textwrap import dedent

import pytest

import stanchion


@pytest.fixture
def problems(tmp_path):
    """Why this text does not load, each cause as `line:column message`."""

    def problems(text, **limits):
        with pytest.raises(stanchion.FlowError) as refusal:
            stanchion.loads(dedent(text).lstrip("\n"), tmp_path, stanchion.Settings(**limits))
        return [f"{each.line}:{each.column} {each.message}" for each in refusal.value.problems]

    return problems
