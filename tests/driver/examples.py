"""Cases for the driver's tests."""

import json
import re
from pathlib import Path

import numpy as np

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument, Value
from clreduce.driver.devices import select
from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.reduction.modes import try_faster_modes
from clreduce.syntax.source import Source

KERNELS = Path(__file__).parents[2] / "kernels"
_DTYPES = {"int": np.int32, "uint": np.uint32, "float": np.float32}


def program(text, name="p", **headers):
    files = (Source(f"{header}.h", content) for header, content in headers.items())
    return Program(name, (Source("kernel.cl", text), *files))


def built(text, *steps, options="", memory=()):
    return Case((program(text),), (Build("p", options), *steps), memory)


def launched(body, items=4):
    """A case whose kernel has the body, and `global int *o` with an element for each item."""
    launch = Launch("p", "k", (items,), (min(items, 4),), (MemoryArgument("o"),))
    text = f"kernel void k(global int *o) {{ {body} }}"
    return built(text, launch, memory=(Buffer("o", "int", items),))


def example(name, size="big"):
    """One of the real bugs in kernels/."""
    about = json.loads((KERNELS / name / "about.json").read_text())[size]
    text = (KERNELS / name / f"{size}.cl").read_text()
    if "kernel" not in about:
        return built(text)
    memory, arguments = [], []
    for index, spec in enumerate(about["args"]):
        type, count, value = re.fullmatch(r"(\w+)(?:\[(\d+)\])?=(.*)", spec).groups()
        if count:
            memory.append(Buffer(f"a{index}", type, int(count), value))
            arguments.append(MemoryArgument(f"a{index}"))
        else:
            arguments.append(Value(type, _DTYPES[type](value).tobytes()))
    sizes = tuple(about["global"]), tuple(about["local"])
    return built(text, Launch("p", about["kernel"], *sizes, tuple(arguments)), memory=tuple(memory))


def numbers(observation, name="o", dtype=np.int32):
    return np.frombuffer(observation.outputs[name], dtype).tolist()


def quick_driver(selector="portable", environment=None, jobs=1):
    """A driver that is in a fast mode already, and so loses no worker to a crash."""
    driver = Driver(select(selector), jobs, environment or {})
    try_faster_modes(driver, built("kernel void k() {}"), Observation("ok", "clBuildProgram"), 30)
    return driver
