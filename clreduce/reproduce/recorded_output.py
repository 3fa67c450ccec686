"""Checks a recording's launches and transfers for wrong output, and counts what it checked."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from threading import Event, Lock
from typing import NamedTuple

from clreduce.capture.history import with_history
from clreduce.capture.listing import counted
from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import Replay, replay_of
from clreduce.capture.sequence import Sequence as Commands
from clreduce.capture.sequence import audit, sequences
from clreduce.capture.transcript import Transcript, last_commands
from clreduce.case.model import Case, Context
from clreduce.case.moves import first_steps, on_one_device
from clreduce.driver.devices import platform_of, select
from clreduce.driver.observation import Observation
from clreduce.errors import InputError
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.faults import fatal_error, reports
from clreduce.oracle.checkers.oclgrind.mapping import mappings
from clreduce.oracle.checkers.oclgrind.runner import Checks, Oclgrind
from clreduce.oracle.compare.assessment import assess_differences
from clreduce.oracle.compare.comparison import differences
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.oracle.predicates.wrong_output import seen_differences
from clreduce.oracle.run import Limits, Run
from clreduce.oracle.runners import Runners, Setup
from clreduce.reproduce.diagnosis import diagnose
from clreduce.reproduce.macros import with_driver_macros
from clreduce.reproduce.recorded_tally import Finding, Kind, Tally
from clreduce.reproduce.survey import Survey, visit_device

REPLAY_SECONDS = 10.0
RACE_RUNS = 20
"""How often a sequence is replayed before it counts as right."""
_REFERENCE_SECONDS = 120.0
_QUIET_SECONDS = 5.0

Say = Callable[[str], None]


def reference_context(selector: str | None) -> Context:
    return select(selector or "oclgrind")


class Found(NamedTuple):
    case: Case | None
    """Wrong output. Failing that, the first that is unconfirmed, or else is undefined."""
    has_checked: bool


def find_wrong_output(
    recording: Recording,
    calls: Sequence[Call] | None,
    reference: str | None,
    jobs: int | None,
    say: Say,
) -> Found:
    """With no `calls` named, it checks the transfers too."""
    options = Options(predicates=["wrong-output"], reference=reference, jobs=jobs)
    launches = [call for call in (recording.calls if calls is None else calls) if call.is_launch]
    tally = Tally(recording, launches, reference or "", say)
    with _Checker(recording, options) as checker:
        try:
            for finding in checker.transfers(say) if calls is None else ():
                tally.add_transfers(finding)
            if not tally.wrong:
                _check_launches(checker, tally, options.cores, say)
        except KeyboardInterrupt:
            tally.report()
            say(f"To go on, run it again with no application: --out {recording.folder.parent}")
            raise
    tally.finish()
    return Found(tally.best_case(), tally.has_checked)


def _check_launches(checker: "_Checker", tally: Tally, jobs: int, say: Say) -> None:
    """Findings count in the launches' order, so that the case does not depend on `jobs`."""
    todo, told = tally.unchecked(), time.monotonic()
    if todo:
        say(f"Checking {counted(len(todo), 'distinct launch', 'es')}, {jobs} at a time.")
    with ThreadPoolExecutor(jobs) as threads:
        try:
            futures = [threads.submit(checker.launch, call) for call in todo]
            for number, (call, future) in enumerate(zip(todo, futures, strict=True)):
                while wait([future], 0.2).not_done or time.monotonic() > told + _QUIET_SECONDS:
                    if time.monotonic() > told + _QUIET_SECONDS:
                        say(f"  {number:,} of {len(todo):,} done. Now at {call}.")
                        told = time.monotonic()
                tally.add(call, future.result())
                if tally.wrong:
                    break
        finally:
            checker.cancel.set()
            threads.shutdown(cancel_futures=True)


class _Checker(ExitStack):
    """Its drivers serve all launches, as starting one costs more than most checks."""

    def __init__(self, recording: Recording, options: Options) -> None:
        super().__init__()
        self._recording, self._options = recording, options
        self._oclgrind = self.enter_context(Oclgrind(options.cores))
        self._reference = reference_context(options.reference)
        self._runners: dict[Context, Runners] = {}
        self._lock = Lock()
        self.cancel = Event()

    def _runners_for(self, case: Case) -> Runners:
        assert case.context
        with self._lock:
            if case.context not in self._runners:
                is_oclgrind = platform_of(self._reference).is_oclgrind
                setup = Setup(case.context, None if is_oclgrind else self._reference)
                runners = Runners(setup, self._options.cores, self._oclgrind, self.cancel)
                self._runners[case.context] = self.enter_context(runners)
            return self._runners[case.context]

    def launch(self, call: Call) -> Finding:
        try:
            alone = replay_of(self._recording, [call])
            if not alone.outputs and call.entry.pending:
                return Finding("skipped", "it was not waited for, so its output is not known")
            if self._agrees(alone):
                return Finding("right")
            finding = self._assessed(alone.case)
            if finding.kind != "right" or self._is_faithful(alone):
                return finding
            # Alone it gives other bytes than it did in the application.
            longer = next(filter(self._is_faithful, with_history(self._recording, call)), None)
            if longer:
                return self._assessed(longer.case)
            return Finding("skipped", "the application got other values than any replay gives")
        except InputError as problem:
            return Finding("skipped", str(problem))

    def _agrees(self, replay: Replay) -> bool:
        """Whether the application got allowed values. That spares the device's runs, and the
        search for undefined behaviour, which takes most of the time."""
        runners = self._runners_for(replay.case)
        if driver := runners.reference:
            case = on_one_device(replay.case, driver.context)
        else:
            driver = self._oclgrind.driver(Checks.NONE)
            case = next(mappings(replay.case, driver.context))
        right = driver.run(case, timeout=_REFERENCE_SECONDS, outputs=True, cancel=self.cancel)
        if right.outcome != "ok" or right.printed:
            return False
        if fatal_error(right.messages) or any(reports(right.messages)):
            return False
        if _alike(replay.case, right, replay.outputs):
            return True
        seen = replace(right, outputs=replay.outputs)
        limits = Tolerance(), _REFERENCE_SECONDS, self.cancel
        assessment = assess_differences(self._oclgrind, replay.case, right, seen, *limits)
        return not assessment.forbidden

    def _is_faithful(self, replay: Replay) -> bool:
        driver = self._runners_for(replay.case).driver
        assert driver
        seen = driver.run(replay.case, timeout=REPLAY_SECONDS, outputs=True, cancel=self.cancel)
        return seen.outcome == "ok" and _alike(replay.case, seen, replay.outputs)

    def _assessed(self, case: Case) -> Finding:
        given = load(case, self._options)
        visit = visit_device(given, self._runners_for(case), self._options)
        tried = visit.found or visit.undefined or visit.tried[-1]
        if visit.found or visit.undefined:
            diagnosis = diagnose(Survey(given, (visit,)))
            if visit.found:
                kind: Kind = "unconfirmed" if diagnosis.kind == "unconfirmed" else "wrong"
                return Finding(kind, diagnosis.summary, replace(case, predicates=("wrong-output",)))
            return Finding("undefined", diagnosis.summary.partition("\n")[0], case)
        run = tried.run
        is_compared = run.observe().outcome == "ok" and run.run_reference() is not None
        if not is_compared or (run.is_own_reference() and not run.runners.reference):
            return Finding("skipped", tried.description)
        return Finding("skipped", tried.description) if tried.blame.cause else Finding("right")

    def transfers(self, say: Say) -> Iterator[Finding]:
        """One finding for the commands of each process and context."""
        for last in last_commands(self._recording):
            try:
                yield self._stream(Transcript(self._recording, last), say)
            except InputError as problem:
                yield Finding("skipped", f"the commands could not be replayed: {problem}")

    def _stream(self, transcript: Transcript, say: Say) -> Finding:
        if transcript.omitted:
            say(f"The first {transcript.omitted:,} commands move too many bytes to be followed.")
        found = audit(transcript)
        launches = [line.call for line in transcript.lines if line.call.is_launch]
        if found.wrong:
            say(f"The application got other bytes at {found.wrong[0]} than its transfers give.")
            candidates = sequences(self._recording, found.wrong[0])
        elif any(not launch.entry.waited for launch in launches):
            candidates = sequences(self._recording, transcript.lines[-1].call, whole=True)
        else:
            return Finding("right", compared=found.compared)
        for commands in candidates:
            say(f"Replaying {len(commands.case.steps):,} steps with their queues and events.")
            if commands.race:
                say(commands.race)
            finding = self._replayed(commands)
            if finding.kind != "right":
                break
        if finding.kind == "right" and found.wrong:
            why = f"{found.wrong[0]} gave the application wrong bytes, and no replay does"
            return Finding("skipped", f"{why}: that is rare, or it lies in the application")
        covers = tuple(call for call in launches if not call.entry.waited)
        return replace(finding, compared=found.compared, covers=covers)

    def _replayed(self, commands: Commands) -> Finding:
        case = commands.case
        runners = self._runners_for(case)
        assert runners.driver
        case = with_driver_macros(case, runners.driver, _REFERENCE_SECONDS)

        def differs(count: int) -> bool:
            part = first_steps(case, count)
            run = Run(part, runners, Limits(REPLAY_SECONDS, _REFERENCE_SECONDS), outputs=True)
            run.run_reference()
            runs = (run.again() for _ in range(RACE_RUNS if count == len(case.steps) else 2))
            return any(seen_differences(each) for each in runs)

        if not differs(len(case.steps)):
            run = Run(case, runners, Limits(REPLAY_SECONDS, _REFERENCE_SECONDS), outputs=True)
            right = run.run_reference()
            if right is None or run.is_own_reference() or run.observe().outcome != "ok":
                return self._assessed(case)
            if not _alike(case, right, commands.seen):
                why = f"the application read other values than {RACE_RUNS} replays give"
                return Finding("skipped", f"{why}: that is rare, or it lies in the application")
            return Finding("right")
        # The first step that leaves wrong bytes is the one to blame, and not all that pass them on.
        count = bisect_left(range(len(case.steps)), True, key=differs)
        for each in first_steps(case, count), case:
            for _ in range(RACE_RUNS // 4):
                if (finding := self._assessed(each)).kind != "right":
                    return finding
        return finding


def _alike(case: Case, seen: Observation, outputs: Mapping[str, bytes]) -> bool:
    return not differences(case, seen, replace(seen, outputs=outputs), Tolerance())
