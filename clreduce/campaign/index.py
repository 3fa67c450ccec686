"""The index of a campaign: its distinct bugs, and the inputs that showed none."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from clreduce.campaign.grouping import Finding, grouped
from clreduce.case.memory import Data
from clreduce.case.order import in_bytes, rank, tokens_of
from clreduce.report.literals import code_span, fenced


@dataclass(frozen=True)
class Bug:
    signature: str
    device: str | None
    folder: str
    """Of the smallest result, from the campaign's folder."""
    tokens: int | None
    """None, like `kernel`, until one of the inputs is reduced."""
    kernel: str | None
    inputs: tuple[str, ...]
    title: str
    """The signature without offsets."""
    unconfirmed: bool
    bytes: int | None
    """For SPIR-V."""

    @staticmethod
    def of(group: Sequence[Finding], out: Path) -> "Bug":
        results = [(each.reduced, each) for each in group if each.reduced]
        case, best = min(
            results,
            key=lambda pair: (pair[1].is_unconfirmed, rank(pair[0])),
            default=(None, group[0]),
        )
        return Bug(
            " and ".join(map(str, best.job.criteria.signatures)),
            best.job.setup.context.platform if best.job.setup.context else None,
            best.folder.relative_to(out).as_posix(),
            tokens_of(case) if case else None,
            case.programs[0].text() if case else None,
            tuple(each.input for each in group),
            " and ".join(signature.title for signature in best.job.criteria.signatures),
            best.is_unconfirmed,
            in_bytes(tokens_of(case), case) if case else None,
        )


@dataclass(frozen=True)
class Index:
    bugs: tuple[Bug, ...]
    others: Mapping[str, str]
    """For each input that is in no group, the reason."""
    finished: bool
    out: Path

    @staticmethod
    def of(
        findings: Sequence[Finding], others: Mapping[str, str], finished: bool, out: Path
    ) -> "Index":
        bugs = tuple(Bug.of(group, out) for group in grouped(findings, by_kernel=True))
        return Index(bugs, others, finished, out)

    @property
    def exit_code(self) -> int:
        return int(not self.bugs) if self.finished else 130

    @property
    def summary(self) -> str:
        failing = sum(len(bug.inputs) for bug in self.bugs)
        return (
            f"{len(self.bugs)} distinct bug{'' if len(self.bugs) == 1 else 's'} in {failing} of "
            f"{failing + len(self.others)} inputs{'' if self.finished else ' so far'}"
        )

    def files(self) -> dict[str, Data]:
        bugs = [asdict(bug) for bug in self.bugs]
        fields = {"version": 1, "bugs": bugs, "others": self.others, "finished": self.finished}
        blocks = [f"# {self.summary}"]
        for number, bug in enumerate(self.bugs, 1):
            doubt = " (unconfirmed)" if bug.unconfirmed else ""
            blocks += [f"## {number}. {code_span(bug.title)}{doubt}", *_described(bug)]
        if self.others:
            lines = (f"- {code_span(name)}: {code_span(why)}" for name, why in self.others.items())
            blocks += ["## Other inputs", "\n".join(lines)]
        text = "\n\n".join(blocks) + "\n"
        return {
            "index.json": Data(f"{json.dumps(fields, indent=2)}\n".encode()),
            "INDEX.md": Data(text.encode(errors="backslashreplace")),
        }


def _described(bug: Bug) -> list[str]:
    inputs = f"{f'On {code_span(bug.device)}, from' if bug.device else 'From'} these inputs:"
    listed = [inputs, "\n".join(f"- {code_span(name)}" for name in bug.inputs)]
    if bug.kernel is None:
        return [f"Not reduced yet, in {code_span(bug.folder)}.", *listed]
    size = f"{bug.bytes:,} bytes" if bug.bytes else f"{bug.tokens:,} tokens"
    link = f"[The report]({quote(bug.folder)}/REPORT.md), on {size}:"
    return [link, fenced(bug.kernel, "text" if bug.bytes else "c"), *listed]
