"""A Python mapper's `context`: the shape that TypeScript gets, by attribute or by key."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn

import msgspec

from stanchion.errors import Failure
from stanchion.workers.jobs.engine import Engine


class _Lazy(Mapping[str, Any]):
    """Members are fetched when first touched. None stands for a missing one."""

    def __init__(self, fetch: Callable[[str], Any], keys: Callable[[], Iterable[str]]) -> None:
        self._fetch = fetch
        self._keys = keys
        self._known: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._known:
            self._known[key] = self._fetch(key)
        if self._known[key] is None:
            raise KeyError(key)
        return self._known[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name not in self:
            raise AttributeError(f"the context has no '{name}' here")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _record(**members: Callable[[], Any]) -> _Lazy:
    return _Lazy(lambda name: members[name](), members.keys)


def _fail(message: str, code: str = "TASK_FAILED", payload: Any = None) -> NoReturn:
    raise Failure(code, message, payload)


def mapper_context(engine: Engine) -> Mapping[str, Any]:
    def ask(question: str) -> Any:
        return msgspec.json.decode(engine.ask(question))

    def step(task_id: str) -> _Lazy | None:
        output = ask(f"step_output {task_id}")
        return None if output is None else _record(output=lambda: output)

    return _record(
        state=lambda: _record(
            input=lambda: ask("inputs"), steps=lambda: _Lazy(step, lambda: ask("step_ids"))
        ),
        variables=lambda: ask("variables"),
        secrets=lambda: _Lazy(lambda name: ask(f"secret {name}"), tuple),
        utils=lambda: _record(fail=lambda: _fail),
    )
