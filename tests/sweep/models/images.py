"""Reading, writing and querying images, as chapter 8 of OpenCL C 3.0 describes."""

import math
import random
from fractions import Fraction
from itertools import product

import numpy as np

from clreduce.case.contents import CHANNEL_SCALARS
from clreduce.case.memory import Buffer, Data, Image
from clreduce.case.steps import Launch, MemoryArgument, Sampler
from clreduce.oracle.checkers.verified import UNADDRESSED
from tests.sweep.check import Scenario
from tests.sweep.numbers import DTYPES, INF, NAN, bounds, rounded, saturated
from tests.sweep.running import HEAD, case_of

SHAPES = {
    "image1d_t": (4,),
    "image1d_buffer_t": (4,),
    "image1d_array_t": (4, 3),
    "image2d_t": (4, 2),
    "image2d_array_t": (4, 2, 3),
    "image3d_t": (4, 2, 8),
}
# Where each of red, green, blue and alpha is stored.
ORDERS = {
    "R": "0___",
    "A": "___0",
    "RG": "01__",
    "RA": "0__1",
    "RGBA": "0123",
    "BGRA": "2103",
    "INTENSITY": "0000",
    "LUMINANCE": "000_",
}
CHANNELS = [name for name in CHANNEL_SCALARS if name[-3:] not in ("565", "555", "010", "0_2")]
_TYPES = {"f": "float", "h": "half", "i": "int", "ui": "uint"}
_POINTS = 24


def _suffixes(channel):
    return {"SI": ["i"], "UNS": ["ui"]}.get(channel[:3] if channel[0] == "U" else channel[:2], "fh")


def _exists(order, channel):
    if order == "BGRA":
        return channel.endswith("8")
    return order not in ("INTENSITY", "LUMINANCE") or "f" in _suffixes(channel)


def _count(order):
    return len(set(ORDERS[order]) - {"_"})


def _image(name, kind, order, channel, source):
    scalar, count = CHANNEL_SCALARS[channel], math.prod(SHAPES[kind]) * _count(order)
    if scalar in ("half", "float"):
        values = [rounded(source.uniform(-4, 4), scalar) for _ in range(count)]
    else:
        values = [*bounds(scalar), *(source.randint(*bounds(scalar)) for _ in range(count - 2))]
    data = Data(np.array(values, DTYPES[scalar]).tobytes())
    return Image(name, kind, SHAPES[kind], order, channel, data), values


def _texel(image, values, at):
    places = ORDERS[image.order]
    if not all(0 <= i < size for i, size in zip(at, image.shape, strict=True)):
        return [0, 0, 0, int(places[3] == "_")]
    start = _count(image.order) * sum(i * math.prod(image.shape[:d]) for d, i in enumerate(at))
    stored = [Fraction(value) for value in values[start : start + _count(image.order)]]
    if "NORM" in image.channel:
        stored = [max(x / bounds(CHANNEL_SCALARS[image.channel])[1], -1) for x in stored]
    return [int(i == 3) if p == "_" else stored[int(p)] for i, p in enumerate(places)]


def _taps(sampler, s, size):
    """The texels that one coordinate picks, each with its weight."""
    if sampler.addressing == "repeat":
        s %= 1
    elif sampler.addressing == "mirrored_repeat":
        s = abs(s - 2 * round(s / 2))
    u = s * size if sampler.normalized else s
    taps = [(math.floor(u), 1)]
    if sampler.filter == "linear":
        first, part = divmod(u - Fraction(1, 2), 1)
        taps = [(first, 1 - part), (first + 1, part)]
    if sampler.addressing == "repeat":
        return [(i % size, weight) for i, weight in taps]
    if sampler.addressing == "clamp":
        return taps
    return [(min(max(i, 0), size - 1), weight) for i, weight in taps]


def _sampled(image, values, sampler, point):
    taps = [_taps(sampler, s, size) for s, size in zip(point, image.shape, strict=True)]
    if "array" in image.kind:
        taps[-1] = [(min(max(round(point[-1]), 0), image.shape[-1] - 1), 1)]
    colour = [0] * 4
    for corner in product(*taps):
        at, weights = zip(*corner, strict=True)
        texel = _texel(image, values, at)
        colour = [sum_ + math.prod(weights) * x for sum_, x in zip(colour, texel, strict=True)]
    return colour


def _point(image, sampler, type, source):
    """Without addressing, all that is read must lie inside."""
    inside = sampler.addressing == "none"
    point = []
    for d, size in enumerate(image.shape):
        low, high = (2, 4 * size - 2) if inside else (-8 * size, 12 * size)
        u = Fraction(source.randrange(low, high) * 2 + 1, 8)
        is_layer = "array" in image.kind and d == len(image.shape) - 1
        u = math.floor(u) if type == "int" else u
        point.append(u / size if sampler.normalized and not is_layer else u)
    return point


def _samplers(kind, suffix):
    """Each with the type of its coordinates. None stands for a read without a sampler."""
    yield None, "int"
    for addressing in ("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"):
        for normalized, filter in product((False, True), ("nearest", "linear")):
            allowed = (normalized or "repeat" not in addressing) and "buffer" not in kind
            if allowed and (filter == "nearest" or suffix in "fh"):
                yield Sampler(normalized, addressing, filter), "float"
                if filter == "nearest" and not normalized:
                    yield Sampler(normalized, addressing, filter), "int"


def _coordinates(kind, type):
    return {1: "p[i].x", 2: "p[i].xy", 3: "p[i]"}[len(SHAPES[kind])], f"global {type}4 *p"


def _buffer(name, type, rows):
    rows = [[*map(float if type in ("half", "float") else int, row), 0, 0, 0][:4] for row in rows]
    return Buffer(name, f"{type}4", len(rows), Data(np.array(rows, DTYPES[type]).tobytes()))


def _kernel(name, kind, access, type, suffix, parameter, count, statement):
    at, points = _coordinates(kind, type)
    head = f"{access} {kind} m, {points}, global {_TYPES[suffix]}4 *o{parameter}"
    return f"kernel void {name}({head}) {{ for (int i = 0; i < {count}; i++) {statement % at}; }}\n"


def _reading(kind, formats, source):
    kernels, memory, launches, expected = {}, [], [], []
    for order, channel in formats:
        image, values = _image(f"m{len(memory)}", kind, order, channel, source)
        memory.append(image)
        for suffix in _suffixes(channel):
            choices = list(_samplers(kind, suffix))
            for sampler, type in choices if order == "RGBA" else choices[:1] + choices[11:13]:
                name, n = f"read_{suffix}_{type}_{bool(sampler)}", len(memory)
                statement = f"o[i] = read_image{suffix}(m, {'s, ' if sampler else ''}%s)"
                parameter = ", sampler_t s" if sampler else ""
                kernels[name] = _kernel(
                    name, kind, "read_only", type, suffix, parameter, _POINTS, statement
                )
                used = sampler or Sampler(addressing="none")
                points = [_point(image, used, type, source) for _ in range(_POINTS)]
                memory += [
                    _buffer(f"p{n}", type, points),
                    Buffer(f"o{n}", f"{_TYPES[suffix]}4", _POINTS),
                ]
                arguments = [
                    *map(MemoryArgument, (image.name, f"p{n}", f"o{n}")),
                    *filter(None, [sampler]),
                ]
                launches.append(Launch("p", name, (1,), (1,), tuple(arguments)))
                right = [_sampled(image, values, used, point) for point in points]
                expected.append((f"o{n}", suffix, image, used, right))

    def verify(seen):
        for name, suffix, image, sampler, right in expected:
            found = np.frombuffer(seen.outputs[name], DTYPES[_TYPES[suffix]]).reshape(-1, 4)
            # The specification gives no bound for a linear filter: this is a few ULPs of a texel.
            error = {"f": 2**-20 if sampler.filter == "linear" else 2**-23, "h": 2**-9}.get(
                suffix, 0
            )
            fits = np.allclose(found.astype(float), np.array(right, float), rtol=0, atol=error)
            is_plain = (sampler.filter, sampler.addressing) != ("linear", "none")
            subjects = [image.kind, image.order, image.channel] if is_plain else [UNADDRESSED]
            wrong = f"{image.kind} {image.order} {image.channel} {sampler}"
            yield from ((f"read_image{suffix}", each, None if fits else wrong) for each in subjects)

    return Scenario(case_of(HEAD + "".join(kernels.values()), memory, launches=launches), verify)


def _written(value, channel):
    scalar = CHANNEL_SCALARS[channel]
    if "FLOAT" in channel:
        return rounded(value, scalar)
    if "NORM" not in channel:
        return saturated(value, scalar)
    scaled = rounded(min(max(value, -2), 2) * bounds(scalar)[1], "float")
    return 0 if math.isnan(value) else saturated(round(scaled), scalar)


def _writing(kind, formats, source):
    kernels, memory, launches, expected = {}, [], [], []
    points = [at[::-1] for at in product(*map(range, SHAPES[kind][::-1]))]
    memory.append(_buffer("p", "int", points))
    for order, channel in formats:
        for suffix in _suffixes(channel):
            type, name, n = _TYPES[suffix], f"write_{suffix}", len(memory)
            statement = f"write_image{suffix}(m, %s, o[i])"
            kernels[name] = _kernel(
                name, kind, "write_only", "int", suffix, "", len(points), statement
            )
            if suffix in "fh":
                choices = [
                    NAN,
                    INF,
                    -INF,
                    1.0,
                    -1.0,
                    0.5,
                    *(source.uniform(-1.2, 1.2) for _ in range(9)),
                ]
                choices = [rounded(x, type) for x in choices]
            else:
                choices = [
                    saturated(x, type) for x in (-(2**31), -129, -1, 0, 127, 256, 70000, 2**32)
                ]
            colours = [source.choices(choices, k=4) for _ in points]
            memory += [
                Image(f"m{n}", kind, SHAPES[kind], order, channel),
                _buffer(f"o{n}", type, colours),
            ]
            launches.append(
                Launch("p", name, (1,), (1,), tuple(map(MemoryArgument, (f"m{n}", "p", f"o{n}"))))
            )
            lanes = [ORDERS[order].index(str(place)) for place in range(_count(order))]
            right = [_written(colour[lane], channel) for colour in colours for lane in lanes]
            expected.append((memory[-2], suffix, right))

    def verify(seen):
        for image, suffix, right in expected:
            found = np.frombuffer(seen.outputs[image.name], DTYPES[CHANNEL_SCALARS[image.channel]])
            fits = np.array_equal(found.astype(float), np.array(right, float), equal_nan=True)
            wrong = None if fits else f"{image.kind} {image.order} {image.channel}"
            for subject in (image.kind, image.order, image.channel):
                yield f"write_image{suffix}", subject, wrong

    head = HEAD + "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
    return Scenario(case_of(head + "".join(kernels.values()), memory, launches=launches), verify)


def querying(kind):
    shape = SHAPES[kind]
    extents = shape[:-1] if "array" in kind else shape
    right = {
        f"{name}(m)": n for name, n in zip(("width", "height", "depth"), extents, strict=False)
    }
    if "array" in kind:
        right["array_size(m)"] = shape[-1]
    lanes = {1: "", 2: "xy", 3: "xyzw"}[len(extents)]
    right |= {f"dim(m).{lane}": n for lane, n in zip(lanes, (*extents, 0), strict=False)}
    right |= {"channel_order(m) == CLK_RGBA": 1, "channel_data_type(m) == CLK_UNORM_INT8": 1}
    stores = "".join(f"*o++ = get_image_{query}; " for query in right)
    memory = [Image("m", kind, shape, "RGBA", "UNORM_INT8"), Buffer("o", "int", len(right))]

    def verify(seen):
        for (query, n), found in zip(
            right.items(), np.frombuffer(seen.outputs["o"], "i4"), strict=True
        ):
            yield f"get_image_{query.partition('(')[0]}", kind, None if found == n else query

    text = f"kernel void k(read_only {kind} m, global int *o) {{ {stores}}}"
    return Scenario(case_of(text, memory), verify)


def scenarios(seed, quick):
    source = random.Random(seed)
    every = [pair for pair in product(ORDERS, CHANNELS) if _exists(*pair)]
    few = [("RGBA", channel) for channel in ("FLOAT", "SIGNED_INT16", "UNSIGNED_INT8")]
    for kind in source.sample(list(SHAPES), 1) if quick else SHAPES:
        formats = every if kind == "image2d_t" and not quick else few
        yield _reading(kind, formats, source)
        yield _writing(kind, formats, source)
        yield querying(kind)
