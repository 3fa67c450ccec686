"""What a device says of itself."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class DeviceLimits:
    """Each has the name of its query, without `CL_DEVICE_`. 0 where the device gives no answer."""

    local_mem_size: int = 0
    max_constant_args: int = 0
    max_constant_buffer_size: int = 0
    max_mem_alloc_size: int = 0
    global_mem_size: int = 0
    max_parameter_size: int = 0
    mem_base_addr_align: int = 0
    """In bits."""
    max_samplers: int = 0
    max_read_image_args: int = 0
    max_write_image_args: int = 0
    image2d_max_width: int = 0
    image2d_max_height: int = 0
    image3d_max_width: int = 0
    image3d_max_height: int = 0
    image3d_max_depth: int = 0
    image_max_buffer_size: int = 0
    image_max_array_size: int = 0
    svm_capabilities: int = 0
    queue_properties: int = 0


@dataclass(frozen=True)
class Device:
    name: str
    type: str
    """`GPU`, `CPU` or `accelerator`."""
    vendor: str
    version: str
    driver_version: str
    c_version: str
    """As the driver words it: `OpenCL C 1.2 pocl`."""
    extensions: tuple[str, ...] = field(repr=False)
    max_work_group_size: int
    address_bits: int
    image_support: bool
    profile: str
    """`FULL_PROFILE` or `EMBEDDED_PROFILE`."""
    single_fp_config: int
    """The bits of `CL_DEVICE_SINGLE_FP_CONFIG`."""
    max_work_item_sizes: tuple[int, ...] = field(default=(), repr=False)
    c_versions: tuple[int, ...] = field(default=(), repr=False)
    """As in `__OPENCL_C_VERSION__`. Only devices of OpenCL 3.0 list these and `c_features`."""
    c_features: tuple[str, ...] = field(default=(), repr=False)
    non_uniform_groups: bool = field(default=False, repr=False)
    spirv_versions: tuple[str, ...] = field(default=(), repr=False)
    """Those in `CL_DEVICE_IL_VERSION`, as in `1.2`."""
    limits: DeviceLimits = field(default=DeviceLimits(), repr=False)

    @property
    def api_version(self) -> int:
        """120 for OpenCL 1.2."""
        return _number_in(self.version)

    @property
    def language_versions(self) -> tuple[int, ...]:
        newest = _number_in(self.c_version)
        return self.c_versions or tuple(v for v in (100, 110, 120, 200, 300) if v <= newest)


def _number_in(version: str) -> int:
    found = re.search(r"(\d)\.(\d)", version)
    return int(found[1] + found[2]) * 10 if found else 120
