from collections.abc import Mapping

import pytest

from stanchion.errors import Failure
from stanchion.expressions import compile_template
from stanchion.settings import Settings

NOW = 1_709_210_096.25  # 2024-02-29T12:34:56.25Z


class View(Mapping):
    """A lazy map that counts how often it is walked."""

    def __init__(self, data):
        self.data = data
        self.walks = 0

    def __getitem__(self, key):
        return self.data[key]

    def __iter__(self):
        self.walks += 1
        return iter(self.data)

    def __len__(self):
        return len(self.data)


class Host:
    """A scope with a little of everything."""

    def __init__(self, x=None, variables=None, changed=(), **limits):
        self.settings = Settings(**limits)
        self.changed = changed
        self.calls = []
        self.concealed = []
        self.secrets = {"TOKEN": "s3cret/+ key", "DB": '{"password": "hunter22"}', "BAD": "{{ oops-9f8e"}
        self.names = {
            "x": x,
            "inputs": {"name": "Ada", "count": 3, "nothing": None, "blank": " ", "my-id": "dash", "x": x},
            "outputs": View({"a": View({"value": "A", "rows": [{"id": 1}, {"id": 2}]}), "1st": {"value": 1}}),
            "vars": variables or {},
            "flow": {"id": "a b"},
            "execution": {"id": "a b", "outputs": "a b"},
            "taskrun": {"id": "a b", "value": "a b"},
            "envs": {"region": "eu"},
            "$user": {"name": "Ada"},
        }

    def lookup(self, name):
        return self.names[name]

    def now(self):
        return NOW

    def call(self, function, arguments):
        self.calls.append((function, arguments))
        if function == "secret":
            if arguments["key"] not in self.secrets:
                raise Failure("SECRET_NOT_FOUND", "no such secret")
            return self.secrets[arguments["key"]]
        return [arguments["value"]] if function == "jq" else "a b"

    def conceal(self, secret):
        self.concealed.append(secret)

    def is_outside_variable(self, name):
        return name in self.changed if name else bool(self.changed)


@pytest.fixture(scope="session")
def host():
    return Host


@pytest.fixture(scope="session")
def render():
    return lambda source, x=None, escaper=None, **more: compile_template(source).render(
        Host(x, **more), escaper
    )
