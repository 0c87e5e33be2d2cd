"""A process that outlives the command that started it, and is ended by its id."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path


class Daemon:
    def __init__(self, folder, name):
        self.folder = Path(folder)
        self.pid_file, self.log = self.folder / f"{name}.pid", self.folder / f"{name}.log"

    def start(self, *command, is_ready=lambda: True, **options):
        """The command line must name the folder, by which the process is known again."""
        with self.log.open("a") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        self.pid_file.write_text(f"{process.pid}\n")
        deadline = time.monotonic() + 180
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                raise RuntimeError(f"{command[0]} did not start in {self.folder}: {self.log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self):
        try:
            pid = int(self.pid_file.read_text())
            is_ours = str(self.folder) in Path(f"/proc/{pid}/cmdline").read_text()
        except FileNotFoundError:
            is_ours = False
        if is_ours:
            handle = os.pidfd_open(pid)
            os.kill(pid, signal.SIGKILL)
            select.select([handle], [], [], 30)
            os.close(handle)
        self.pid_file.unlink(missing_ok=True)


def kill_with_children(pid):
    """Ansible's workers have sessions of their own, so a process group would miss them."""
    with suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGSTOP)
        children = [
            int(word) for path in Path(f"/proc/{pid}/task").glob("*/children") for word in path.read_text().split()
        ]
        os.kill(pid, signal.SIGKILL)
        for child in children:
            kill_with_children(child)


def stop_all(folder):
    for path in list(Path(folder).glob("*.pid")):
        Daemon(folder, path.stem).stop()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "what the lab waited for did not happen"
        time.sleep(0.1)
    return found
