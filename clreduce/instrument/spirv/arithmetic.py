"""Operations on numbers, lane by lane, with SPIR-V's undefined behaviour and undefined values."""

import re
from collections.abc import Callable

from clreduce.instrument.guards.hazards import Hazard
from clreduce.instrument.spirv.writer import Untranslatable, Value, Writer, is_unset, signed
from clreduce.spirv.effects import DIVISIONS, SHIFTS
from clreduce.spirv.grammar import code_of, name_of
from clreduce.spirv.instructions import Instruction

BITS = {"uchar": 8, "ushort": 16, "uint": 32, "ulong": 64, "half": 16, "float": 32, "double": 64}
_COMPARISONS = {"Equal": "==", "NotEqual": "!=", "LessThan": "<", "GreaterThan": ">"} | {
    "LessThanEqual": "<=",
    "GreaterThanEqual": ">=",
}
# {a} and {b} are the operands, {A} and {B} the same with a sign, and {W} a type that is not
# promoted to `int`.
_FORMS = {
    "SNegate": "-({W}){a}",
    "IAdd": "({W}){a} + {b}",
    "ISub": "({W}){a} - {b}",
    "IMul": "({W}){a} * {b}",
    "UDiv": "{a} / {b}",
    "UMod": "{a} % {b}",
    "SDiv": "{A} / {B}",
    "SRem": "{A} % {B}",
    "SMod": "{A} % {B} && ({A} ^ {B}) < 0 ? {A} % {B} + {B} : {A} % {B}",
    "ShiftLeftLogical": "({W}){a} << {b}",
    "ShiftRightLogical": "{a} >> {b}",
    "ShiftRightArithmetic": "{A} >> {b}",
    "BitwiseOr": "{a} | {b}",
    "BitwiseXor": "{a} ^ {b}",
    "BitwiseAnd": "{a} & {b}",
    "Not": "~{a}",
    "BitCount": "popcount({a})",
    "FNegate": " -{a}",
    "FAdd": "{a} + {b}",
    "FSub": "{a} - {b}",
    "FMul": "{a} * {b}",
    "VectorTimesScalar": "{a} * {b}",
    "FDiv": "{a} / {b}",
    "FRem": "fmod({a}, {b})",
    "IsNan": "isnan({a})",
    "IsInf": "isinf({a})",
    "IsFinite": "isfinite({a})",
    "IsNormal": "isnormal({a})",
    "SignBitSet": "signbit({a})",
    "LessOrGreater": "islessgreater({a}, {b})",
    "Ordered": "isordered({a}, {b})",
    "Unordered": "isunordered({a}, {b})",
    "LogicalEqual": "{a} == {b}",
    "LogicalNotEqual": "{a} != {b}",
    "LogicalOr": "{a} | {b}",
    "LogicalAnd": "{a} & {b}",
    "LogicalNot": "{a} ^ 1",
    "UConvert": "{a}",
    "SConvert": "{A}",
    "PtrEqual": "{a} == {b}",
    "PtrNotEqual": "{a} != {b}",
    "ConvertPtrToU": "(ulong){a}",
    "IEqual": "{a} == {b}",
    "INotEqual": "{a} != {b}",
    "FOrdNotEqual": "({a} < {b}) | ({a} > {b})",
}
for _name, _symbol in _COMPARISONS.items():
    _FORMS.setdefault(f"U{_name}", f"{{a}} {_symbol} {{b}}")
    _FORMS.setdefault(f"S{_name}", f"{{A}} {_symbol} {{B}}")
    _FORMS.setdefault(f"FOrd{_name}", f"{{a}} {_symbol} {{b}}")
    _FORMS[f"FUnord{_name}"] = f"({{a}} {_symbol} {{b}}) | ({{a}} != {{a}}) | ({{b}} != {{b}})"
# {r} and {R} are the result, and {H} is the position of its highest bit.
_WRAPS = {
    ("IAdd", "NoSignedWrap"): "(({A} ^ {R}) & ({B} ^ {R})) < 0",
    ("ISub", "NoSignedWrap"): "(({A} ^ {B}) & ({A} ^ {R})) < 0",
    ("IMul", "NoSignedWrap"): "mul_hi({A}, {B}) != {R} >> {H}",
    ("SNegate", "NoSignedWrap"): "({A} & {R}) < 0",
    ("ShiftLeftLogical", "NoSignedWrap"): "{b} <= {H} && {R} >> {b} != {A}",
    ("IAdd", "NoUnsignedWrap"): "{r} < {a}",
    ("ISub", "NoUnsignedWrap"): "{a} < {b}",
    ("IMul", "NoUnsignedWrap"): "mul_hi({a}, {b})",
    ("ShiftLeftLogical", "NoUnsignedWrap"): "{b} <= {H} && {r} >> {b} != {a}",
}
_PAIRS = {
    "IAddCarry": ("({W}){a} + {b}", "{a} > ({T})~{b}"),
    "ISubBorrow": ("({W}){a} - {b}", "{a} < {b}"),
    "UMulExtended": ("({W}){a} * {b}", "mul_hi({a}, {b})"),
    "SMulExtended": ("({W}){a} * {b}", "mul_hi({A}, {B})"),
}
_CONVERSION = re.compile(r"Convert([FSU])To([FSU])|SatConvert([SU])To([SU])|([FSU])Convert")


def _fields(kind: str, a: str, b: str = "0") -> dict[str, object]:
    return {
        "a": a,
        "b": b,
        "A": f"({signed(kind)}){a}",
        "B": f"({signed(kind)}){b}",
        "T": kind,
        "W": "ulong" if kind == "ulong" else "uint",
        "H": BITS.get(kind, 0) - 1,
    }


def lanewise(
    writer: Writer, each: Instruction, operands: list[int], lane: Callable[..., str]
) -> Value:
    """`lane` gives one lane's variable from those of the operands. A scalar serves each lane."""
    kind, count = writer.context.leaf_type(each.type), len(writer.context.leaf_types(each.type))
    columns = [writer.lanes(word) for word in operands]
    rows = zip(*(column * count if len(column) == 1 else column for column in columns), strict=True)
    # A guard would take a lane that is only left over for a use of an undefined value.
    results = (writer.unset(kind) if any(map(is_unset, row)) else lane(*row) for row in rows)
    return writer.shaped(each.type, results)


def arithmetic(writer: Writer, each: Instruction) -> Value | None:
    """None if it is no operation on numbers."""
    masks = writer.parts.decorations(each.id, "FPFastMathMode")
    writer.context.is_relaxed |= any(
        m & ~code_of("FPFastMathMode", "AllowContract") for (m,) in masks
    )
    if (match := _CONVERSION.fullmatch(each.op)) and (
        each.op not in _FORMS or writer.parts.decorations(each.id, "SaturatedConversion")
    ):
        letters = [letter for letter in match.groups() if letter]
        return _conversion(writer, each, letters[0], letters[-1])
    if each.op in _PAIRS:
        return _pair(writer, each)
    if each.op not in _FORMS:
        return None
    source, result = writer.type_of(each.operands[0]), writer.context.leaf_type(each.type)
    for divisor in writer.lanes(each.operands[1]) if each.op in DIVISIONS else ():
        writer.forbid(f"{divisor} == 0", Hazard.DIVISION)

    def lane(*operands: str) -> str:
        # A device may contract a product into a sum, which C allows only within one expression.
        products = writer.products if each.op in ("FAdd", "FSub", "FNegate") else {}
        fields = _fields(source, *(products.get(x, x) for x in operands))
        if each.op in ("SDiv", "SRem", "SMod"):
            writer.forbid("{B} == -1 && {a} == ({T})1 << {H}".format_map(fields), Hazard.OVERFLOW)
        form = _FORMS[each.op].format_map(fields)
        if each.op in SHIFTS:
            form = f"{operands[1]} > {fields['H']} ? {writer.unset(result)} : ({result})({form})"
        elif each.op == "FRem":
            form = f"{operands[1]} == 0 ? {writer.unset(result)} : {form}"
        name = writer.variable(result, form)
        if each.op in ("FMul", "VectorTimesScalar") or (each.op == "FNegate" and "*" in form):
            writer.products[name] = form
        for (op, promise), wraps in _WRAPS.items():
            if op == each.op and writer.parts.decorations(each.id, promise):
                more = {"r": name, "R": f"({signed(result)}){name}"}
                writer.forbid(wraps.format_map(fields | more), Hazard[promise.upper()])
        return name

    return lanewise(writer, each, list(each.operands), lane)


def _pair(writer: Writer, each: Instruction) -> Value:
    kind, member = writer.type_of(each.operands[0]), writer.context.kind(each.type).operands[0]

    def half(form: str) -> Value:
        def lane(a: str, b: str) -> str:
            return writer.variable(kind, form.format_map(_fields(kind, a, b)))

        return lanewise(writer, each._replace(type=member), list(each.operands), lane)

    return [half(form) for form in _PAIRS[each.op]]


def _conversion(writer: Writer, each: Instruction, source: str, target: str) -> Value:
    given, result = writer.type_of(each.operands[0]), writer.context.leaf_type(each.type)
    given, wanted = (
        signed(n) if sign == "S" else n for n, sign in ((given, source), (result, target))
    )
    saturates = "Sat" in each.op or bool(writer.parts.decorations(each.id, "SaturatedConversion"))
    modes = writer.parts.decorations(each.id, "FPRoundingMode")
    rounding = f"_{name_of('FPRoundingMode', modes[0][0]).lower()}" if modes else ""
    if target == "F" and saturates:
        raise Untranslatable("a conversion to floating point that saturates")

    def lane(value: str) -> str:
        form = f"convert_{wanted}{'_sat' if saturates else ''}{rounding}(({given}){value})"
        if source == "F" != target and not saturates:
            whole = {"_rte": "rint", "_rtp": "ceil", "_rtn": "floor"}.get(rounding, "trunc")
            number = writer.variable(
                "double" if given == "double" else "float", f"{whole}({value})"
            )
            top = f"0x1p{BITS[result] - (target == 'S')}f"
            fits = f"{number} >= {f'-{top}' if target == 'S' else '0'} && {number} < {top}"
            form = f"{fits} ? ({result}){form} : {writer.unset(result)}"
        return writer.variable(result, form)

    return lanewise(writer, each, [each.operands[0]], lane)
