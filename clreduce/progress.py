"""What a job tells the one who waits for it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    activity: str
    """The pass, or the stage of the job."""
    tokens_before: int
    tokens: int
    candidates: int
    driver_runs: int
    seconds: float
    kernel: str
    is_spirv: bool = False
    """A token is then a word of four bytes."""


class Watcher:
    """Subclass this to follow a job. By itself it ignores everything."""

    def say(self, message: str) -> None:
        """Something that the user should know, as a sentence."""

    def progress(self, progress: Progress) -> None:
        """Called often during the search."""
