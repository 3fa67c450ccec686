"""What the sampler of each read may do, and reads whose coordinates are a little off."""

from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.variants.operations import Number, is_float
from clreduce.instrument.variants.table import LIMITS
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import Call, Declarator, Expression, Literal, Name, Node
from clreduce.syntax.types import Handle
from clreduce.syntax.unit import Unit

LINEAR, NORMALISED = "CLK_FILTER_LINEAR", "CLK_NORMALIZED_COORDS_TRUE"
_EXTENTS = {"1d": ["width"], "2d": ["width", "height"], "3d": ["width", "height", "depth"]}


class Samplers:
    def __init__(self, unit: Unit, given: frozenset[str]) -> None:
        """`given` has the flags of the samplers that the host passes."""
        self._anywhere = given | ({LINEAR, NORMALISED} & set(unit.view.texts))

    def flags(self, node: Node) -> frozenset[str]:
        """Which of `LINEAR` and `NORMALISED` may hold, if this reads an image with a sampler."""
        function = called_builtin(node)
        if not (function and function.name.startswith("read_image") and isinstance(node, Call)):
            return frozenset()
        has_sampler = len(node.arguments) > 2 and is_float(node.arguments[2].type)
        return self._flags(node.arguments[1]) if has_sampler else frozenset()

    def _flags(self, sampler: Expression) -> frozenset[str]:
        found: set[str] = set()
        for node in sampler.walk():
            if isinstance(node, Name) and node.symbol:
                declared = (d for d in node.symbol.declarations if isinstance(d, Declarator))
                start = next((d.initializer for d in declared if d.initializer), None)
                is_known = start is not None and not start.contains(node)
                found |= self._flags(start) if start and is_known else self._anywhere
            elif isinstance(node, Name):
                found |= {node.name} & {LINEAR, NORMALISED}
            elif isinstance(node, Literal) and node.value:
                found |= {LINEAR, NORMALISED}
        return frozenset(found)

    def shift(self, rewrite: Rewrite, node: Node, text: str) -> str:
        """Moves each coordinate, but not the index of a layer. Needs `rounding.h`."""
        call = node.parent
        if not (isinstance(call, Call) and (flags := self.flags(call))):
            return text
        image, coordinates = call.arguments[0], call.arguments[2]
        if node is not coordinates or not isinstance(image.type, Handle):
            return text
        assert isinstance(coordinates.type, Number)
        type, moves = name_of(coordinates.type), ""
        for lane, extent in zip("xyz", _EXTENTS.get(image.type.name[5:7], ()), strict=False):
            size = f"get_image_{extent}({rewrite[image]})" if NORMALISED in flags else "1"
            place = f"__c.{lane}" if type[-1].isdigit() else "__c"
            error = f"{LIMITS['texels']}f / {size} + FLT_EPSILON * fabs({place})"
            moves += f"{place} += __next_sign() * ({error}); "
        return f"({{ {type} __c = ({text}); {moves}__c; }})"
