"""Locks on folders that end with the process that holds them."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    import hashlib
    import msvcrt
    import tempfile

    def try_lock(folder: Path) -> int | None:
        """A descriptor that holds the folder until it is closed, or None if it is taken."""
        # Windows cannot lock a folder, so this is a file that vanishes with its last handle.
        # It lies outside, or the folder would never be empty and could not be removed.
        name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()
        file = Path(tempfile.gettempdir(), f"clreduce-lock-{name[:32]}")
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_TEMPORARY)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            os.close(descriptor)
            return None
        return descriptor

else:
    import fcntl

    def try_lock(folder: Path) -> int | None:
        """A descriptor that holds the folder until it is closed, or None if it is taken."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        except OSError:
            pass  # Some network file systems have no locks, which must not stop the work.
        return descriptor
