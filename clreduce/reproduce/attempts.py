"""The experiments in which to look for the failure, the likeliest first."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from math import prod

from clreduce.case.arguments.specs import describe
from clreduce.case.model import Case
from clreduce.case.outlines import ANY_KERNEL, outline, types_given
from clreduce.case.steps import (
    Build,
    Compile,
    CreateKernel,
    FetchBinaries,
    Launch,
    Link,
    QueryKernel,
    ReloadBinaries,
    Step,
)
from clreduce.case.units import unit_of
from clreduce.errors import InputError
from clreduce.inputs.arguments import given_arguments, with_expectations
from clreduce.inputs.loading import Input
from clreduce.options import Options
from clreduce.reproduce.guessing import launches_of
from clreduce.syntax.tree import Function, Opaque
from clreduce.syntax.unit import Unit

LARGE_LAUNCH = 4096
"""Work-items. Oclgrind is slow on more, so parts of such a launch are tried first."""


@dataclass(frozen=True)
class Attempt:
    case: Case
    guessed: bool = False
    """The launch is ours, so its undefined behaviour is no fault of the user's."""
    extra: bool = False
    """It only makes host calls that are seldom to blame."""
    part: str = ""
    """Which work-groups of the user's large launch it runs: the `first` or the `last`."""
    whole: Case | None = None
    """For such a part, the user's own launch."""

    def __str__(self) -> str:
        """As the options that would give its last launch."""
        if not self.case.launches:
            return "no launch"
        launch = self.case.launches[-1]
        if self.part:
            return f"the {self.part} {prod(launch.global_size)} work-items of {launch.kernel}"
        words = ["--kernel", launch.kernel, "--global", ",".join(map(str, launch.global_size))]
        words += ["--local", ",".join(map(str, launch.local_size))] if launch.local_size else []
        words += [word for a in launch.arguments for word in ("--arg", describe(a, self.case))]
        return shlex.join(words)


def attempts(given: Input, case: Case, options: Options) -> Iterator[Attempt]:
    """`case` is the input's, on the devices to try."""
    _check_sizes(options)
    if case.launches and not options.args:
        case = with_expectations(_resized(case, options), options)
        yield from with_parts(case)
    elif options.names_launch or (given.is_bare and given.uses_device):
        yield from _inferred(_without_launches(case), options, given.minds_host_calls)
    else:
        yield Attempt(case)


def _check_sizes(options: Options) -> None:
    sizes, group = options.global_size, options.local_size
    if sizes and group and len(sizes) != len(group):
        raise InputError("--global and --local must have as many dimensions as each other.")


def _without_launches(case: Case) -> Case:
    steps = tuple(step for step in case.steps if isinstance(step, Build | Compile | Link))
    return replace(case, steps=steps, memory=(), expectations=(), expected_text=None)


def _resized(case: Case, options: Options) -> Case:
    kernels = dict.fromkeys(launch.kernel for launch in case.launches)
    if options.kernel and options.kernel not in kernels:
        raise InputError(
            f"The case launches no kernel '{options.kernel}', only {', '.join(kernels)}."
        )

    def resized(launch: Launch) -> Launch:
        sizes, group = tuple(options.global_size), tuple(options.local_size)
        if options.kernel not in (None, launch.kernel):
            return launch
        return replace(
            launch, global_size=sizes or launch.global_size, local_size=group or launch.local_size
        )

    return case.with_each(Launch, resized)


def with_parts(case: Case, guessed: bool = False) -> Iterator[Attempt]:
    largest = max(prod(launch.global_size) for launch in case.launches)
    for last in (False, True) if largest > LARGE_LAUNCH else ():
        few = case.with_each(Launch, partial(_part, last=last))
        few = replace(few, expectations=(), expected_text=None)
        part = "" if guessed else "last" if last else "first"
        yield Attempt(few, guessed=True, part=part, whole=None if guessed else case)
    yield Attempt(case, guessed)


def _part(launch: Launch, last: bool) -> Launch:
    """Its first or last few work-groups."""
    group = launch.local_size or (1,) * len(launch.global_size)
    sizes = tuple(
        min(size, width * (max(1, 256 // prod(group)) if axis == 0 else 1))
        for axis, (size, width) in enumerate(zip(launch.global_size, group, strict=True))
    )
    if not last:
        return replace(launch, global_size=sizes)
    starts = zip_longest(launch.offset, launch.global_size, sizes, fillvalue=0)
    return replace(launch, global_size=sizes, offset=tuple(o + all - few for o, all, few in starts))


def _inferred(case: Case, options: Options, host_calls: bool) -> Iterator[Attempt]:
    program = case.programs[-1].name
    unit = unit_of(case, program)
    if (module := case.programs[-1].module) and (options.args or options.kernel):
        given = types_given([*given_arguments(unit, None, options.args)])
        unit = outline(module, ((options.kernel or ANY_KERNEL, given),))
    built = next(step.program for step in reversed(case.steps) if isinstance(step, Build | Link))
    kernels = _chosen_kernels(unit, options)
    if options.kernel and not kernels:
        yield Attempt(_on_trust(case, built, unit, options))
        return
    # What the user has spelt out in full is no guess of ours, even where we pick the groups.
    takes_nothing = len(kernels) == 1 and not kernels[0].parameters
    guessed = not (options.global_size and (options.args or takes_nothing))
    if guessed:
        yield Attempt(_then(case, *(CreateKernel(built, k.name) for k in kernels if host_calls)))
    launches = [launches_of(case, built, unit, kernel, options) for kernel in kernels]
    for launched in (each for row in zip_longest(*launches) for each in row if each):
        yield from with_parts(with_expectations(launched, options), guessed)
        if not guessed:
            break
    if not host_calls:
        return
    queries = [QueryKernel(built, kernel.name) for kernel in kernels]
    yield Attempt(_then(case, *queries, FetchBinaries(built)), extra=True)
    yield Attempt(_then(case, ReloadBinaries(built), *queries), extra=True)
    if len(case.steps) == 1 and isinstance(build := case.steps[0], Build):
        compiled = Compile(program, build.options, build.devices)
        linked = Link("linked", (program,), devices=build.devices)
        yield Attempt(replace(case, steps=(compiled, linked)), extra=True)


def _then(case: Case, *steps: Step) -> Case:
    return replace(case, steps=(*case.steps, *steps))


def _chosen_kernels(unit: Unit, options: Options) -> list[Function]:
    names = ", ".join(kernel.name for kernel in unit.kernels) or "none"
    if options.kernel:
        kernels = [kernel for kernel in unit.kernels if kernel.name == options.kernel]
        unread = (unit.view.texts[node.first : node.end] for node in unit.find(Opaque))
        if not kernels and not any(options.kernel in texts for texts in unread):
            raise InputError(f"There is no kernel '{options.kernel}'. Found: {names}.")
        return kernels
    if not options.args:
        return unit.kernels
    fitting = [k for k in unit.kernels if len(k.parameters) == len(options.args)]
    if len(fitting) != 1 and len(unit.kernels) != 1:
        raise InputError(f"Say with --kernel which kernel gets the arguments. Found: {names}.")
    return fitting or unit.kernels


def _on_trust(case: Case, program: str, unit: Unit, options: Options) -> Case:
    """The launch of a kernel whose signature we cannot read."""
    assert options.kernel
    if not options.args:
        return _then(case, CreateKernel(program, options.kernel))
    pairs = list(given_arguments(unit, None, options.args))
    sizes = tuple(options.global_size or options.local_size or (16,))
    arguments = tuple(argument for argument, _ in pairs)
    launch = Launch(program, options.kernel, sizes, tuple(options.local_size), arguments)
    return replace(_then(case, launch), memory=tuple(memory for _, memory in pairs if memory))
