"""A whole program, lowered."""

from functools import cache
from importlib.resources import files

from clreduce.case.choices import Choices
from clreduce.instrument.modern.accesses import Accesses
from clreduce.instrument.modern.atomics import Atomics
from clreduce.instrument.modern.collectives import Collectives
from clreduce.instrument.modern.features import has_generic_pointers
from clreduce.instrument.modern.log import Log
from clreduce.instrument.modern.schedule import Schedule
from clreduce.instrument.modern.spaces import Conversions, has_generic_accesses
from clreduce.instrument.modern.sub_groups import Tables
from clreduce.instrument.rewrite import Rewrite, Rule, at, preceded
from clreduce.syntax.language import ATOMIC_VALUES
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.source import Source
from clreduce.syntax.tree import Call, Expression, Node
from clreduce.syntax.unit import Unit

_NAMES = {
    **ATOMIC_VALUES,
    "memory_order": "uint",
    "memory_order_relaxed": "__RELAXED",
    "memory_order_acquire": "__ACQUIRE",
    "memory_order_release": "__RELEASE",
    "memory_order_acq_rel": "__ACQ_REL",
    "memory_order_seq_cst": "__SEQ_CST",
    "memory_scope": "uint",
    "memory_scope_work_item": "__WORK_ITEM",
    "memory_scope_sub_group": "__SUB_GROUP_SCOPE",
    "memory_scope_work_group": "__WORK_GROUP",
    "memory_scope_device": "__DEVICE",
    "memory_scope_all_svm_devices": "(__DEVICE + 1)",
    "memory_scope_all_devices": "(__DEVICE + 1)",
    "CLK_IMAGE_MEM_FENCE": "4",
    "ATOMIC_FLAG_INIT": "0",
    "ATOMIC_VAR_INIT": "",
}
_ORDERS = {"backward": "(n - 1 - i)", "rotated": "((i + 1) % n)", "halves": "((i + n / 2) % n)"}


@cache
def _header(name: str) -> str:
    return files(__package__).joinpath(f"{name}.h").read_text()


def _defined(macros: dict[str, object]) -> str:
    return "".join(f"#undef {name}\n#define {name} {body}\n" for name, body in macros.items())


def lowered_source(
    unit: Unit, log: Log, choices: Choices, tables: Tables | None, is_linked: bool
) -> Source:
    """With tables, the lowering orders the work-items. Without them, Oclgrind does."""
    conversions = Conversions(unit, log)
    generic = has_generic_pointers(unit) if is_linked else has_generic_accesses(unit)
    own = {symbol.name for symbol in unit.symbols}
    names = {name: _NAMES[name] for name in sorted((_NAMES.keys() - own) & {*unit.view.texts})}
    one_memory = choices.unusual and not choices.tells_spaces_apart
    open_answers = {"__UNUSUAL": int(choices.unusual), "__ONE_MEMORY": int(one_memory)}
    head = _defined({**names, **open_answers}) + _header("spaces")
    rewrite, accesses = Rewrite(unit), Accesses(log, generic)
    if tables is None:
        return preceded(rewrite.source([_plain_barrier, accesses, conversions, _own_line]), head)
    schedule = Schedule(unit, log, tables)
    collectives = Collectives(log, schedule, choices)
    rules: list[Rule] = [accesses, Atomics(log), collectives, schedule, conversions, _own_line]
    source = rewrite.source(rules)
    settings: dict[str, object] = {
        "__ITEMS": tables.items,
        "__TEAMS": 1 + tables.teams,
        "__SEATS": f"({tables.items} + {tables.seats})",
        "__SLOT": collectives.largest_value,
        "__LEAN": f"({choices.lean})",
        "__ATOMICS_IN_A_TURN": 1 if choices.order == "interleaved" else 16,
    }
    settings |= {"__ORDER": _ORDERS[choices.order]} if choices.order in _ORDERS else {}
    head += _defined(settings) + tables.definitions() + _header("schedule") + _header("collectives")
    return preceded(source, head)


def _plain_barrier(rewrite: Rewrite, node: Node, text: str) -> str:
    """Oclgrind keeps images in global memory, and has one scope."""
    function = called_builtin(node)
    if not (function and function.group == "sync" and isinstance(node, Call) and node.arguments):
        return text
    flags, *scope = (rewrite[each] for each in node.arguments)
    start = f"uint __flags = ({flags}); (void)({[*scope, '0'][0]});"
    return f"({{ {start} {at(node.first)} barrier(__flags | (__flags & 4) >> 1); }})"


def _own_line(rewrite: Rewrite, node: Node, text: str) -> str:
    """Keeps the line of each part of a statement that has several."""
    if not (isinstance(node, Expression) and node.first):
        return text
    origin = rewrite.unit.view.origin
    return at(node.first) + text if origin(node.first) != origin(node.first - 1) else text
