"""The first half of a reduction: from an input to a folder that can be resumed."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Event

from clreduce.case.moves import with_options
from clreduce.case.order import in_bytes, tokens_of
from clreduce.commands.finishing import Start
from clreduce.explain.notes import about_input
from clreduce.inputs.loading import Input, as_asked_for
from clreduce.inputs.original import input_origins, original_files
from clreduce.options import Options
from clreduce.oracle.controls import accepts_empty_file, control_fails
from clreduce.progress import Watcher
from clreduce.reduction.checkpoints import Checkpoints
from clreduce.reproduce.calibration import Calibration, calibrate
from clreduce.reproduce.diagnosis import explanation, other_verdicts, verdict_on
from clreduce.reproduce.reproduction import Reproduction
from clreduce.reproduce.survey import Survey, surveyed
from clreduce.result import Result
from clreduce.system.timing import Timing
from clreduce.workdir.claiming import claimed
from clreduce.workdir.folder import Workdir
from clreduce.workdir.state import Job, State
from clreduce.workdir.trust import trust_case, trusting


@contextmanager
def started(
    given: Input,
    options: Options,
    watcher: Watcher | None,
    patient: bool = True,
    cancel: Event | None = None,
) -> Iterator[Start | Result]:
    """Where the search starts, or the result if there is no failure."""
    watcher, timing = watcher or Watcher(), Timing(options.cores)
    with (
        claimed(options.out, given.name, watcher.say) as workdir,
        surveyed(given, options, watcher, patient, cancel) as survey,
    ):
        if survey.found is None:
            yield _no_failure(survey, workdir, time.monotonic() - timing.started)
            return
        for line in other_verdicts(survey):
            watcher.say(line)
        notes = _announce(survey.found, options, watcher)
        timing.begin("calibration")
        calibration = calibrate(survey.found, given.choices, options)
        job = _job(given, calibration, notes, options)
        _warn(survey.found, calibration, job, watcher)
        case, oracle = calibration.case, calibration.oracle
        checkpoints = Checkpoints(workdir, State(job), case, watcher, lambda: survey.runs, timing)
        trust_case(job.identity, with_options(case, options.reference_options), workdir.path)
        # Until the state is written the folder counts as empty. From then on it can be resumed.
        originals = original_files(given, workdir.path)
        workdir.save_start(case, originals)
        attempt = calibration.reproduction.attempt
        whole = as_asked_for(
            replace(attempt.whole or attempt.case, predicates=()), options.build_for
        )
        workdir.save_input(whole, case, input_origins(given, originals))
        workdir.save_state(checkpoints.state)
        checkpoints.keep(case)
        checkpoints.save()
        workdir.show_original()
        yield Start(checkpoints, oracle.runners, oracle.predicates, case, calibration.observation)


def _no_failure(survey: Survey, workdir: Workdir, seconds: float) -> Result:
    tokens = tokens_of(survey.given.case)
    result = Result(
        status="undefined-behaviour" if survey.undefined else "not-reproduced",
        predicate=" and ".join(c[0].spec if len(c) == 1 else "auto" for c in survey.given.choices),
        signature=None,
        tokens_before=tokens,
        tokens_after=tokens,
        bytes_before=in_bytes(tokens, survey.given.case),
        bytes_after=in_bytes(tokens, survey.given.case),
        driver_runs=survey.runs,
        seconds=round(seconds, 2),
        message=explanation(survey),
        out=workdir.path,
    )
    workdir.save_result(result)
    return result


def _announce(found: Reproduction, options: Options, watcher: Watcher) -> tuple[str, ...]:
    """Says what was found. Returns the notes on the input, which the report repeats."""
    notes = about_input(found, options.allow_undefined)
    for note in notes:
        watcher.say("\n  ".join([note.text, *note.quotes]))
    watcher.say("\n".join(verdict_on(found)))
    if found.attempt.guessed and found.attempt.case.launches:
        watcher.say(f"The launch: {found.attempt}")
    if found.examination and found.examination.unchecked and not found.blame.doubts:
        watcher.say(f"Undefined behaviour is not checked for now: {found.examination.unchecked}.")
    return tuple(dict.fromkeys(note.text for note in notes))


def _job(given: Input, calibration: Calibration, notes: tuple[str, ...], options: Options) -> Job:
    oracle, attempt = calibration.oracle, calibration.reproduction.attempt
    job = Job(
        identity=secrets.token_hex(16),
        input_name=given.name,
        predicates=tuple(predicate.spec for predicate in oracle.predicates),
        setup=oracle.runners.setup,
        criteria=oracle.criteria,
        rate=calibration.rate,
        tokens_before=tokens_of(given.case),
        notes=notes,
        guessed=attempt.guessed and not (attempt.part or options.args),
        keep_names=options.keep_names,
        skipped=tuple(sorted(options.skipped)),
        vendor=options.vendor,
        control_fails=control_fails(calibration.case, oracle),
    )
    return trusting(job, oracle.predicates)


def _warn(found: Reproduction, calibration: Calibration, job: Job, watcher: Watcher) -> None:
    oracle = calibration.oracle
    if (usual := calibration.reproduction.description) != found.description:
        watcher.say(f"Most runs fail in another way, so that is the one to keep: {usual}")
    if job.criteria.repeats.rate < 1:
        watcher.say(f"The failure comes and goes: it showed in {job.rate}.")
    doubtful = job.control_fails or any(p.runs_user_code for p in oracle.predicates)
    if doubtful and accepts_empty_file(calibration.case, oracle):
        watcher.say(
            "Warning: the predicate accepts an empty file, so nothing of the source will be left. "
            "Unless the source plays no part in this bug, make the predicate stricter."
        )
