"""The options that commands share, and how they become `Options`."""

import re
from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from clreduce.case.arguments.specs import parse_sizes
from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.syntax.options import define_option, include_option


def _flag(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False
    )


_BUG, _BUILD, _LAUNCH, _RIGHT, _SEARCH = (
    "The failure",
    "The build",
    "The launch",
    "Right answers",
    "The search",
)
Command = Callable[..., None]
Text = str | None
Texts = list[str] | None

Input = Annotated[
    Path,
    typer.Argument(
        metavar="INPUT",
        help="A .cl, .spv or .spvasm file, a case.toml or its folder, or another tool's file.",
        show_default=False,
    ),
]
Folder = Annotated[
    Path, typer.Argument(metavar="DIR", help="An output folder.", show_default=False)
]

EXPERIMENT: dict[str, Any] = {
    "predicate": Annotated[
        Texts,
        _flag(
            _BUG,
            "P",
            "auto (the default), segfault, crash, error:CODE, error:CODE@CALL, log:REGEX, "
            "output:REGEX, wrong-output, hang, memory, slow:N, internal-error, an executable, or "
            "FILE.py:FUNCTION. Repeat it to ask for all.",
        ),
    ],
    "device": Annotated[
        Text, _flag(_BUG, "SEL", "Such as nvidia or portable:0,1. Default: try each.")
    ],
    "compiler": Annotated[
        Text,
        _flag(
            _BUG,
            "'CMD {}'",
            "Test this offline compiler, with no device: 'ocloc compile -file {} -device skl'.",
        ),
    ],
    "timeout": Annotated[
        float | None,
        _flag(_BUG, "S", "The limit for one call. Default: measured, and 10 for a hang."),
    ],
    "memory_limit": Annotated[
        int | None, _flag(_BUG, "MB", "The limit for `memory`. Default: 2048.")
    ],
    "repeat": Annotated[
        int | None,
        _flag(_BUG, "N", "A case fails if one of N runs does. Default: from the measured rate."),
    ],
    "allow_undefined": Annotated[
        bool, _flag(_BUG, None, "Go on if the input has undefined behaviour.", "--allow-undefined")
    ],
    "include": Annotated[Texts, _flag(_BUILD, "DIR", "A folder of headers.", "-I")],
    "define": Annotated[Texts, _flag(_BUILD, "NAME=VALUE", "A macro.", "-D")],
    "options": Annotated[Texts, _flag(_BUILD, '"..."', "Build options.", "--options")],
    "build_for": Annotated[
        Text, _flag(_BUILD, "0,1", "Build only for these of the context's devices.")
    ],
    "kernel": Annotated[Text, _flag(_LAUNCH, "NAME", "Default: each in turn.")],
    "global_size": Annotated[
        Text, _flag(_LAUNCH, "64,8", "The global size. Default: inferred.", "--global")
    ],
    "local_size": Annotated[
        Text, _flag(_LAUNCH, "8,8", "The local size. Default: inferred.", "--local")
    ],
    "arg": Annotated[
        Texts,
        _flag(
            _LAUNCH,
            "SPEC",
            r"Once per parameter: int\[64]=zeros, float\[8]=@in.bin, @in.npy, int=3, local:256.",
        ),
    ],
    "reference": Annotated[
        Text, _flag(_RIGHT, "SEL", "The device that gives them. Default: Oclgrind.")
    ],
    "reference_options": Annotated[
        Text,
        _flag(
            _RIGHT,
            '"..."',
            "More build options for the reference, which is then by default the device under test.",
        ),
    ],
    "expect": Annotated[
        Texts,
        _flag(
            _RIGHT,
            "NAME=VALUES",
            "Known right values of a buffer, or of stdout: out=1,2,3 or out=@right.bin.",
        ),
    ],
    "ulps": Annotated[
        int | None,
        _flag(_RIGHT, "N", "A float is right within N units in the last place. Default: 4."),
    ],
    "atol": Annotated[float | None, _flag(_RIGHT, "X", "A float is also right within X.")],
}
SEARCH: dict[str, Any] = {
    "out": Annotated[
        Path | None, _flag(_SEARCH, "DIR", "The output folder. Default: NAME-reduced.")
    ],
    "jobs": Annotated[
        int | None,
        _flag(_SEARCH, "N", "Parallel runs. Default: one for each core.", "--jobs", "-j"),
    ],
    "max_time": Annotated[
        float | None, _flag(_SEARCH, "S", "Stop the search after this long, and write the report.")
    ],
    "keep_names": Annotated[bool, _flag(_SEARCH, None, "Leave names alone.", "--keep-names")],
    "skip_pass": Annotated[Texts, _flag(_SEARCH, "NAME", "Leave out a pass. See --list-passes.")],
    "vendor": Annotated[
        Text, _flag(_SEARCH, "NAME", "Whose tracker the report is for. Default: the device's.")
    ],
    "scheduler": Annotated[
        Text, _flag(_SEARCH, "ADDRESS", "Test candidates on this Dask scheduler's workers.")
    ],
}

_RENAMED = {"predicate": "predicates", "arg": "args", "skip_pass": "skip_passes"}


def taking(*names: str, but: Collection[str] = ()) -> Callable[[Command], Command]:
    """Gives a command these flags, which reach it as the `Options` in its first parameter."""
    kinds = {name: (EXPERIMENT | SEARCH)[name] for name in names if name not in but}

    def with_flags(command: Command) -> Command:
        @wraps(command)
        def call(**values: Any) -> None:
            command(_options_from({name: values.pop(name) for name in kinds}), **values)

        # typer reads a command's options from its signature.
        _, *own = signature(command).parameters.values()
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in kinds.items()
        ]
        call.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return call

    return with_flags


def _options_from(flags: dict[str, Any]) -> Options:
    given = {
        _RENAMED.get(name, name): value
        for name, value in flags.items()
        if value not in (None, (), [])
    }
    words = [*map(include_option, given.pop("include", ()))]
    words += map(define_option, given.pop("define", ()))
    given["options"] = " ".join([*words, *given.get("options", ())])
    for name in given.keys() & {"global_size", "local_size"}:
        given[name] = parse_sizes(given[name])
    if "build_for" in given:
        if not re.fullmatch(r"\s*\d+(\s*,\s*\d+)*\s*", given["build_for"]):
            raise InputError(
                f"Cannot read --build-for '{given['build_for']}'. Write it like 0 or 0,1."
            )
        given["build_for"] = tuple(map(int, given["build_for"].split(",")))
    return Options(**given)
