"""piglit's program tests: a `[config]` section, and a `[test]` section for each launch."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from clreduce.case.importers.numbers import as_array
from clreduce.case.importers.piglit_arguments import Arguments
from clreduce.case.importers.program import PROGRAM, building, named_source, readable_folders
from clreduce.case.model import Case
from clreduce.case.steps import CreateKernel, Launch
from clreduce.errors import InputError
from clreduce.syntax.preprocess.includes import read_source
from clreduce.syntax.source import Source

_COMMENT = re.compile(r"/\*!((?:\s|#[^\n]*+)*+\[[ \t]*config[ \t]*\].*?)!\*/", re.DOTALL)
_SECTION = re.compile(r"^[ \t]*\[[ \t]*(\w[\w ]*?)[ \t]*\][ \t]*(?:#.*)?$", re.MULTILINE)
_DEFAULTS = {"dimensions": "1", "global_size": "1 1 1", "local_size": "1 1 1"}


@dataclass(frozen=True)
class _Section:
    name: str
    line: int
    body: str

    @property
    def entries(self) -> list[tuple[str, str]]:
        joined = re.sub(r"\\[ \t]*\n", "", re.sub(r"#.*", "", self.body))
        split = [line.partition(":") for line in joined.split("\n") if line.strip()]
        for text, colon, _ in split:
            if not colon:
                raise InputError(f"'{text.strip()[:60]}' in [{self.name}] is not 'key: value'.")
        return [(key.strip().lower(), value.strip()) for key, _, value in split]


def recognises(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() == ".toml":
        return False
    return _is_standalone(path) or bool(_COMMENT.search(read_source(path).text))


def read(path: Path, options: str, kernel: str | None) -> Case:
    source = read_source(path)
    comment = None if _is_standalone(path) else _COMMENT.search(source.text)
    sections = _sections(source.text, *(comment.span(1) if comment else (0, len(source.text))))
    if not sections or sections[0].name != "config":
        raise InputError("it does not begin with a [config] section.")
    config = _DEFAULTS | dict(sections[0].entries)
    within = readable_folders(path, options)
    source, folder = (source, path.parent) if comment else _program(path, config, sections, within)
    own = config.get("build_options", "")
    case = building(
        source, folder, own, _version(config, f"{own} {options}"), options, within=within
    )
    tests = [section for section in sections if section.name == "test"]
    if tests:
        return _with_tests(case, config, tests, kernel)
    name = kernel or config.get("kernel_name", "null")
    creation = () if name.lower() == "null" else (CreateKernel(PROGRAM, name),)
    return replace(case, steps=case.steps + creation)


def _is_standalone(path: Path) -> bool:
    return path.suffix.lower() == ".program_test"


def _sections(text: str, start: int, end: int) -> list[_Section]:
    _, *parts = pieces = _SECTION.split(text[start:end])
    sections, line = [], text.count("\n", 0, start) + pieces[0].count("\n") + 1
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        if name.lower() not in ("config", "test", "program source", "program binary"):
            raise InputError(f"[{name}] on line {line} is no section of piglit's.")
        sections.append(_Section(name.lower(), line, body))
        line += body.count("\n")
    return sections


def _program(
    path: Path, config: dict[str, str], sections: list[_Section], within: list[Path]
) -> tuple[Source, Path]:
    if "program_source_file" in config:
        file = path.parent / config["program_source_file"]
        return named_source(file, within), file.parent
    for section in sections:
        if section.name == "program source":
            # The blank lines keep each line's number.
            return Source(path.name, "\n" * (section.line - 1) + section.body), path.parent
    raise InputError("it has no [program source] or program_source_file. Binaries will not do.")


def _version(config: dict[str, str], options: str) -> str:
    """piglit asks for the device's own version of OpenCL C, within the test's bounds."""
    bounds = config.get("clc_version_min", "0"), config.get("clc_version_max", "0")
    least, most = as_array(bounds, "int").tolist()
    if "-cl-std" in options or not (least > 12 or most == 11):
        return ""
    return "-cl-std=CL{}.{}".format(*divmod(max(least, 11), 10))


def _with_tests(
    case: Case, config: dict[str, str], tests: list[_Section], kernel: str | None
) -> Case:
    arguments, launches, names = Arguments(case), [], []
    for number, test in enumerate(tests, 1):
        try:
            settings = config | dict(test.entries)
            name = settings.get("kernel_name", "")
            names.append(name)
            if not name:
                raise InputError("it has no kernel_name.")
            if kernel in (None, name):
                checked = settings.get("expect_test_fail", "0").lower() in ("0", "false")
                suffix = f"_{number}" if len(tests) > 1 else ""
                passed = arguments.read(name, test.entries, suffix, checked)
                launches.append(replace(_launch(name, settings), arguments=passed))
        except InputError as problem:
            raise InputError(f"the [test] on line {test.line}: {problem}") from None
    if not launches:
        known = ", ".join(dict.fromkeys(names))
        raise InputError(f"no [test] launches '{kernel}'. They launch: {known}.")
    return replace(
        case,
        steps=(*case.steps, *launches),
        memory=tuple(arguments.memory),
        expectations=tuple(arguments.expectations),
    )


def _launch(kernel: str, settings: dict[str, str]) -> Launch:
    (dimensions,) = as_array([settings["dimensions"]], "int").tolist()

    def sizes(key: str) -> tuple[int, ...]:
        words = settings.get(key, "null").lower().split()
        return () if words == ["null"] else tuple(as_array(words[:dimensions], "long").tolist())

    return Launch(
        PROGRAM, kernel, sizes("global_size"), sizes("local_size"), offset=sizes("global_offset")
    )
