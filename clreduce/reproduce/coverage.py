"""How much of a kernel a launch runs."""

from dataclasses import dataclass
from threading import Event

from clreduce.case.model import Case
from clreduce.case.units import sources_of, unit_of
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.tracer import trace_of
from clreduce.reproduce.usage import functions_reached
from clreduce.syntax import tree


@dataclass(frozen=True)
class Coverage:
    ran: int
    reachable: int
    """The statements in the launched kernels, and in all that they call."""
    first_missed: str = ""
    """The `file:line` of the first statement that did not run."""

    def __str__(self) -> str:
        return f"{self.ran} of {self.reachable} statement{'' if self.reachable == 1 else 's'} ran"


def coverage(
    oclgrind: Oclgrind, case: Case, timeout: float, cancel: Event | None = None
) -> Coverage | None:
    """None without a launch, and where Oclgrind cannot run the case to its end."""
    names = (name for launch in case.launches for name in sources_of(case, launch.program))
    units = {name: unit_of(case, name) for name in names}
    kernels = {launch.kernel for launch in case.launches}
    reached = functions_reached([*units.values()], kernels)
    if not units or kernels - {function.name for function in reached}:
        return None
    reachable, missed = 0, []
    for name, unit in units.items():
        trace = trace_of(oclgrind, case, name, timeout, cancel)
        if trace is None:
            return None
        # By their places, as the trace may come from another parse of the same text.
        idle = {node.first for node in trace.idle if isinstance(node, tree.Statement)}
        bodies = (function.body for function in reached if function.parent is unit.root)
        starts = [node.first for body in bodies for node in body.walk() if _counts(node)]
        reachable += len(starts)
        missed += [unit.view.where(start) for start in starts if start in idle]
    return Coverage(reachable - len(missed), reachable, missed[0] if missed else "")


def _counts(node: tree.Node) -> bool:
    """Whether it is a statement that does something, and no part of a loop's head."""
    if isinstance(node.parent, tree.Loop) and node is node.parent.start:
        return False
    if isinstance(node, tree.Declaration):
        return any(declarator.initializer for declarator in node.declarators)
    if isinstance(node, tree.ExpressionStatement):
        return node.expression is not None
    return isinstance(node, tree.If | tree.Switch | tree.Loop | tree.Return | tree.Jump)
