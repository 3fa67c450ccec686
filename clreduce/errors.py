"""The errors that users are meant to see."""

import errno


class InputError(Exception):
    """Bad input or usage. The message says what was wrong, where, and what to try."""


class DeviceError(InputError):
    """No case can be run on the device, whatever the case."""


def is_full_disk(problem: BaseException) -> bool:
    codes = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
    return isinstance(problem, OSError) and problem.errno in codes


def in_words(problem: Exception) -> str:
    """The system's own errors come without their number, and name the target of a copy."""
    if not (isinstance(problem, OSError) and problem.strerror):
        return str(problem)
    file = problem.filename2 or problem.filename
    return f"{problem.strerror}: {file}." if file else f"{problem.strerror}."
