"""A process that outlives ours for a moment, to end our children and remove our scratch space.

It reads `+NAME` and `-NAME` lines from a pipe that only we hold. However we end, the pipe closes.
A name is the id of a process group, or a mark: a variable in the environment of those to end.
It runs as a script, so it imports nothing of the package.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def kill_tree(pid: int) -> None:
    """Kills a process and its descendants."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in (*process.children(recursive=True), process):
            with suppress(psutil.Error):
                member.kill()


def kill_group(leader: int) -> None:
    """Kills a process that leads its own group, and the rest of that group."""
    if sys.platform == "win32":
        kill_tree(leader)
    else:
        # macOS answers EPERM for a group of zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def remove_folder(folder: Path) -> None:
    """Removes the folder, even if a script has left parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists() or folder.is_symlink():
        return
    with suppress(OSError):
        folder.chmod(0o700)
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def kill_marked(mark: str) -> None:
    """Kills all who have this variable, though they have left their group or lost their parent."""
    for _ in range(100):
        found = False
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if mark in process.environ():
                    process.kill()
                    found = True
        if not found:
            return


def _watch(scratch: Path) -> None:
    # A service manager signals all of our processes at once, and this one must be the last.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    names: set[str] = set()
    for line in sys.stdin:
        (names.add if line[0] == "+" else names.discard)(line[1:].strip())
    for leader in filter(str.isdigit, names):
        kill_group(int(leader))
    for mark in filter(str.isidentifier, names):
        kill_marked(mark)
    remove_folder(scratch)


if __name__ == "__main__":
    _watch(Path(sys.argv[1]))
