"""Turns a case into the files of its folder."""

from contextlib import suppress
from dataclasses import MISSING, fields
from typing import Any

import tomli_w

from clreduce.case.arguments.datafiles import data_path
from clreduce.case.arguments.spelling import spell_argument, spell_data, spell_memory
from clreduce.case.contents import storage_type
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Data, Image, SubBuffer, is_pointer
from clreduce.case.model import Case, Expectation, Program
from clreduce.case.sequence.accesses import array_of
from clreduce.case.sequence.effort import needs_version_2
from clreduce.case.sequence.pixels import color_type
from clreduce.case.steps import Argument, Build, Launch, MemoryArgument, OnQueue, Queue, Step, Value
from clreduce.case.storage import schema
from clreduce.case.storage.origins import ORIGINS_FILE, spell_origins
from clreduce.errors import InputError
from clreduce.spirv.reading import BINARY, LISTING
from clreduce.spirv.tools import listing

_LINE_LENGTH = 100
_KIND_OF = {step: kind for kind, step in schema.STEP_KINDS.items()}

_ONLY_IN_STEPS = {"program", "headers_in", "queue", "wait", "event", "blocking"}

_Entries = dict[str, Any]


def case_files(case: Case) -> dict[str, Data]:
    """Each file by its path in the folder."""
    writer = _Writer(case)
    sources = schema.source_files(case)
    texts = {path: source.text for path, source in sources.items()}
    texts[schema.CASE_FILE] = _toml(writer.document())
    for program in case.programs:
        with suppress(InputError):  # Without SPIRV-Tools a module can still be stored and run.
            if program.module:
                path = schema.source_path(case, program).removesuffix(BINARY) + LISTING
                texts[path] = listing(program.module)
    files = {path: Data(text.encode(errors="surrogateescape")) for path, text in texts.items()}
    files |= schema.module_files(case)
    return {**files, **writer.data, ORIGINS_FILE: Data(spell_origins(sources))}


class _Writer:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.data: dict[str, Data] = {}
        self.undeclared = {memory.name: memory for memory in case.memory}

    def document(self) -> _Entries:
        case = self.case
        entries: _Entries = {"version": 2 if needs_version_2(case) or case.application else 1}
        if case.application:
            entries["application"] = case.application
        if case.predicates:
            entries["predicates"] = case.predicates
        if case.compiler:
            entries["compiler"] = case.compiler
        if len(case.programs) == 1:
            entries |= self._only_program(case.programs[0])
        else:
            entries["programs"] = [{"name": p.name, **self._files(p)} for p in case.programs]
        if not self._first_uses_declare_memory():
            entries["memory"] = [self._declare(memory.name) for memory in case.memory]
        queues = dict.fromkeys(step.queue for step in case.steps if isinstance(step, OnQueue))
        if named := [_spell_queue(queue) for queue in queues if queue.name]:
            entries["queues"] = named
        entries |= self._steps()
        if case.expected_text is not None:
            entries["expected_text"] = case.expected_text
        if case.expectations:
            entries["expect"] = [self._expectation(each) for each in case.expectations]
        if case.context:
            entries["context"] = {"platform": case.context.platform} | _changed_fields(case.context)
        return entries

    def _only_program(self, program: Program) -> _Entries:
        name = {} if program.name == schema.DEFAULT_PROGRAM else {"program": program.name}
        return name | self._files(program)

    def _files(self, program: Program) -> _Entries:
        entries: _Entries = {"source": schema.source_path(self.case, program)}
        if program.module:
            constants = [f"{number}:{self._constant(raw)}" for number, raw in program.constants]
            return entries | ({"constants": constants} if constants else {})
        searches = any("-I" in getattr(step, "options", "") for step in self.case.steps)
        # Without the key, the reader would go looking for headers.
        if len(program.files) > 1 or searches or "include" in program.files[0].text:
            entries["headers"] = schema.header_paths(self.case, program)
        return entries

    def _constant(self, raw: bytes) -> str:
        type = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}[len(raw)]
        return spell_argument(Value(type, raw), self._keep)

    def _first_uses_declare_memory(self) -> bool:
        passed = (
            argument.name
            for launch in self.case.launches
            for argument in launch.arguments
            if isinstance(argument, MemoryArgument) and argument.name is not None
        )
        if len(self.case.launches) > 1 or any(map(is_pointer, self.case.memory)):
            return not self.undeclared
        return list(dict.fromkeys(passed)) == list(self.undeclared)

    def _steps(self) -> _Entries:
        steps = [self._step(step) for step in self.case.steps]
        kinds = [type(step) for step in self.case.steps]
        usual = kinds in ([Build], [Build, Launch]) and len(self.case.programs) == 1
        if not usual or any(step.keys() & _ONLY_IN_STEPS for step in steps):
            return {"steps": steps}
        return {
            "build_for" if key == "devices" else key: value
            for step in steps
            for key, value in step.items()
            if key != "do"
        }

    def _step(self, step: Step) -> _Entries:
        entries = {"do": _KIND_OF[type(step)]} | _changed_fields(step)
        if [entries.get("program")] == [program.name for program in self.case.programs]:
            del entries["program"]
        if isinstance(step, Launch) and step.arguments:
            entries["args"] = [self._argument(argument) for argument in step.arguments]
        if isinstance(step, OnQueue) and step.queue.name:
            entries["queue"] = step.queue.name
        if data := array_of(step):
            key = next(key for key, value in entries.items() if value is data)
            memory = self.case.memory_object(entries["memory"])
            type_ = "uchar" if isinstance(memory, SubBuffer) else storage_type(memory)
            type_ = color_type(memory) if key == "color" and isinstance(memory, Image) else type_
            whole = len(data.raw) % dtype_of(type_).itemsize == 0
            entries[key] = self._array(data, type_ if whole else "uchar")
        return entries

    def _expectation(self, expectation: Expectation) -> _Entries:
        entries = _changed_fields(expectation)
        return entries | {"values": self._array(expectation.values, entries.pop("type"))}

    def _argument(self, argument: Argument) -> str:
        if isinstance(argument, MemoryArgument) and argument.name in self.undeclared:
            return self._declare(argument.name)
        return spell_argument(argument, self._keep)

    def _declare(self, name: str) -> str:
        return spell_memory(self.undeclared.pop(name), self._keep)

    def _array(self, data: Data, type: str) -> str:
        count = len(data.raw) // dtype_of(type).itemsize
        return f"{type}[{count}]={spell_data(data, type, self._keep)}"

    def _keep(self, data: Data) -> str:
        self.data[data_path(data)] = data
        return data_path(data)


def _spell_queue(queue: Queue) -> str:
    properties = ",".join(word for word in schema.QUEUE_PROPERTIES if getattr(queue, word))
    return f"{queue.name}:{properties}".removesuffix(":")


def _changed_fields(value: Any) -> _Entries:
    return {
        schema.key_of(field.name): getattr(value, field.name)
        for field in sorted(fields(value), key=lambda field: bool(field.kw_only))
        if field.default is MISSING or getattr(value, field.name) != field.default
    }


def _toml(document: _Entries) -> str:
    """tomli_w spells the values, but it would give each number of a size its own line."""
    lines, sections = [], []
    for key, value in document.items():
        if isinstance(value, dict):
            sections.append(f"\n[{key}]\n{_toml(value)}")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            sections += [f"\n[[{key}]]\n{_toml(table)}" for table in value]
        elif isinstance(value, list | tuple):
            items = [_literal(item) for item in value]
            line = f"{key} = [{', '.join(items)}]\n"
            tall = f"{key} = [\n" + "".join(f"    {item},\n" for item in items) + "]\n"
            lines.append(line if len(line) <= _LINE_LENGTH else tall)
        else:
            lines.append(f"{key} = {_literal(value)}\n")
    return "".join(lines + sections)


def _literal(value: object) -> str:
    return tomli_w.dumps({"": value}).removeprefix('"" = ').removesuffix("\n")
