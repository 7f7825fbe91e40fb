"""The `stanchion` command, as real processes."""

import json
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

PROGRAM = str(Path(sys.executable).with_name("stanchion"))


class Cli:
    def __init__(self, folder, url=""):
        self.folder, self._url = folder, url
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with process:
                process.kill()

    def write(self, text, name="main"):
        """Saves a flow, whose `id` may be left out and in which $URL is the service. Gives the file's name."""
        text = dedent(text).replace("$URL", self._url)
        (self.folder / f"{name}.yaml").write_text(
            text if re.search("(?m)^id:", text) else f"id: {name}\n{text}"
        )
        return f"{name}.yaml"

    def start(self, *arguments, env=None, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        process = subprocess.Popen(
            [PROGRAM, *arguments],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            encoding="utf-8",
            # A shell makes its background jobs ignore Ctrl-C, and the tests may be one.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            start_new_session=True,
            **streams,
        )
        self._started.append(process)
        return process

    def __call__(self, *arguments, exits=0, stdin="", env=None):
        return finish(self.start(*arguments, env=env), exits, stdin)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def refusal(self, *arguments, **options):
        result = self(*arguments, exits=2, **options)
        assert result.stdout == ""
        return result.stderr

    def on_terminal(self, *arguments):
        ours, theirs = pty.openpty()
        env = {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
        process = self.start(*arguments, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        return Terminal(process, ours)


def finish(process, exits=0, stdin=""):
    stdout, stderr = process.communicate(stdin, timeout=60)
    assert process.returncode == exits, f"{stdout}\n{stderr}"
    assert "Traceback" not in stderr
    return subprocess.CompletedProcess(process.args, exits, stdout, stderr)


def offered(text, name):
    """The arguments of each command of this name that the text suggests."""
    commands = re.findall(rf"(?m)^  \S*stanchion ({name}\b.*)$", text)
    return [shlex.split(command) for command in commands]


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self._descriptor = process, descriptor
        self.raw = b""

    @property
    def text(self):
        """All that was ever drawn, without colours and movements."""
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self.raw.decode(errors="replace"))

    def _read(self):
        assert select.select([self._descriptor], [], [], 30)[0], f"nothing follows:\n{self.text}"
        with suppress(OSError):  # how Linux says that the other side has closed
            self.raw += (data := os.read(self._descriptor, 65536))
            return data

    def wait_for(self, pattern):
        while not re.search(pattern, self.text):
            assert self._read(), f"{pattern} never came:\n{self.text}"

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def finish(self):
        while self._read():
            pass
        os.close(self._descriptor)
        return self.process.wait(30)
