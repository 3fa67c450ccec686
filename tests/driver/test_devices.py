import shutil
import subprocess
from dataclasses import replace

import pytest

from clreduce.driver import devices
from clreduce.driver.devices import platform_of, platforms, select, selector_for
from clreduce.errors import InputError


def test_the_embedded_drivers_are_found():
    pocl, oclgrind = (platform for platform in platforms() if platform.library)
    assert pocl.is_pocl and oclgrind.is_oclgrind
    assert pocl.devices[0].type == "CPU"
    assert "cl_khr_fp64" in pocl.devices[0].extensions


def test_each_selector_picks_its_device():
    for platform in platforms():
        for index in range(len(platform.devices)):
            context = select(selector_for(platform, index))
            assert (platform_of(context), context.devices) == (platform, (index,))


def test_a_selector_is_part_of_a_name_or_version_in_any_case():
    assert select("OCLG") == select("simulator") == select("oclgrind:0")
    assert "PoCL 3.0" in select("pocl 3.0").version


@pytest.mark.parametrize("selector", ["nvida", "oclgrind:1"])
def test_a_wrong_selector_lists_what_there_is(selector):
    with pytest.raises(InputError, match=r"Found: .*'oclgrind'"):
        select(selector)


def test_a_saved_case_runs_on_another_version_but_not_another_platform():
    assert platform_of(replace(select("oclgrind"), version="older")).is_oclgrind
    with pytest.raises(InputError, match="no platform 'Gone'"):
        platform_of(replace(select("oclgrind"), platform="Gone"))


def test_broken_drivers_hide_no_others(tmp_path, monkeypatch, caplog):
    for name, failure in {"crashes": "*(volatile int *)0 = 0;", "hangs": "pause();"}.items():
        source = f"int pause(void); __attribute__((constructor)) void start(void) {{ {failure} }}"
        library = tmp_path / f"{name}.so"
        command = [shutil.which("cc"), "-shared", "-fPIC", "-xc", "-", "-o", library]
        subprocess.run(command, input=source, text=True, check=True)
        (tmp_path / f"{name}.icd").write_text(f"{library}\r\n")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.setenv("POCL_DEVICES", "basic basic pthread")
    monkeypatch.setattr(devices, "PROBE_SECONDS", 3)
    assert [len(platform.devices) for platform in platforms()] == [3, 1]
    assert "SIGSEGV" in caplog.text and "it hangs" in caplog.text
    assert select("pthread").devices == (2,)
    assert select("portable:2, 0").devices == (2, 0)
