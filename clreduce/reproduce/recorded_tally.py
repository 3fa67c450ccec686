"""What the search for wrong output has checked and what it has not. It outlasts a stop."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from clreduce.capture.files import KEPT, read_json, write_json
from clreduce.capture.listing import counted, describe_result
from clreduce.capture.recording import Call, Recording
from clreduce.case.model import Case

Kind = Literal["right", "wrong", "unconfirmed", "undefined", "skipped"]
_MOST_REASONS = 8
_SAVE_SECONDS = 1.0


@dataclass(frozen=True)
class Finding:
    kind: Kind
    reason: str = ""
    case: Case | None = None
    compared: int = 0
    """For a sequence: how often the application's bytes were held against the model of memory."""
    covers: tuple[Call, ...] = ()
    """For a sequence: its launches that cannot be checked alone."""


class _Progress(msgspec.Struct, frozen=True):
    reference: str
    right: tuple[int, ...]
    """The launches' ids. All others are checked anew."""


class Tally:
    def __init__(
        self,
        recording: Recording,
        launches: Sequence[Call],
        reference: str,
        say: Callable[[str], None],
    ) -> None:
        self._recording, self._launches, self._reference, self._say = (
            recording,
            launches,
            reference,
            say,
        )
        self._file, self._saved_at = recording.folder / KEPT / "checked.json", 0.0
        self._findings: dict[tuple[object, ...], Finding] = {}
        """Launches that did the same to the same bytes share one."""
        self._transfers: list[Finding] = []
        self._told: list[tuple[str, Finding]] = []
        saved = read_json(self._file, _Progress) if self._file.exists() else None
        right = set(saved.right) if saved and saved.reference == reference else set()
        for call in launches:
            if call.status != 0:
                self._findings[call.work] = Finding("skipped", f"it {describe_result(call)}")
            elif call.entry.id in right:
                self._findings[call.work] = Finding("right")
        if right:
            say(f"Going on after {counted(len(right), 'launch', 'es')} found right before.")

    def unchecked(self) -> list[Call]:
        first: dict[tuple[object, ...], Call] = {}
        for call in self._launches:
            first.setdefault(call.work, call)
        return [call for work, call in first.items() if work not in self._findings]

    @property
    def wrong(self) -> bool:
        return any(finding.kind == "wrong" for _, finding in self._told)

    @property
    def has_checked(self) -> bool:
        """Transfers that were right are no comfort where no launch was looked at."""
        if self._launches:
            return any(finding.kind != "skipped" for finding in self._findings.values())
        return any(finding.kind != "skipped" and finding.compared for finding in self._transfers)

    def add(self, call: Call, finding: Finding) -> None:
        self._findings[call.work] = finding
        self._tell(str(call), finding)
        if time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self._save()

    def add_transfers(self, finding: Finding) -> None:
        self._transfers.append(finding)
        # Wrong output stops the search, and says nothing of the single launches.
        if finding.kind != "wrong":
            self._findings |= dict.fromkeys((call.work for call in finding.covers), finding)
        self._tell("the sequence of commands", finding)

    def _tell(self, what: str, finding: Finding) -> None:
        if finding.case:
            self._told.append((what, finding))
            if finding.kind != "wrong":
                self._say(f"Passing over {what}: {finding.reason}")

    def _save(self) -> None:
        ids = (c.entry.id for c in self._launches if self._kind_of(c) == "right")
        write_json(self._file, _Progress(self._reference, tuple(ids)))
        self._saved_at = time.monotonic()

    def _kind_of(self, call: Call) -> Kind | None:
        finding = self._findings.get(call.work)
        return finding.kind if finding else None

    def best_case(self) -> Case | None:
        for kind in "wrong", "unconfirmed", "undefined":
            for what, finding in (each for each in self._told if each[1].kind == kind):
                remark = {
                    "wrong": f": {finding.reason}",
                    "undefined": ", which has undefined behaviour.",
                }
                self._say(
                    f"The case is {what}{remark.get(kind, ', whose wrong output is unconfirmed.')}"
                )
                return finding.case
        return None

    def finish(self) -> None:
        self.report()
        self._file.unlink(missing_ok=True)
        if self.wrong:
            return
        if self.has_checked:
            self._say(
                "Found no launch with wrong output that is the driver's fault, among those checked."
            )
        else:
            self._say("Nothing was checked, so the output may well be wrong.")

    def report(self) -> None:
        self._save()
        kinds = Counter(map(self._kind_of, self._launches))
        checked = kinds["right"] + kinds["wrong"] + kinds["unconfirmed"]
        parts = [
            f"{checked:,} checked",
            f"{kinds['skipped']:,} skipped",
            f"{kinds['undefined']:,} undefined",
        ]
        parts[0] += "".join(f" ({kinds[k]:,} {k})" for k in ("wrong", "unconfirmed") if kinds[k])
        parts += [f"{kinds[None]:,} not reached"] if kinds[None] else []
        self._say(f"Of {counted(len(self._launches), 'launch', 'es')}: {', '.join(parts)}.")
        skipped: dict[str, list[Call]] = {}
        for call in (call for call in self._launches if self._kind_of(call) == "skipped"):
            skipped.setdefault(self._findings[call.work].reason, []).append(call)
        for reason, calls in list(skipped.items())[:_MOST_REASONS]:
            self._say(f"  {len(calls):,} skipped, such as {calls[0]}: {reason}")
        if len(skipped) > _MOST_REASONS:
            self._say(f"  The others were skipped for {len(skipped) - _MOST_REASONS} more reasons.")
        if self._recording.dropped:
            self._say(f"  {self._recording.dropped:,} more were dropped at the disk limit.")
        if compared := sum(finding.compared for finding in self._transfers):
            self._say(
                f"Transfers: {counted(compared, 'result')} compared with the model of memory."
            )
        for finding in self._transfers:
            if finding.kind == "skipped" and not finding.covers:
                self._say(f"  Not settled: {finding.reason}")
