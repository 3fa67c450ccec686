"""Lets a folder run a script or a compiler, or use a risky option, only if this user chose it.

The choice is remembered outside the folder, so a stranger's folder cannot claim it.
"""

import hashlib
import json
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from clreduce.case.confinement import confined
from clreduce.case.model import Case
from clreduce.case.moves import with_options
from clreduce.case.received import unsafe_options
from clreduce.driver.compiler.command import Words, is_reduction_of, typed
from clreduce.driver.compiler.parsing import parse_command
from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.oracle import predicates
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.predicates.user_code import UserCode
from clreduce.syntax.options import split_options
from clreduce.system.files import write_atomically
from clreduce.workdir.folder import Workdir
from clreduce.workdir.state import Job


def _record(*words: str) -> Path:
    digest = hashlib.sha256(ascii(words).encode()).hexdigest()
    return platformdirs.user_state_path("clreduce") / "started-here" / digest


def trust(*words: str) -> None:
    with suppress(OSError):
        write_atomically(_record(*words), b"")


def is_trusted(*words: str) -> bool:
    return _record(*words).exists()


def owner_of(folder: Path) -> str:
    """What a folder's options are remembered under. A reduction keeps them when it is moved."""
    with suppress(InputError):
        return Workdir(folder).read_state().job.identity
    return str(folder.resolve())


def trust_case(owner: str, case: Case, folder: Path) -> None:
    """For a case that this user has made. Only what a stranger's would be refused is remembered."""
    for option in unsafe_options(case):
        trust(owner, "option", option)
    if case.compiler:
        _trust_command(owner, case.compiler)
    with suppress(InputError):
        if confined(case, folder) == case:
            return
    trust(owner, "sources")


def may_name_other_files(owner: str) -> bool:
    """Whether the folder's sources may refer to files outside it, as this user's input did."""
    return is_trusted(owner, "sources")


def check_options(owner: str, case: Case, given: str) -> None:
    """Refuses a stored option that could reach outside the folder, unless this user gave it."""
    theirs = (option for option in unsafe_options(case) if option not in split_options(given))
    if refused := [o for o in dict.fromkeys(theirs) if not is_trusted(owner, "option", o)]:
        raise InputError(
            f"The case has build options that are not known to be harmless: {' '.join(refused)}\n"
            "A compiler's options can read and overwrite your files. If you trust these, give "
            "them again with --options."
        )
    for option in set(unsafe_options(case)).intersection(split_options(given)):
        trust(owner, "option", option)


def _trust_command(owner: str, words: Words) -> None:
    with suppress(OSError):
        write_atomically(_record(owner, "compiler"), json.dumps(words).encode())


def check_command(owner: str, case: Case, given: str | None) -> None:
    """Refuses a stored command, unless this user gave it, or one that it is a reduction of."""
    if given and not case.compiler:
        raise InputError(
            "This reduction tests no compiler, and cannot take one on. For that, start a new one "
            "with its folder as INPUT."
        )
    chosen: Words = parse_command(given)[0] if given else ()
    with suppress(OSError, ValueError):
        chosen = chosen or tuple(json.loads(_record(owner, "compiler").read_bytes()))
    if not case.compiler:
        return
    if not (chosen and is_reduction_of(case.compiler, chosen)):
        command = shlex.quote(typed(case.compiler))
        command = command if command.isprintable() else ascii(command)
        raise InputError(
            f"The case runs another command than this --compiler: {command}\nFor another compiler, "
            "use `clreduce verify`, or start a new reduction with the folder as INPUT."
            if given
            else "The case runs a command, which a folder may not start by itself. If you trust "
            f"it, give it again: --compiler {command}"
        )
    if given:
        _trust_command(owner, chosen)


def check_stored_options(
    job: Job, cases: Iterable[Case], given: str, compiler: str | None = None
) -> None:
    """Give the cases from the first on, as a command that is trusted covers its reductions."""
    for case in cases:
        check_command(job.identity, case, compiler)
        check_options(job.identity, with_options(case, job.setup.reference_options), given)


def predicates_of(job: Job, options: Options) -> list[Predicate]:
    """The job's predicates. Code runs only if this user chose it, now or at the start."""
    given = [p for spec in options.predicates for p in predicates.parse(spec) if p.runs_user_code]
    chosen = []
    for spec in job.predicates:
        if known := predicates.built_in(spec):
            chosen.append(known)
        else:
            chosen.append(given.pop(0) if given else _remembered(job, spec))
    if given:
        raise InputError(
            f"This reduction is tested by {' and '.join(job.predicates)}, and cannot take on "
            f"{given[0].spec}. For that, start a new one with its folder as INPUT."
        )
    return chosen


def _remembered(job: Job, spec: str) -> Predicate:
    if not is_trusted(job.identity, spec):
        raise InputError(
            f"This reduction runs the predicate '{spec}', which a folder may not start by "
            "itself. If you trust it, give it again with --predicate."
        )
    try:
        return predicates.parse(spec)[0]
    except InputError:
        raise InputError(
            f"The predicate '{spec}' can no longer be loaded. Give it again with --predicate."
        ) from None


def trusting(
    job: Job,
    chosen: Sequence[Predicate],
) -> Job:
    """The job with the user's scripts under their present names, remembered for next time."""
    signatures = list(job.criteria.signatures)
    for index, predicate in enumerate(chosen):
        if isinstance(predicate, UserCode):
            trust(job.identity, predicate.spec)
            signatures[index] = predicate.signature()
    criteria = replace(job.criteria, signatures=tuple(signatures))
    return replace(job, predicates=tuple(predicate.spec for predicate in chosen), criteria=criteria)
