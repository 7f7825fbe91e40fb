"""Shell commands and scripts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from stanchion.actions.scripts.base import DEFAULT_INTERPRETER, Script, is_shell
from stanchion.flow.fields import Mark, Range


class Shell(Script, kw_only=True):
    """Runs commands in one shell. Outputs `exitCode`, `vars` and `outputFiles`."""

    commands: Annotated[Sequence[str], Mark.ESCAPED, Range(1), "The commands, in order."]

    def main_commands(self, private: Path) -> Sequence[str]:
        return self.commands


class ShellScript(Script, kw_only=True):
    """Runs a shell script. Outputs `exitCode`, `vars` and `outputFiles`."""

    script: Annotated[str, Mark.ESCAPED, "The script. A first line such as `#!/bin/bash` chooses the shell."]

    def main_commands(self, private: Path) -> Sequence[str]:
        return [self.script]

    def chosen_interpreter(self) -> Sequence[str]:
        if self.script.startswith("#!") and tuple(self.interpreter) == DEFAULT_INTERPRETER:
            named = self.script[2:].partition("\n")[0].split()
            if is_shell(named):
                return [*named, "-c"]
        return self.interpreter
