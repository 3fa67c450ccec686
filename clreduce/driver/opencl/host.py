"""Plays a case's steps to the driver, with the bytes and options that `repro.c` would give it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, assert_never, cast

import pyopencl as cl
from pyopencl import _cl

from clreduce.case import steps
from clreduce.case.memory import is_shared
from clreduce.case.model import HEADERS_HERE, Case, Program
from clreduce.case.sequence.accesses import array_of
from clreduce.driver.opencl import calls, exact
from clreduce.driver.opencl.caller import Caller
from clreduce.driver.opencl.objects import Objects
from clreduce.system.folders import write_bytes
from clreduce.text import encoded

_GROUP_MAY_BE_TOO_LARGE = (cl.status_code.INVALID_WORK_GROUP_SIZE, cl.status_code.OUT_OF_RESOURCES)


class Session:
    """A context, with a queue for each device. It serves many cases."""

    def __init__(self, devices: Sequence[cl.Device]) -> None:
        self.devices = devices
        self.context = cl.Context(devices)
        self.renew_queues()
        self.kept: dict[tuple[Program, steps.Build], _cl._Program] = {}
        """The last program of a case that need not be rebuilt."""

    def renew_queues(self) -> None:
        self.queues = [cl.CommandQueue(self.context, device) for device in self.devices]


class Host:
    """One run of one case. It lays headers in the current folder."""

    def __init__(
        self,
        session: Session,
        case: Case,
        enter: Callable[[str], None],
        log: Callable[[str], None],
        rebuild: bool = True,
    ) -> None:
        """`enter` is told of each call before it is made, and `log` of each build log."""
        self._session, self._case, self._enter, self._log = session, case, enter, log
        later_builds = (s for s in case.steps[1:] if isinstance(s, steps.Build | steps.Compile))
        self._rebuild = rebuild or any(later_builds)
        self._programs: dict[str, _cl._Program] = {}
        self._built_for: dict[str, Sequence[cl.Device]] = {}
        self._headers: list[Path] = []
        self.sub_group_sizes: list[int] = []
        self.kernel_group_limit = 0
        self.plan = calls.Plan(case)
        self._caller = Caller(session.context, session.devices, session.queues, enter)
        self.objects = Objects(session.queues[0], case.memory, self._caller, enter)

    def play(self, position: int) -> None:
        self._create_memory(position)
        step = self._case.steps[position]
        match step:
            case steps.Build() if not self._rebuild and position == 0:
                self._build_once(step)
            case steps.Build() | steps.Compile():
                self._build(step)
            case steps.Link():
                self._link(step)
            case steps.FetchBinaries():
                self._binaries(step.program)
            case steps.ReloadBinaries():
                self._reload(step.program)
            case steps.CreateKernel():
                self._kernel(step.program, step.kernel)
            case steps.QueryKernel():
                self._query(step)
            case steps.Launch():
                self._launch(step, self.plan.steps[position])
            case _:
                self._host_step(step, self.plan.steps[position])

    def end(self) -> None:
        """After the last step, and before the outputs are read."""
        self._create_memory(len(self._case.steps))
        self._caller.make(self.plan.ending)

    def release(self) -> None:
        """After the outputs. Buffers, images and programs go with this object."""
        self._caller.make(self.plan.cleanup)

    def _create_memory(self, position: int) -> None:
        for item in self.plan.creations.get(position, ()):
            self.objects.create(item)

    def _host_step(self, step: steps.HostStep, planned: Sequence[calls.Call]) -> None:
        if isinstance(step, steps.Transfer) and getattr(step, "queue", None) == steps.MODEL:
            self.objects.perform(step)
        elif data := array_of(step):
            self._caller.bind(calls.ARRAY, data.raw)
        self._caller.make(planned)

    def _program(self, name: str) -> _cl._Program:
        if name not in self._programs:
            self._programs[name] = self._new_program(self._case.program(name))
        return self._programs[name]

    def _new_program(self, program: Program) -> _cl._Program:
        context, device = self._session.context, self._session.devices[0]
        if program.module is None:
            self._enter("clCreateProgramWithSource")
            return _cl._Program(context, encoded(program.files[0].text))
        self._enter("clCreateProgramWithIL")
        made = exact.program_from_il(context, device, program.module.raw)
        for number, raw in program.constants:
            self._enter("clSetProgramSpecializationConstant")
            exact.set_constant(made, device, number, raw)
        return made

    def _chosen(self, step: steps.Build | steps.Compile | steps.Link) -> list[cl.Device]:
        devices = [self._session.devices[position] for position in step.devices]
        self._built_for[step.program] = devices or self._session.devices
        return devices

    def _build(self, step: steps.Build | steps.Compile) -> None:
        program, devices = self._program(step.program), self._chosen(step)
        self._lay_headers(step)
        is_here = self._headers and not step.headers_in
        options = encoded(step.options + (HEADERS_HERE if is_here else ""))
        try:
            if isinstance(step, steps.Build):
                self._enter("clBuildProgram")
                program._build(options, devices or None)
            else:
                self._enter("clCompileProgram")
                program.compile(options, devices or None)
        finally:
            self._keep_logs(step.program)

    def _build_once(self, step: steps.Build) -> None:
        key = self._case.program(step.program), step
        if key in self._session.kept:
            self._programs[step.program] = self._session.kept[key]
            self._chosen(step)
            self._enter("clBuildProgram")
            self._keep_logs(step.program)
        else:
            self._build(step)
            self._session.kept = {key: self._programs[step.program]}

    def _lay_headers(self, step: steps.Build | steps.Compile) -> None:
        while self._headers:
            self._headers.pop().unlink(missing_ok=True)
        Path(step.headers_in).mkdir(parents=True, exist_ok=True)
        for header in self._case.program(step.program).files[1:]:
            self._headers.append(Path(step.headers_in, Path(header.name).name))
            write_bytes(self._headers[-1], encoded(header.text))

    def _keep_logs(self, name: str) -> None:
        logs = (exact.build_log(self._programs[name], d).strip() for d in self._built_for[name])
        for log in dict.fromkeys(filter(None, logs)):
            self._log(log + "\n")

    def _link(self, step: steps.Link) -> None:
        inputs = [self._program(name) for name in step.inputs]
        self._enter("clLinkProgram")
        options, devices = encoded(step.options), self._chosen(step)
        program, code = exact.link(self._session.context, inputs, options, devices)
        if program:
            self._programs[step.program] = program
            self._keep_logs(step.program)
        if code:
            raise exact.CallFailed(code)

    def _binaries(self, name: str) -> dict[cl.Device, bytes]:
        program = self._program(name)
        self._enter("clGetProgramInfo")
        binaries = cast(list[bytes], program.get_info(cl.program_info.BINARIES))
        devices = cast(list[cl.Device], program.get_info(cl.program_info.DEVICES))
        return {device: raw for device, raw in zip(devices, binaries, strict=False) if raw}

    def _reload(self, name: str) -> None:
        binaries = self._binaries(name)
        devices = self._built_for[name] = list(binaries)
        self._enter("clCreateProgramWithBinary")
        self._programs[name] = _cl._Program(self._session.context, devices, [*binaries.values()])
        self._enter("clBuildProgram")
        try:
            self._programs[name]._build(b"", None)
        finally:
            self._keep_logs(name)

    def _kernel(self, program_name: str, name: str) -> cl.Kernel:
        program = self._program(program_name)
        self._enter("clCreateKernel")
        return cl.Kernel(program, name)

    def _query(self, step: steps.QueryKernel) -> None:
        kernel = self._kernel(step.program, step.kernel)
        self._enter("clGetKernelInfo")
        for query in steps.KERNEL_QUERIES:
            kernel.get_info(getattr(cl.kernel_info, query))
        self._enter("clGetKernelWorkGroupInfo")
        for device in self._built_for[step.program]:
            for query in steps.GROUP_QUERIES:
                kernel.get_work_group_info(getattr(cl.kernel_work_group_info, query), device)
        if step.local_size:
            self._enter("clGetKernelSubGroupInfo")
            device = self._built_for[step.program][0]
            largest = cl.kernel_sub_group_info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE
            size = kernel.get_sub_group_info(device, largest, list(step.local_size))
            self.sub_group_sizes.append(cast(int, size))

    def _launch(self, step: steps.Launch, planned: Sequence[calls.Call]) -> None:
        # These are held, as a kernel does not keep its samplers alive.
        arguments = {
            index: self._argument(argument)
            for index, argument in enumerate(step.arguments)
            if not self._is_pointer(argument)
        }
        kernel = self._kernel(step.program, step.kernel)
        self._enter("clSetKernelArg")
        for index, argument in arguments.items():
            kernel.set_arg(index, argument)
        self._caller.bind(calls.KERNEL, kernel)
        try:
            self._caller.make(planned)
        except exact.CallFailed as refusal:
            if refusal.code in _GROUP_MAY_BE_TOO_LARGE:
                query, device = cl.kernel_work_group_info, self._session.devices[step.device]
                with suppress(cl.Error):
                    limit = kernel.get_work_group_info(query.WORK_GROUP_SIZE, device)
                    self.kernel_group_limit = int(limit)
            raise
        self._caller.unbind(calls.KERNEL)

    def _is_pointer(self, argument: steps.Argument) -> bool:
        name = argument.name if isinstance(argument, steps.MemoryArgument) else None
        return name is not None and is_shared(self._case.memory_object(name))

    def _argument(self, argument: steps.Argument) -> Any:
        match argument:
            case steps.Value():
                return argument.raw
            case steps.MemoryArgument():
                return None if argument.name is None else self.objects[argument.name]
            case steps.LocalMemory():
                return cl.LocalMemory(argument.size)
            case steps.Sampler():
                addressing = getattr(cl.addressing_mode, argument.addressing.upper())
                filtering = getattr(cl.filter_mode, argument.filter.upper())
                self._enter("clCreateSampler")
                return cl.Sampler(self._session.context, argument.normalized, addressing, filtering)
            case _:
                assert_never(argument)
