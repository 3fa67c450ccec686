"""Damaged SPIR-V modules."""

import random
from array import array
from collections.abc import Iterator

from clreduce.case.edit import apply, compatible
from clreduce.case.model import Case, Program
from clreduce.case.order import key, rank
from clreduce.case.steps import Build, CreateKernel
from clreduce.case.units import unit_of
from clreduce.instrument.spirv.translation import as_source
from clreduce.oracle.checkers.modules import module_faults, module_problems
from clreduce.passes.listing import edits_of
from clreduce.passes.spirv.table import MODULE_PASSES
from clreduce.passes.spirv.tidying import finishing_touches
from clreduce.spirv.reading import module_from, module_from_listing
from clreduce.spirv.summary import telling_code_in
from clreduce.spirv.tools import listing
from tests.spirv.assembly import examples

_WORDS = (0, 1, 2, 3, 7, 64, 0xFFFF, 0x10000, 0x7FFFFFFF, 0xFFFFFFFF)


def inputs(seed: int) -> Iterator[bytes]:
    chance, texts, samples = random.Random(seed), examples(), {}
    while True:
        text = chance.choice(texts)
        if text not in samples:
            samples[text] = module_from_listing(text, "sample").raw
        words = array("I", samples[text])
        for _ in range(chance.choice((1, 1, 2, 4))):
            at, other = chance.randrange(len(words)), chance.randrange(len(words))
            code = words[at] & 0xFFFF0000 | chance.randrange(400)
            near = (words[at] + chance.choice((-1, 1, 1 << 16))) % 2**32
            new = chance.choice(
                (chance.choice(_WORDS), words[other], code, near, chance.randrange(40))
            )
            length = chance.choice((1,) * 12 + (0, 4))
            words[at : at + length] = array("I", [new])
        raw = words.tobytes()
        yield raw[: chance.randrange(len(raw))] if chance.random() < 0.05 else raw


def check(raw: bytes) -> None:
    """What is read is written back, and each stage that needs no driver copes with it."""
    module = module_from(raw, "module.spv")
    assert module.with_parts(module.parts).raw == raw, "writing changed the module"
    kernels = (CreateKernel("main", entry.name) for entry in module.parts.entry_points)
    case = Case((Program("main", (), module),), (Build("main"), *kernels))
    listing(module), telling_code_in(module), module_faults(case), module_problems(case)
    unit_of(case, "main"), as_source(case)
    for touch in finishing_touches(rename=True):
        touch(case)
    for entry in random.Random(raw).sample(MODULE_PASSES, 12):
        try:
            edits = list(compatible((), edits_of(entry, case)))
        except Exception:
            # The search skips a pass that raises, and an invalid module may make one.
            if module_problems(case):
                continue
            raise
        for candidate in (apply(case, edits[:1]), apply(case, edits)):
            rank(candidate), key(candidate), module_problems(candidate)
