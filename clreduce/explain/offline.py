"""What the report says of an offline compiler's failure, and of a user's script."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clreduce.case.edit import apply
from clreduce.case.model import Case
from clreduce.case.order import rank
from clreduce.driver.compiler.known import recognised
from clreduce.driver.compiler.output import failing_pass, last_message, without_colours
from clreduce.driver.compiler.runner import version_of
from clreduce.errors import InputError
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.predicates.user_code import Function, Script
from clreduce.oracle.run import Run
from clreduce.passes.experiment.command import lower_optimisation
from clreduce.report.findings import CompilerFacts, Findings, UserScript
from clreduce.report.shell import REPRO, run_repro, shell_files
from clreduce.text import read_text

_LONGEST_SCRIPT = 100_000


def user_scripts(run: Run, oracle: Oracle) -> tuple[UserScript, ...]:
    """Each with what it prints for the result. A function with no file has nothing to send."""
    found: dict[str, UserScript] = {}
    for predicate in oracle.predicates:
        if isinstance(predicate, Script):
            file, function, output = predicate.path, "", predicate.execute(run).output
        elif isinstance(predicate, Function) and not predicate.spec.startswith("<"):
            name, _, function = predicate.spec.rpartition(":")
            file, output = Path(name), ""
        else:
            continue
        # Its name is the user's own, like all names that are not sent.
        path = f"predicate{len(found) + 1 if found else ''}{file.suffix}"
        found[path] = UserScript(path, _text_of(file), function, output)
    return tuple(found.values())


def _text_of(file: Path) -> str | None:
    try:
        text = read_text(file, _LONGEST_SCRIPT + 8)
    except InputError:
        return None
    return text if file.stat().st_size <= _LONGEST_SCRIPT else None


def compiler_facts(findings: Findings, oracle: Oracle, finished: bool) -> CompilerFacts:
    case, seen = findings.case, findings.observation
    output = seen.log if seen else ""
    facts = CompilerFacts(version_of(case.compiler), output, failing_pass(output))
    if not finished:
        return facts
    facts = replace(facts, levels=tuple(_lower_levels(case, oracle)))
    has_died = seen and seen.outcome != "ok"
    return (
        _with_ir(facts, case, oracle)
        if recognised(case.compiler)[1].is_clang and has_died
        else facts
    )


def _lower_levels(case: Case, oracle: Oracle) -> Iterator[tuple[str, bool]]:
    for edit in lower_optimisation(case):
        lower = apply(case, [edit])
        if rank(lower) < rank(case):
            level = next(word for word in reversed(lower.compiler) if word.startswith("-O"))
            yield level, oracle.new_run(lower).observe().outcome == "ok"


def _with_ir(facts: CompilerFacts, case: Case, oracle: Oracle) -> CompilerFacts:
    """The IR that goes into the part of clang that fails."""
    is_cc1 = "-cc1" in case.compiler
    emit = ("-emit-llvm", "-w", "-o", "-") if is_cc1 else ("-S", "-emit-llvm", "-w", "-o", "-")
    unoptimised = ("-disable-llvm-passes",) if is_cc1 else ("-Xclang", "-disable-llvm-passes")
    for part, flags in ("back end", emit), ("optimiser", (*emit, *unoptimised)):
        run = oracle.new_run(replace(case, compiler=(*case.compiler, *flags)))
        seen = run.observe()
        if seen.outcome == "ok" and (ir := re.search(r"^; ModuleID.*", seen.log, re.M | re.S)):
            return replace(facts, part=part, ir=ir[0])
        if not oracle.showing(run, tries=1):
            return facts
    return replace(facts, part="front end")


def confirmed_by_shell(findings: Findings, oracle: Oracle) -> tuple[Findings, list[str]]:
    """Runs repro.sh. Also gives remarks for the user."""
    case = findings.sent or findings.case
    files = shell_files(case, findings.failure, findings.scripts)
    if REPRO not in files or not shutil.which("sh"):
        return findings, []
    finished = run_repro(case, files, 2 * oracle.criteria.strict_limits.call)
    oracle.runners.count_runs(1)
    facts, output = findings.compiler, without_colours(finished.output).rpartition("FAIL")[0]
    is_alike = facts is None or bool(last_message(output)) >= bool(last_message(facts.output))
    if finished.returncode == 1 and is_alike:
        # Only this run lets LLVM look up the names in its stack dump.
        if facts and "Stack dump" in facts.output:
            facts = replace(facts, output=output)
        confirmed = f"The result was confirmed by running {REPRO}."
        return replace(findings, confirmed=confirmed, compiler=facts), []
    why = "" if facts else " The script may need files beside it: add those to the archive."
    confirmed = f"The result fails in clreduce, but {REPRO} did not show that.{why}"
    return replace(findings, confirmed=confirmed), [confirmed]
