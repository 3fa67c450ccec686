"""A process that outlives ours for a moment, to end our children and remove our scratch space.

It reads `+PID` and `-PID` lines from a pipe that only we hold. However we end, the pipe closes.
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


def kill_family(leader: int) -> None:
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


def _kill_marked(mark: str) -> bool:
    """Kills those who left their group, but still have our variable in their environment."""
    found = False
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if mark in process.environ():
                process.kill()
                found = True
    return found


def _guard(scratch: Path, mark: str) -> None:
    # A service manager signals all of our processes at once, and this one must be the last.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    leaders: set[int] = set()
    for line in sys.stdin:
        (leaders.add if line[0] == "+" else leaders.discard)(int(line[1:]))
    for leader in leaders:
        kill_family(leader)
    for _ in range(100):
        if not _kill_marked(mark):
            break
    remove_folder(scratch)


if __name__ == "__main__":
    _guard(Path(sys.argv[1]), sys.argv[2])
