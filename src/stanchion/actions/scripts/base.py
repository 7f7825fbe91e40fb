"""The keys of every script, and the course of one run."""

import shlex
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Annotated, ClassVar, Literal

import msgspec

from stanchion.actions.scripts.containers import Container, DockerOptions, TaskRunner
from stanchion.actions.scripts.files import store_output_files, write_input_files
from stanchion.actions.scripts.transcript import Transcript
from stanchion.expressions import SHELL_TEXT, Escaper
from stanchion.flow.attempt import Attempt, FlowCode
from stanchion.flow.fields import Mark, Objection
from stanchion.flow.task import Action, Outputs, Slot
from stanchion.settings import Settings, child_environment

DEFAULT_INTERPRETER = ("/bin/sh", "-c")
_SHELLS = frozenset({"sh", "ash", "bash", "dash", "ksh", "zsh"})


class Script(Action, kw_only=True):
    """Keys of every script."""

    before_commands: Annotated[Sequence[str], Mark.ESCAPED, "Run first, in the same shell."] = ()
    env: Annotated[Mapping[str, str] | None, "Environment variables: the safe way to pass values in."] = None
    interpreter: Annotated[Sequence[str], "What runs the commands."] = DEFAULT_INTERPRETER
    fail_fast: Annotated[bool, "Stop at the first command that fails. Otherwise the last one decides."] = True
    input_files: Annotated[
        Mapping[str, str] | None, "Files to create first: each name with its text or its `stanchion://` URI."
    ] = None
    output_files: Annotated[Sequence[str], "Patterns of the files to keep, such as `*.csv` or `out/**`."] = ()
    output_directory: Annotated[bool, Mark.VERBATIM, "Provide `outputDir`, whose files are all kept."] = True
    container_image: Annotated[str | None, "Run in this image, through `docker` or `podman`."] = None
    task_runner: Annotated[TaskRunner | None, "On the host or in a container, and with which options."] = None
    runner: Annotated[
        Literal["PROCESS", "DOCKER"] | None, Mark.VERBATIM, "The older form of `taskRunner.type`."
    ] = None
    docker: Annotated[DockerOptions | None, "The older form of a Docker `taskRunner`."] = None
    target_os: Annotated[Literal["AUTO", "LINUX"], "Scripts run on POSIX systems only."] = msgspec.field(
        default="AUTO", name="targetOS"
    )
    warning_on_std_err: Annotated[bool, Mark.VERBATIM, "Only `false`: the exit code alone decides."] = False

    unsupported: ClassVar[Mapping[str, str]] = {
        "namespaceFiles": "there are no namespace files; pass files in with 'inputFiles'",
    }
    # Removing a container can be slow.
    stop_grace: ClassVar[float] = 30
    #: For a Docker runner that names no image.
    default_image: ClassVar[str] = "ubuntu"

    def main_commands(self, private: Path) -> Sequence[str]:
        """What follows `beforeCommands`. `private` is a folder for files that the commands need."""
        raise NotImplementedError

    def setup_commands(self, private: Path) -> Sequence[str]:
        """What precedes `beforeCommands`."""
        return ()

    def chosen_interpreter(self) -> Sequence[str]:
        return self.interpreter

    def objections(self) -> Iterator[Objection]:
        yield from super().objections()
        if self.warning_on_std_err:
            yield "warningOnStdErr", "only the exit code decides a script's state; remove this key"
        if not self.interpreter:
            yield "interpreter", "name a program, as in [/bin/bash, -c]"
        if self.task_runner and (self.runner or self.docker):
            yield "taskRunner", "'runner' and 'docker' are its older form; use one or the other"
        elif self._wants_host() and (self.container_image or self.docker):
            key = "containerImage" if self.container_image else "docker"
            yield key, "the Process runner runs on the host; remove this key, or the runner"
        elif self.container_image and (options := self.task_runner or self.docker) and options.image:
            yield "containerImage", "the runner names an image too; keep one"

    def slot(self, code: FlowCode) -> Slot:
        return "script"

    def default_timeout(self, settings: Settings) -> float:
        return settings.script_timeout

    def escaper(self, field: str) -> Escaper | None:
        return SHELL_TEXT

    def template_variables(self, attempt: Attempt) -> dict[str, str]:
        variables = {"workingDir": str(attempt.working_directory())}
        if self.output_directory:
            variables["outputDir"] = str(_private_folder(attempt) / "outputs")
        return variables

    async def run(self, attempt: Attempt) -> Outputs:
        container = self._container(attempt)
        folder, private = attempt.working_directory(), _private_folder(attempt)
        kept = private / "outputs"
        variables = {"WORKING_DIR": str(folder)}
        if self.output_directory:
            variables["OUTPUT_DIR"] = str(kept)
        variables.update(self.env or {})
        transcript = Transcript(attempt)
        try:
            private.mkdir(mode=0o700, exist_ok=True)
            kept.mkdir(exist_ok=True)
            write_input_files(self.input_files or {}, folder, attempt.files)
            command = self._command(private, container)
            if container:
                status = await container.run(command, variables, private, transcript)
            else:
                status = await transcript.run(command, child_environment() | variables)
            outputs = transcript.outputs(status)
            return {**outputs, "outputFiles": store_output_files(self.output_files, attempt, private, kept)}
        finally:
            shutil.rmtree(private, ignore_errors=True)

    def _wants_host(self) -> bool:
        return self.runner == "PROCESS" or bool(self.task_runner and self.task_runner.is_process)

    def _container(self, attempt: Attempt) -> Container | None:
        options = self.task_runner or self.docker
        if self._wants_host() or (options is None and self.container_image is None and self.runner is None):
            return None
        options = options or DockerOptions()
        image = options.image or self.container_image or self.default_image
        if attempt.settings.run_images_on_host:
            attempt.log("WARN", f"Running on the host instead of in {image} (STANCHION_RUN_IMAGES_ON_HOST)")
            return None
        return Container(image, options, attempt.working_directory())

    def _command(self, private: Path, container: Container | None) -> list[str]:
        interpreter = self.chosen_interpreter()
        lines = [*self.setup_commands(private), *self.before_commands, *self.main_commands(private)]
        if not is_shell(interpreter):
            return [*interpreter, "\n".join(lines)]
        # From a file: a command line is limited in length, and anyone on the machine can read its secrets.
        file = private / "commands.sh"
        file.write_text("\n".join(lines) + "\n", "utf-8")
        steps = [container.return_files_on_exit()] if container else []
        if self.fail_fast:
            steps.append("set -e")
        return [*interpreter, "; ".join([*steps, f". {shlex.quote(str(file))}"])]


def is_shell(interpreter: Sequence[str]) -> bool:
    return any(PurePath(word).name in _SHELLS for word in interpreter)


def _private_folder(attempt: Attempt) -> Path:
    """Inside the working directory, which is all that a container sees, and which tasks may share."""
    identity = f"{attempt.task_id} {attempt.number} {attempt.idempotency_key}"
    return attempt.working_directory() / f".stanchion-{zlib.crc32(identity.encode()):08x}"
