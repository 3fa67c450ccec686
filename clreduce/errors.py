"""The one error that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message says what was wrong, where, and what to try."""
