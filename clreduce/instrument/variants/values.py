"""Programs that give other values wherever the specification leaves a result open."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from clreduce.instrument.rewrite import Rewrite, preceded, prelude
from clreduce.instrument.roles import context, is_component, is_value
from clreduce.instrument.variants.helpers import Helpers, lanes, words_of
from clreduce.instrument.variants.operations import (
    ARITHMETIC,
    Number,
    Operation,
    Operations,
    is_float,
    value,
    width_of,
)
from clreduce.instrument.variants.padding import padded_stores, padding_of
from clreduce.instrument.variants.samplers import LINEAR, Samplers
from clreduce.instrument.variants.table import ANY_VALUES, OPEN_VALUES, Modes, OpenValue
from clreduce.syntax import tree
from clreduce.syntax.operands import bare, called_builtin, clothed
from clreduce.syntax.source import Source
from clreduce.syntax.spelling import name_of
from clreduce.syntax.typecheck.conversions import INT, converted, unqualified
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Handle, Scalar
from clreduce.syntax.unit import Unit

_NOTE = re.compile(r"<clreduce freedom (\d+)>")
_MIXED_SAMPLES = 2
_MACROS = {entry.macro: entry for entry in OPEN_VALUES if entry.macro}


def without_notes(printed: str) -> tuple[str, frozenset[OpenValue]]:
    """What the kernel itself printed, and the entries that the run met."""
    numbers = {int(number) for number in _NOTE.findall(printed)}
    return _NOTE.sub("", printed), frozenset(e for n, e in enumerate(OPEN_VALUES) if n in numbers)


def without_clock(source: Source) -> Source:
    """The source with a fixed time and date of the build, so that two runs can be compared."""
    text = re.sub(r"\b__(TIME|DATE)__\b", lambda name: _MACROS[name[0]].values[0], source.text)
    return source if text == source.text else replace(source, text=text)


def _macros_in(text: str) -> Iterator[OpenValue]:
    return (entry for name, entry in _MACROS.items() if re.search(rf"\b{name}\b", text))


def sample_count(entries: Collection[OpenValue]) -> int:
    """How many runs it takes to try each value of these entries."""
    if all(entry.doubtful for entry in entries):
        return _uniform_samples(entries)
    return _uniform_samples(entries) + _MIXED_SAMPLES


def _uniform_samples(entries: Collection[OpenValue]) -> int:
    macros = (macro for entry in entries for macro in _macros_in(" ".join(entry.values)))
    counts = (len(_values_of(entry, "integer")) for entry in (*entries, *macros))
    return max(counts, default=0)


def _values_of(entry: OpenValue, kind: str) -> list[str]:
    return [*entry.values, *(ANY_VALUES[kind] if entry.any and not entry.macro else ())]


class Values:
    """Wraps each operation that an entry of the table fits, so that a run notes which it meets."""

    def __init__(self, unit: Unit, modes: Modes, samplers: Samplers) -> None:
        self._unit, self._modes, self._samplers = unit, modes, samplers
        self._helpers = Helpers()
        self._operations = Operations(unit, self._opened)
        self._fitting: dict[object, list[OpenValue]] = {}
        self.has_floats = any(is_float(node.type) for node in unit.find(tree.Expression))
        rewrite = Rewrite(unit)
        is_visible = "visible padding" in modes and not rewrite.packs
        self._padded = padded_stores(rewrite.nodes) if is_visible else {}
        self._stored = set(self._padded.values())
        rules = [
            self._operations.compute,
            self._stored_integer,
            self._half3,
            self._padding,
            self._value,
        ]
        self._source = rewrite.source([*rules, self._operations.convert, self._argument])
        written = "\n".join(file.text for file in unit.files) + unit.options
        self.macros = frozenset(_macros_in(written))
        """The entries for macros that the program names."""
        self.matters = bool(self._helpers or self.macros)

    def source(self, chosen: Collection[OpenValue] = (), sample: int = 0) -> Source:
        """The program in which the chosen entries take their values of that number."""
        tests = " || ".join(f"n == {n}" for n, e in enumerate(OPEN_VALUES) if e in chosen)
        text = f"#define __CHOSEN(n) ({tests or 0})\n#define __SAMPLE {sample}\n"
        text += f"#define __UNIFORM {_uniform_samples(chosen)}\n" + prelude("state", "values")
        source = preceded(self._source, text + self._helpers.definitions())
        named = (macro for entry in chosen for macro in _macros_in(" ".join(entry.values)))
        for entry in {*named, *(entry for entry in chosen if entry.macro)}:
            # The preprocessor has already put the file's name in that macro's place.
            names = [f'"{file.name}"' for file in self._unit.files]
            spellings = names if entry.macro == "__FILE__" else [entry.macro]
            pattern = rf"(?<!\w)({'|'.join(map(re.escape, spellings))})(?!\w)"
            new = entry.values[sample % len(entry.values)]
            source = replace(source, text=re.sub(pattern, new, source.text))
        return source

    def _opened(self, operation: Operation, argument: int | None = None) -> str | None:
        if self._is_settled(operation):
            return None
        names = operation.names
        if names[0].startswith("read_image") and LINEAR in self._samplers.flags(operation.node):
            names += ("filtered read",)
        key = names, operation.lane, argument
        if key not in self._fitting:
            fitting = (e for e in OPEN_VALUES if e.fits(names, operation.lane, self._modes))
            self._fitting[key] = [entry for entry in fitting if entry.argument == argument]
        if not self._fitting[key]:
            return None
        statements = " ".join(_check(entry, operation) for entry in self._fitting[key])
        return self._helpers.call(operation, statements)

    def _is_settled(self, operation: Operation) -> bool:
        """Whether a constant operand shows that the result is never open."""
        node = operation.node
        if operation.names == ("to integer",) and not isinstance(node, tree.Assignment):
            known = self._unit.constant(node)
            return known is not None and converted(known, operation.lane) is not None
        if operation.names[0] in ("/", "%") and not operation.lane.is_float:
            assert isinstance(node, tree.Binary | tree.Assignment)
            known = self._unit.constant(node.right if isinstance(node, tree.Binary) else node.value)
            return known is not None and converted(known, operation.lane) not in (0, -1)
        return False

    def _value(self, _: Rewrite, node: tree.Node, text: str) -> str:
        if not (isinstance(node, tree.Expression) and isinstance(node.type, Number)):
            return text
        if node is not bare(node) or isinstance(node, tree.InitializerList) or not is_value(node):
            return text
        picks_from_three = isinstance(node, tree.Member) and width_of(node.base.type) == 3
        if picks_from_three and self._unit.view.texts[node.end - 1] in ("hi", "odd"):
            text = self._opened(value("second half", node.type, text, node)) or text
        if is_float(node.type) and self._may_change(node):
            return self._opened(value("float", node.type, text, node)) or text
        return text

    def _may_change(self, node: tree.Expression) -> bool:
        """A float that is only copied keeps its bits."""
        if isinstance(node, tree.Literal):
            return node.value < 2**-14 if node.value else "unsigned zero" in self._modes
        user, _ = context(node)
        if "finite" in self._modes:
            return not (user and is_component(user))
        is_named = isinstance(node, tree.Name) and node.name == "NAN"
        to = self._operations.conversions.get(clothed(node), node.type)
        is_converted = isinstance(node.type, Scalar) and isinstance(to, Scalar) and to != node.type
        is_tested = getattr(user, "condition", None) is clothed(node)
        return is_named or is_converted or is_tested or _computes(node) or _computes(user)

    def _argument(self, rewrite: Rewrite, node: tree.Node, text: str) -> str:
        """The value that a call stores in memory or in an image."""
        call = node.parent
        function = called_builtin(call) if call else None
        if not (function and isinstance(call, tree.Call) and isinstance(node, tree.Expression)):
            return text
        position = 0 if call.arguments[:1] == [node] else -1 if call.arguments[-1:] == [node] else 1
        if function.pure or not isinstance(node.type, Number) or position == 1:
            return text
        operation, image = value(function.name, node.type, text, node), call.arguments[0]
        if isinstance(image.type, Handle) and function.group == "image":
            channel = INT, f"get_image_channel_data_type({rewrite[image]})"
            operands = (channel, *operation.operands)
            operation = replace(operation, expression="{1}", operands=operands)
        return self._opened(operation, position) or text

    def _stored_integer(self, rewrite: Rewrite, node: tree.Node, text: str) -> str:
        """The quotient of `remquo` and the sign of `lgamma_r`."""
        function = called_builtin(node)
        name = function.name if function else ""
        if not (name in ("remquo", "lgamma_r") and isinstance(node, tree.Call) and node.arguments):
            return text
        *inputs, pointer = node.arguments
        target = getattr(pointer.type, "target", None) or getattr(pointer.type, "element", None)
        if not (isinstance(target, Number) and isinstance(node.type, Number) and inputs):
            return text
        type, spelt = unqualified(node.type), name_of(node.type)
        names = [f"__input{number}" for number in range(len(inputs))]
        operands = (*((type, each) for each in names), (unqualified(target), "*__stored"))
        stored = Operation((name,), unqualified(target), f"{{{len(names)}}}", operands, node)
        values = ", ".join(f"{names[n]} = ({rewrite[each]})" for n, each in enumerate(inputs))
        return (
            f"({{ {spelt} {values}; __auto_type __stored = ({rewrite[pointer]}); "
            f"{spelt} __result = {name}({', '.join(names)}, __stored); "
            f"*__stored = {self._opened(stored, -1)}; __result; }})"
        )

    def _half3(self, rewrite: Rewrite, node: tree.Node, text: str) -> str:
        """`vstorea_half3` stores a 3-vector, and so may store a fourth lane."""
        function = called_builtin(node)
        if not (function and function.name.startswith("vstorea_half3")):
            return text
        assert isinstance(node, tree.Call)
        if len(node.arguments) != 3 or not (target := pointee(node.arguments[2].type)):
            return text
        data, offset, pointer = (rewrite[each] for each in node.arguments)
        lane = f"(({target.space} ushort *)__halves)[4 * __offset + 3]"
        return (
            f"({{ size_t __offset = ({offset}); __auto_type __halves = ({pointer}); "
            f"{function.name}({data}, __offset, __halves); "
            f"{lane} = {self._opened(value('fourth lane', Scalar('ushort'), lane, node))}; }})"
        )

    def _padding(self, rewrite: Rewrite, node: tree.Node, text: str) -> str:
        """Notes the address of each object that is stored, and then overwrites its padding."""
        if node in self._stored:
            return f"(*({{ __auto_type __p = &({text}); __stored_at = (ulong)__p; __p; }}))"
        whole = self._padded.get(node)
        if not (whole and whole.type):
            return text
        byte = self._opened(value("padding", Scalar("uchar"), "0", whole))
        start = f"(({whole.type.space} uchar *)__stored_at)"
        writes = "".join(f"{start}[{offset}] = {byte}; " for offset in padding_of(whole.type))
        return f"({{ ulong __stored_at; __auto_type __stored = ({text}); {writes}__stored; }})"


def _computes(node: tree.Node | None) -> bool:
    if isinstance(node, tree.Binary):
        return node.operator != ","
    if isinstance(node, tree.Assignment):
        return node.operator[:-1] in ARITHMETIC
    if isinstance(node, tree.Unary):
        return node.operator != "*"
    function = called_builtin(node) if node else None
    copies = function and function.group in ("reinterpret", "vload", "vstore")
    return function is not None and (not copies or "_half" in function.name)


def _check(entry: OpenValue, operation: Operation) -> str:
    """The statements that put another value in each lane where the entry holds."""
    words = words_of(operation)
    values = _values_of(entry, "floating" if operation.lane.is_float else "integer")
    cases = "".join(
        f"case {number}: other = ({{T}})({text}); break; " for number, text in enumerate(values)
    )
    # Each lane chooses for itself, so that a mixed run also mixes the lanes.
    choose = f"{{{{ {{T}} other = r; switch (__which({len(values)})) {{{{ {cases}}}}}"
    each = "".join(
        f"if (open{lane}) {choose} r{lane} = other{lane}; }}}} " for lane in lanes(operation.type)
    )
    somewhere = "any(open != ({mask})0)" if width_of(operation.type) > 1 else "open"
    meets = f"__meets({OPEN_VALUES.index(entry)})"
    when = " ".join(entry.when.split())
    return (
        f"{{{{ {{mask}} open = ({when}); if ({somewhere} && {meets}) {{{{ {each}}}}} }}}}".format(
            **words
        )
    )
