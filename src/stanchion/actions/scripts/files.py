"""Files that go into a script's folder, and files that come out of it."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stanchion.errors import Failure
from stanchion.flow.attempt import Attempt, Files

_URI = re.compile(r"stanchion://\S+")
_CHUNK = 1024 * 1024


def write_input_files(contents: Mapping[str, str], folder: Path, files: Files) -> None:
    for name, content in contents.items():
        chunks = files.get(content.strip()) if _URI.fullmatch(content.strip()) else [content.encode()]
        try:
            path = _inside(folder, name, "input file")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.writelines(chunks)
        except (OSError, ValueError) as error:
            raise Failure("FILE_ERROR", f"Cannot write the input file '{name}': {error}") from None


def store_output_files(
    patterns: Sequence[str], attempt: Attempt, private: Path | None = None, kept: Path | None = None
) -> dict[str, str]:
    """The URI of each file that is in `kept` or matches a pattern, by its name."""
    folder = attempt.working_directory()
    found = {name: kept / name for name in _matches("**", kept)} if kept else {}
    for pattern in patterns:
        _inside(folder, pattern, "output file")
        names = [name for name in _matches(pattern, folder) if private not in (folder / name).parents]
        if not names:
            attempt.log("WARN", f"No output file matches '{pattern}'")
        found |= {str((folder / name).relative_to(folder)): folder / name for name in names}
    uris = {}
    for name, path in found.items():
        try:
            with _inside(folder, str(path), "output file").open("rb") as file:
                uris[name] = attempt.files.put(path.name, iter(lambda: file.read(_CHUNK), b""))
        except OSError as error:
            raise Failure("FILE_ERROR", f"Cannot keep the output file '{name}': {error}") from None
    return uris


def _inside(folder: Path, name: str, role: str) -> Path:
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise Failure("UNSAFE_VALUE", f"The {role} '{name}' is outside the working directory")
    return path


def _matches(pattern: str, folder: Path) -> list[str]:
    names = set()
    for choice in _choices(pattern):
        # Kestra's `**` also crosses folders when it starts a name, as in `**.csv`.
        choice = re.sub(r"(?<![^/])\*\*(?=[^/])", "**/*", choice)
        names.update(glob.glob(choice, root_dir=folder, recursive=True, include_hidden=True))  # noqa: PTH207
    return sorted(name for name in names if (folder / name).is_file())


def _choices(pattern: str) -> Iterator[str]:
    """Spells out `*.{csv,json}`."""
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
        for word in braces[1].split(","):
            yield from _choices(pattern[: braces.start()] + word + pattern[braces.end() :])
    else:
        yield pattern
