"""The extensions and optional features that a program uses, and a device does not claim."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clreduce.case.model import Case
from clreduce.case.steps import Launch
from clreduce.case.units import kernel_of, options_of, unit_of
from clreduce.driver.device import Device
from clreduce.driver.observation import Observation
from clreduce.graphs import reachable
from clreduce.oracle.causes.constructs import constructs
from clreduce.syntax.language import builtin, default_macros, table
from clreduce.syntax.options import language_version
from clreduce.syntax.tree import Node
from clreduce.syntax.unit import Unit

TABLE = table("features")
_PRAGMA = re.compile(r"#pragma OPENCL EXTENSION (\w+) ?: ?(?:enable|require)")
_CLAIM = re.compile(r"cl(es)?_\w+|__opencl_c_\w+|__IMAGE_SUPPORT__")


def claims_of(device: Device) -> set[str]:
    """Its extensions and features, with those that it claims in other ways."""
    claims = {*device.extensions, *device.c_features}
    if device.image_support:
        claims |= {"__opencl_c_images", "__IMAGE_SUPPORT__"}
    if device.profile == "FULL_PROFILE":
        claims.add("__opencl_c_int64")
    for feature in TABLE["features"]:
        first, last = feature.get("core", (0, 0))
        if first <= device.api_version <= last and max(device.language_versions) >= 200:
            claims.update(feature["claims"])
    return claims


def as_read_by(case: Case, device: Device) -> Case:
    """Until the driver has been asked for its macros, its claims say which it defines."""
    if case.driver_macros is not None or not case.programs:
        return case
    usual = default_macros(options_of(case, case.programs[0].name))
    macros = {name: value for name, value in usual.items() if not _CLAIM.fullmatch(name)}
    macros |= dict.fromkeys(claims_of(device), "1")
    return replace(case, driver_macros=tuple(sorted(macros.items())))


def in_program(case: Case, program: str, device: Device, seen: Observation) -> Iterator[str]:
    """For a build that failed, which anything in the program can cause."""
    case = as_read_by(case, device)
    unit = unit_of(case, program)
    yield from _unclaimed(case, unit, unit.root.items, device)
    errors = "\n".join(line for line in seen.log.splitlines() if "error" in line.lower())
    if seen.outcome != "error":
        return
    # Most compilers only warn of a pragma, and some have built-ins ahead of their version.
    refused = set(re.findall(r"\w+", errors)) - {symbol.name for symbol in unit.symbols}
    for index, text in enumerate(unit.view.texts):
        pragma, function = _PRAGMA.match(text), builtin(text) if text in refused else None
        if pragma and pragma[1] in refused - claims_of(device):
            where = unit.view.where(index)
            yield f"{where} enables {pragma[1]}, which {device.name} does not claim"
        elif function and function.since > language_version(unit.options):
            version = f"{function.since / 100:.1f}"
            yield f"{unit.view.where(index)} uses {text}, which needs -cl-std=CL{version} or later"


def in_kernel(case: Case, launch: Launch, device: Device) -> Iterator[str]:
    """Once the program is built, only what the kernel reaches counts."""
    case = as_read_by(case, device)
    if found := kernel_of(case, launch):
        unit, kernel = found
        items = sorted(reachable(unit.graph, [kernel]), key=lambda item: item.first)
        yield from _unclaimed(case, unit, items, device)


def _unclaimed(case: Case, unit: Unit, items: Sequence[Node], device: Device) -> Iterator[str]:
    # A macro is a claim too: the program did right to test it and go ahead.
    claims = claims_of(device) | (unit.view.tested_macros & dict(case.driver_macros or ()).keys())
    words = _free_words(unit, items)
    found: dict[str, int] = {}
    for item in items:
        for construct, node in constructs(unit, item):
            found.setdefault(construct, node.first)
    for feature in TABLE["features"]:
        if claims.isdisjoint(feature["claims"]):
            pattern = re.compile("|".join(feature.get("words", ())))
            uses = [(index, word) for word, index in words.items() if pattern.fullmatch(word)]
            uses += [(found[name], name) for name in feature.get("constructs", ()) if name in found]
            if uses:
                index, what = min(uses)
                yield (
                    f"{unit.view.where(index)} uses {what}, which needs {feature['claims'][0]}, "
                    f"and {device.name} does not claim that"
                )


def _free_words(unit: Unit, items: Sequence[Node]) -> dict[str, int]:
    """The names that are not the program's own, each with its first place."""
    own = {symbol.name for symbol in unit.symbols}
    words: dict[str, int] = {}
    for item in items:
        for index, text in enumerate(unit.view.texts[item.first : item.end], item.first):
            if text not in own and text.isidentifier():
                words.setdefault(text, index)
    return words
