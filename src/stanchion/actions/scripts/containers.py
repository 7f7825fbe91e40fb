"""Runs a script in a container, through the `docker` or `podman` command."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from stanchion.actions.scripts.transcript import Transcript
from stanchion.errors import Failure
from stanchion.flow.fields import Mark, Model, Objection
from stanchion.settings import child_environment

_PULL = {"IF_NOT_PRESENT": "missing", "ALWAYS": "always", "NEVER": "never"}
# The exit code with which both commands report a failure of their own.
_ENGINE_FAILED = 125
# Variables that would steer the `docker` or `podman` command itself.
_CLIENT_VARIABLES = ("DOCKER_", "CONTAINER", "PODMAN_", "XDG_", "LD_", "DYLD_", "PATH", "HOME", "TMPDIR")
_LOG_IN = "log in with `docker login` on the engine's machine"


class Cpu(Model, kw_only=True):
    """A container's share of the processors."""

    cpus: Annotated[float | None, "How many processors it may use."] = None


class Memory(Model, kw_only=True):
    """A container's memory, in sizes such as `512m` or `2GB`."""

    memory: Annotated[str | None, "The hard limit."] = None
    memory_swap: Annotated[str | None, "The limit on memory and swap together."] = None
    memory_reservation: Annotated[str | None, "The soft limit."] = None


class DockerOptions(Model, kw_only=True):
    """Options of a container."""

    image: Annotated[str | None, "The same as the task's `containerImage`."] = None
    pull_policy: Annotated[
        Literal["IF_NOT_PRESENT", "ALWAYS", "NEVER"] | None, "By default, `IF_NOT_PRESENT`."
    ] = None
    user: Annotated[str | None, "The user in the container."] = None
    entry_point: Annotated[Sequence[str], "Put before the interpreter. The image's own is not used."] = ()
    network_mode: Annotated[str | None, "Such as `host` or `none`."] = None
    extra_hosts: Annotated[Sequence[str], "Each as `name:address`."] = ()
    dns: Annotated[Sequence[str], "Addresses of name servers."] = ()
    port_bindings: Annotated[Sequence[str], "Each as `host port:container port`."] = ()
    volumes: Annotated[Sequence[str], "Each as `host path:container path`."] = ()
    cpu: Annotated[Cpu | None, "Limits on processors."] = None
    memory: Annotated[Memory | None, "Limits on memory."] = None
    shm_size: Annotated[str | None, "The size of `/dev/shm`."] = None
    privileged: Annotated[bool, "Give the container extended privileges."] = False
    file_handling_strategy: Annotated[Literal["MOUNT"] | None, "The working directory is always mounted."] = (
        None
    )

    unsupported: ClassVar[Mapping[str, str]] = {
        "host": "set DOCKER_HOST for the engine; the daemon must be able to mount its folders",
        "config": _LOG_IN,
        "credentials": _LOG_IN,
        "deviceRequests": "call `docker run --gpus` from a Shell task",
        "delete": "the container is always removed; remove this key",
        "wait": "the task always waits for its container; remove this key",
        "resume": "a container ends with its engine; set 'idempotent: true' to run the task again",
        "killGracePeriod": "a stopped container is removed at once; clean up in 'finally'",
    }

    def flags(self) -> Iterator[str]:
        memory = self.memory or Memory()
        single = {
            "--pull": self.pull_policy and _PULL[self.pull_policy],
            "--user": self.user,
            "--network": self.network_mode,
            "--cpus": self.cpu and self.cpu.cpus and f"{self.cpu.cpus:g}",
            "--memory": memory.memory,
            "--memory-swap": memory.memory_swap,
            "--memory-reservation": memory.memory_reservation,
            "--shm-size": self.shm_size,
        }
        repeated = {
            "--add-host": self.extra_hosts,
            "--dns": self.dns,
            "--publish": self.port_bindings,
            "--volume": self.volumes,
        }
        yield from (f"{flag}={value}" for flag, value in single.items() if value)
        yield from (f"{flag}={value}" for flag, values in repeated.items() for value in values)
        if self.privileged:
            yield "--privileged"


class TaskRunner(DockerOptions, kw_only=True):
    """Where a script runs: `Process` on the host, or `Docker` with its options."""

    type: Annotated[
        Literal[
            "Process",
            "Docker",
            "io.kestra.plugin.core.runner.Process",
            "io.kestra.plugin.scripts.runner.docker.Docker",
        ],
        Mark.VERBATIM,
        "The runner.",
    ]

    @property
    def is_process(self) -> bool:
        return self.type.endswith("Process")

    def objections(self) -> Iterator[Objection]:
        if self.is_process and (
            self.image or self.entry_point or self.file_handling_strategy or any(self.flags())
        ):
            yield "", "the Process runner takes no options; these belong to the Docker runner"


class Container:
    """One run of an image. The working directory is mounted at the path that it has on the host."""

    def __init__(self, image: str, options: DockerOptions, folder: Path) -> None:
        program = shutil.which("docker") or shutil.which("podman")
        if program is None:
            message = (
                f"The script needs the image {image}, and neither docker nor podman is on the PATH. "
                "Install one, or set STANCHION_RUN_IMAGES_ON_HOST=true to run such scripts without isolation."
            )
            raise Failure("CONTAINER_UNAVAILABLE", message, retryable=False)
        if image.startswith("-"):
            raise Failure("UNSAFE_VALUE", f"'{image}' is not the name of an image")
        self._program = program
        self._image = image
        self._options = options
        self._folder = str(folder)
        self._name = f"stanchion-{os.urandom(8).hex()}"

    def return_files_on_exit(self) -> str:
        """A shell command. Without it, the engine could not remove what the container's root has written."""
        folder = shlex.quote(self._folder)
        return (
            "trap "
            + shlex.quote(f'chown -Rh "$(stat -c %u:%g {folder})" {folder} 2>/dev/null || :')
            + " EXIT"
        )

    async def run(
        self, command: Sequence[str], variables: Mapping[str, str], private: Path, transcript: Transcript
    ) -> int:
        # Values never go on the command line, where anyone on the machine could read them.
        by_file = {name: value for name, value in variables.items() if _steers_client(name)}
        by_name = {name: value for name, value in variables.items() if name not in by_file}
        start = [self._program, "run", "--rm", "--name", self._name, "--entrypoint="]
        start += ["--volume", f"{self._folder}:{self._folder}", "--workdir", self._folder]
        start += [word for name in by_name for word in ("--env", name)]
        if by_file:
            start += ["--env-file", str(_written(by_file, private / "environment"))]
        start += [*self._options.flags(), self._image, *filter(None, self._options.entry_point), *command]
        remove = [self._program, "rm", "--force", self._name]

        status = None
        try:
            status = await transcript.run(start, child_environment() | by_name, last_rites=remove)
        finally:
            # Killing the command does not stop its container.
            if status is None or status < 0:
                await transcript.run(
                    ["/bin/sh", "-c", 'exec "$@" >/dev/null', "sh", *remove], child_environment()
                )
        if status == _ENGINE_FAILED:
            cause = " ".join(transcript.last_errors)
            raise Failure(
                "CONTAINER_FAILED", f"{Path(self._program).name} could not run {self._image}: {cause}"
            )
        return status


def _steers_client(name: str) -> bool:
    return name.startswith(_CLIENT_VARIABLES) or name.upper().endswith("_PROXY")


def _written(variables: Mapping[str, str], file: Path) -> Path:
    for name, value in variables.items():
        if "\n" in name + value:
            raise Failure("UNSAFE_VALUE", f"In a container, the variable {name} cannot hold a line break")
    file.write_text("".join(f"{name}={value}\n" for name, value in variables.items()), "utf-8")
    return file
