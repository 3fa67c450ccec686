"""The index of a campaign: its distinct bugs, and the inputs that showed none."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from clreduce.case.order import rank, tokens_of
from clreduce.reduction.documents import write_document
from clreduce.reduction.grouping import Finding, grouped
from clreduce.report.files import write_atomically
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

    @staticmethod
    def of(group: Sequence[Finding], out: Path) -> "Bug":
        results = [(each.reduced, each) for each in group if each.reduced]
        case, best = min(results, key=lambda pair: rank(pair[0]), default=(None, group[0]))
        return Bug(
            " and ".join(map(str, best.job.charge.signatures)),
            best.job.setup.context.platform if best.job.setup.context else None,
            best.folder.relative_to(out).as_posix(),
            tokens_of(case) if case else None,
            case.programs[0].files[0].text if case else None,
            tuple(each.input for each in group),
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
            f"{len(self.bugs)} distinct bug{'s' * (len(self.bugs) != 1)} in {failing} of "
            f"{failing + len(self.others)} inputs{'' if self.finished else ' so far'}"
        )

    def write(self) -> None:
        fields = {name: value for name, value in asdict(self).items() if name != "out"}
        write_document(self.out / "index.json", fields, indent=2)
        blocks = [f"# {self.summary}"]
        for number, bug in enumerate(self.bugs, 1):
            blocks += [f"## {number}. {code_span(bug.signature)}", *_described(bug)]
        if self.others:
            lines = (f"- {code_span(name)}: {code_span(why)}" for name, why in self.others.items())
            blocks += ["## Other inputs", "\n".join(lines)]
        text = "\n\n".join(blocks) + "\n"
        write_atomically(self.out / "INDEX.md", text.encode(errors="backslashreplace"))


def _described(bug: Bug) -> list[str]:
    inputs = f"{f'On {code_span(bug.device)}, from' if bug.device else 'From'} these inputs:"
    listed = [inputs, "\n".join(f"- {code_span(name)}" for name in bug.inputs)]
    if bug.kernel is None:
        return [f"Not reduced yet, in {code_span(bug.folder)}.", *listed]
    link = f"[The report]({quote(bug.folder)}/REPORT.md), on {bug.tokens:,} tokens:"
    return [link, fenced(bug.kernel, "c"), *listed]
