"""Turns the tables of a `case.toml` into a case. The file may come from a stranger."""

import re
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, replace
from pathlib import Path
from typing import Any, get_args

from clreduce.case.arguments.expected import expectations_of
from clreduce.case.arguments.specs import SpecReader
from clreduce.case.contents import initial_bytes, size_of
from clreduce.case.memory import Buffer, Data, Memory
from clreduce.case.model import Case, Context, Expectation, Program
from clreduce.case.sequence.effort import needs_version_2
from clreduce.case.steps import Argument, Build, Compile, Launch, MapAccess, Queue, Step, Value
from clreduce.case.storage import schema
from clreduce.case.storage.origins import ORIGINS_FILE, read_origins, with_origin
from clreduce.case.storage.table import Table, suggestion
from clreduce.case.storage.typed import Spellings
from clreduce.errors import InputError
from clreduce.spirv.reading import is_module, read_module
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.source import Source

_PROGRAM_KEYS = ("program", "source", "headers", "constants")
_BUILD_KEYS = ("options", "build_for")
_LAUNCH_KEYS = ("kernel", "global", "local", "args", "offset", "device")
_HOST_KEYS = ("programs", "memory", "queues", "steps")
_OTHER_KEYS = ("version", "predicates", "application", "compiler", "context", *_HOST_KEYS)
_RESULT_KEYS = ("expect", "expected_text")


def case_from(top: Table, folder: Path, locate: Callable[[str], Path]) -> tuple[Case, Spellings]:
    """`locate` finds each file that the case names, and refuses those outside the folder."""
    version = top.integer("version", 1)
    if not 1 <= version <= schema.VERSION:
        advice = "Upgrade clreduce." if version > schema.VERSION else "Versions start at 1."
        raise InputError(
            f"The case has format version {version}, and this clreduce reads up to version "
            f"{schema.VERSION}. {advice}"
        )
    top.allow(_PROGRAM_KEYS + _BUILD_KEYS + _LAUNCH_KEYS + _OTHER_KEYS + _RESULT_KEYS)
    reader = _Reader(top, folder, locate)
    case = reader.case()
    if version == 1 and "version" in top and needs_version_2(case):
        raise InputError("It uses something that version 1 lacks. Write: version = 2")
    return case, reader.spellings


class _Reader:
    def __init__(self, top: Table, folder: Path, locate: Callable[[str], Path]) -> None:
        self.top, self.folder, self.locate = top, folder, locate
        self.specs = SpecReader(locate)
        self.origins = read_origins(locate(ORIGINS_FILE))
        self.program_tables = self._program_tables()
        self.memory: list[Memory] = []
        self.steps: list[Step] = []
        self.spellings = Spellings()
        self.queues = _queues(top.texts("queues"))

    def case(self) -> Case:
        top = self.top
        for spec in top.texts("memory"):
            if not self._argument(spec, f"memory{len(self.memory)}")[1]:
                raise InputError(f"'{spec}' in 'memory' is not a buffer, sub-buffer or image.")
        self._read_steps()
        programs = tuple(self._program(name, table) for name, table in self.program_tables)
        return Case(
            programs,
            tuple(self.steps),
            tuple(self.memory),
            _context(top.table("context")) if "context" in top else None,
            tuple(each for table in top.tables("expect") for each in self._expectations(table)),
            top.text("expected_text") if "expected_text" in top else None,
            top.texts("predicates"),
            top.texts("compiler"),
            top.text("application", ""),
        )

    def _refuse_beside(self, listing: str, keys: tuple[str, ...]) -> None:
        for key in keys:
            if key in self.top:
                raise InputError(f"The case has [[{listing}]], so '{key}' belongs in one of them.")

    def _program_tables(self) -> list[tuple[str, Table]]:
        if "programs" not in self.top:
            return [(self.top.text("program", schema.DEFAULT_PROGRAM), self.top)]
        self._refuse_beside("programs", _PROGRAM_KEYS)
        tables = self.top.tables("programs")
        for table in tables:
            table.allow(("name", "source", "headers", "constants"))
        return [(table.text("name"), table) for table in tables]

    def _program(self, name: str, table: Table) -> Program:
        path = table.text("source", schema.KERNEL_FILE)
        if is_module(self.locate(path)):
            if "headers" in table:
                raise InputError(f"'{path}' is SPIR-V, which has no headers.")
            constants = tuple(map(self._constant, table.texts("constants")))
            return Program(name, (), read_module(self.locate(path)), constants)
        main = self._source(path)
        if "constants" in table:
            raise InputError(f"Only SPIR-V has 'constants', and '{path}' is source. Use -D.")
        if "headers" in table:
            return Program(name, (main, *map(self._source, table.texts("headers"))))
        files: tuple[Source, ...] = (main,)
        beside = (self.folder / path).parent
        for position, step in enumerate(self.steps):
            if not isinstance(step, Build | Compile) or step.program != name:
                continue
            if "include" in main.text or "-I" in step.options:
                files, options = gather(main, beside, step.options, self.folder, [self.folder])
                self.steps[position] = replace(step, options=options)
        for header in files[1:]:
            # This counts the header among the case's files, which are kept as the original.
            shown, _ = header.origin(0)
            self.locate(str(Path(path).parent / shown) if (beside / shown).is_file() else shown)
        return Program(name, files)

    def _constant(self, spec: str) -> tuple[int, bytes]:
        number, _, rest = spec.partition(":")
        if re.fullmatch(r" *[0-9]{1,9} *", number):
            value, _ = self.specs.argument(rest, "constant")
            if isinstance(value, Value):
                return int(number), value.raw
        raise InputError(f"Write the constant '{spec[:80]}' by number and value, as in 3:int=7.")

    def _source(self, path: str) -> Source:
        file = self.locate(path)
        if not file.is_file():
            raise InputError(f"There is no source file '{path}' in the case's folder.")
        return with_origin(read_source(file), path, self.origins)

    def _read_steps(self) -> None:
        top = self.top
        if "steps" in top:
            self._refuse_beside("steps", _BUILD_KEYS + _LAUNCH_KEYS)
            self.steps += map(self._listed_step, top.tables("steps"))
            return
        self.steps.append(
            Build(self._only_program(top), top.text("options", ""), top.integers("build_for"))
        )
        if any(key in top for key in _LAUNCH_KEYS):
            self.steps.append(self._step(Launch, top))

    def _only_program(self, table: Table) -> str:
        if len(self.program_tables) != 1:
            raise InputError(f"Say in [[steps]] which 'program' is meant{table.place}.")
        return self.program_tables[0][0]

    def _listed_step(self, table: Table) -> Step:
        word = table.text("do")
        kind = schema.STEP_KINDS.get(word.lower())
        if kind is None:
            advice = suggestion(word, schema.STEP_KINDS)
            raise InputError(f"Unknown step '{word}'{table.place}. {advice}")
        table.allow(["do", *(schema.key_of(field.name) for field in fields(kind))])
        return self._step(kind, table)

    def _step(self, kind: type[Step], table: Table) -> Step:
        values: dict[str, Any] = {}
        for field in fields(kind):
            key = schema.key_of(field.name)
            if key in table:
                values[field.name] = self._value(table, key, field.type)
            elif key == "program":
                values[key] = self._only_program(table)
            elif field.default is MISSING:
                table.require(key)
        return kind(**values)

    def _value(self, table: Table, key: str, type: object) -> object:
        match key:
            case "args":
                return self._arguments(table.texts(key))
            case "queue":
                if (name := table.text(key)) not in self.queues:
                    raise InputError(f"List the queue '{name}'{table.place} in 'queues'.")
                return self.queues[name]
            case "access":
                if (word := table.text(key).lower()) not in get_args(MapAccess):
                    advice = suggestion(word, get_args(MapAccess))
                    raise InputError(f"Unknown access '{word}'{table.place}. {advice}")
                return word
            case "blocking":
                return table.flag(key)
            case "data" | "pattern" | "color":
                return self._array(table, key)[1]
            case "global" | "local":
                return table.sizes(key)
            case "inputs" | "wait":
                return table.texts(key)
        if type is str:
            return table.text(key)
        return table.integer(key) if type is int else table.integers(key)

    def _arguments(self, specs: tuple[str, ...]) -> tuple[Argument, ...]:
        earlier = sum(isinstance(step, Launch) for step in self.steps)
        prefix = f"launch{earlier + 1}_" if earlier else ""
        return tuple(self._argument(spec, f"{prefix}arg{n}")[0] for n, spec in enumerate(specs))

    def _argument(self, spec: str, name: str) -> tuple[Argument, Memory | None]:
        argument, memory = self.specs.argument(spec, name)
        if memory:
            self.memory.append(memory)
            self.spellings.memory[memory.name] = spec
        return argument, memory

    def _array(self, table: Table, key: str) -> tuple[str, Data]:
        _, buffer = self.specs.argument(table.text(key), key)
        if not isinstance(buffer, Buffer):
            raise InputError(f"'{key}'{table.place} must be an array, as in \"int[2]=1,2\".")
        self.spellings.arrays.append((table.text("memory"), table.text(key), buffer))
        if isinstance(buffer.contents, Data):
            return buffer.type, buffer.contents
        self.specs.budget.spend(size_of(buffer))
        return buffer.type, Data(initial_bytes(buffer))

    def _expectations(self, table: Table) -> Iterator[Expectation]:
        table.allow(("memory", "values", "offset", "ulps", "absolute"))
        type, values = self._array(table, "values")
        ulps, absolute = table.integer("ulps", 0), table.number("absolute", 0.0)
        for each in expectations_of(table.text("memory"), type, values, table.integer("offset", 0)):
            yield replace(each, ulps=ulps, absolute=absolute)


def _queues(specs: tuple[str, ...]) -> dict[str, Queue]:
    """Each is spelt like `upload` or `work:out_of_order,profiling`."""
    queues = {"": Queue()}
    for spec in specs:
        name, _, rest = (part.strip() for part in spec.partition(":"))
        words = rest.lower().replace(",", " ").split()
        for word in set(words).difference(schema.QUEUE_PROPERTIES):
            advice = suggestion(word, schema.QUEUE_PROPERTIES)
            raise InputError(f"The queue '{name}' has the unknown property '{word}'. {advice}")
        if name in queues:
            raise InputError(f"The queue '{spec}' needs a name of its own.")
        queues[name] = Queue(name, *(each in words for each in schema.QUEUE_PROPERTIES))
    return queues


def _context(table: Table) -> Context:
    table.allow(("platform", "version", "devices"))
    devices = table.integers("devices") if "devices" in table else (0,)
    return Context(table.text("platform"), table.text("version", ""), devices)
