"""The errors that users are meant to see."""

import errno


class InputError(Exception):
    """Bad input or usage. The message says what was wrong, where, and what to try."""


class DeviceError(InputError):
    """No case can be run on the device, whatever the case."""


def is_full_disk(problem: BaseException) -> bool:
    codes = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
    return isinstance(problem, OSError) and problem.errno in codes
