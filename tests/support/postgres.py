"""A real, throw-away PostgreSQL cluster on loopback."""

import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.service import unused_port

USER = "stanchion"
PASSWORD = "elephant-4f7a19"


class Postgres:
    def __enter__(self):
        self._programs = _find_programs()
        self._numbers = itertools.count(1)
        self._folder = Path(tempfile.mkdtemp(prefix="stanchion-postgres-"))
        self._data = self._folder / "data"
        self._log = self._folder / "log"
        self._owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        password_file = self._folder / "password"
        password_file.write_text(PASSWORD)
        password_file.chmod(0o644)
        self.port = unused_port()
        options = ["--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync"]
        self._run("initdb", f"--username={USER}", f"--pwfile={password_file}", *options)
        self.start()
        return self

    def __exit__(self, *_):
        if (self._data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off -c timezone=UTC"
        self._run("pg_ctl", "start", "--wait", f"--log={self._log}", f"--options={options}")

    def stop(self):
        """Stops without warning, as a crash would. What was committed is there after `start`."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def url(self, database):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of a new, empty database."""
        import psycopg

        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, f"--pgdata={self._data}"]
        result = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._owner)
        if result.returncode:
            log = self._log.read_text() if self._log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{result.stdout}{result.stderr}{log}")


def _find_programs():
    for folder in _likely_folders():
        if all((folder / name).exists() for name in ("initdb", "pg_ctl", "postgres")):
            return folder
    raise RuntimeError("The tests need PostgreSQL's server programs (initdb, pg_ctl): put them on PATH.")


def _likely_folders():
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    if shutil.which("pg_config"):
        yield Path(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip())
    yield from sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    yield Path(__file__).parents[2] / ".tools" / "bin"
