"""Hypothesis strategies for consistent cases that use the whole model."""

from hypothesis import strategies as st

from clreduce.case import contents, steps
from clreduce.case.layout import SCALARS, dtype_of
from clreduce.case.memory import Buffer, Data, Image, SubBuffer
from clreduce.case.model import Case, Context, Expectation, Program
from clreduce.syntax.source import Mark, Source

TEXT = st.text("a \n\t\"'\\#=[]\x7fé中\udce9", max_size=12)
TYPES = st.sampled_from([*SCALARS, "float3", "uchar16", "{char,double}", "{half[2],{int2}[2]}"])
ACCESS = st.sampled_from(["read_write", "read_only", "write_only"])
SMALL = st.integers(0, 3)


def tuples(elements, **settings):
    return st.lists(elements, **{"max_size": 3, **settings}).map(tuple)


def data(size):
    return st.binary(min_size=1, max_size=40).map(lambda raw: Data((raw * size)[:size]))


def fillings(size):
    return st.sampled_from(["zeros", "ones", "range", "random"]) | data(size)


def sources(names):
    marks = tuples(st.builds(Mark, SMALL, TEXT, SMALL))
    return st.builds(Source, names, TEXT | st.just('#include "absent.h"\n'), marks)


@st.composite
def programs(draw, name):
    names = st.sampled_from(["a.h", "b c.h", "kernel.cl", "case.toml", "data"])
    headers = draw(tuples(sources(names), unique_by=lambda source: source.name))
    return Program(name, (draw(sources(st.sampled_from(["big.cl", "kernel.cl"]))), *headers))


@st.composite
def memories(draw, name):
    if draw(st.booleans()):
        type, count = draw(TYPES), draw(st.sampled_from([1, 3, 300]))
        filling = draw(fillings(count * dtype_of(type).itemsize))
        return Buffer(name, type, count, filling, draw(ACCESS))
    kind, dimensions = draw(st.sampled_from(list(contents.IMAGE_DIMENSIONS.items())))
    order = draw(st.sampled_from(list(contents.CHANNEL_COUNTS)))
    channel = draw(st.sampled_from(list(contents.CHANNEL_SCALARS)))
    blank = name, kind, (3, 2, 4)[:dimensions], order, channel
    return Image(*blank, draw(fillings(contents.size_of(Image(*blank)))), draw(ACCESS))


def arguments(memory):
    values = TYPES.flatmap(
        lambda type: data(dtype_of(type).itemsize).map(lambda d: steps.Value(type, d.raw))
    )
    names = st.sampled_from([None, *(each.name for each in memory)])
    others = st.builds(steps.LocalMemory, st.integers(1, 99)) | st.from_type(steps.Sampler)
    return values | st.builds(steps.MemoryArgument, names) | others


def later_steps(built, memory):
    program, kernel = st.sampled_from(built), st.sampled_from(["k", "é"])
    sizes = st.just((4, 6)), st.sampled_from([(), (2, 3)])
    offset = st.sampled_from([(), (0, 5)])
    choices = [
        st.builds(steps.Launch, program, kernel, *sizes, tuples(arguments(memory)), offset),
        st.builds(steps.FetchBinaries, program) | st.builds(steps.ReloadBinaries, program),
        st.builds(steps.CreateKernel, program, kernel)
        | st.builds(steps.QueryKernel, program, kernel),
    ]
    for each in memory:
        choices.append(st.builds(steps.Write, st.just(each.name), data(contents.size_of(each))))
        if isinstance(each, Buffer) and each.count > 1:
            choices.append(st.just(steps.Copy(each.name, each.name, 1, each.count - 1)))
    return choices[0] | st.one_of(choices)


@st.composite
def cases(draw):
    names = draw(st.lists(st.just("main") | TEXT, min_size=1, max_size=2, unique=True))
    words = st.sampled_from(["a", "null", "local", "int", "k.out", "é"])
    memory = [draw(memories(name)) for name in draw(tuples(words, unique=True))]
    if memory and isinstance(memory[0], Buffer) and draw(st.booleans()):
        memory.append(SubBuffer("part", memory[0].name, memory[0].count - 1, 1))
    options, devices = TEXT | st.just("-I  x"), st.sampled_from([(), (0,)])
    kind = draw(st.sampled_from([steps.Build, steps.Build, steps.Compile]))
    done = [kind(name, draw(options), draw(devices)) for name in names]
    if kind is steps.Compile:
        done.append(steps.Link("linked", tuple(names), draw(options), draw(devices)))
    done += draw(tuples(later_steps([step.program for step in done], memory)))
    expectations = [
        Expectation(each.name, "uchar", draw(data(1)), 0, draw(SMALL), draw(st.floats(0)))
        for each in memory[: draw(SMALL)]
    ]
    return Case(
        tuple(draw(programs(name)) for name in names),
        tuple(done),
        tuple(memory),
        draw(st.none() | st.builds(Context, TEXT, TEXT, tuples(SMALL, min_size=1, unique=True))),
        tuple(expectations),
        draw(st.none() | TEXT),
        draw(
            tuples(
                st.sampled_from(
                    ["crash", "slow:2.5", "error", "error:-5@clCreateKernel", "log:a\\.b"]
                )
            )
        ),
    )
