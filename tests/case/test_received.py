"""A stored case may come from a stranger, and must stay in its folder."""

import json
import subprocess

import pytest

from clreduce.case.importers import import_case
from clreduce.case.model import Case, Program
from clreduce.case.received import unsafe_options
from clreduce.case.steps import Build, Compile, Link
from clreduce.case.storage.store import read_case, write_case
from clreduce.errors import InputError
from clreduce.syntax.preprocess.includes import gather
from clreduce.syntax.source import Source


@pytest.mark.parametrize(
    "options",
    [
        "-cl-std=CL3.0 -cl-opt-disable -w -Werror -g -cl-fast-relaxed-math",
        """-DN=4 -D M -UX -D 'MSG="a b"' -D"F(x)=(x / 2) * -1" -DP=\\"/usr/share\\" """,
        "-I . -Iinclude/cl -O2 -Wno-unused-value -cl-nv-maxrregcount 32 -cl-nv-opt-level=3",
    ],
)
def test_usual_options_are_harmless(options):
    assert unsafe_options(Case((), (Build("main", options),))) == ()


@pytest.mark.parametrize(
    "option",
    [
        "-dependency-file",
        "-MF/some/file",
        "@file",
        "/some/file",
        "-I /some",
        "-I../up",
        '-I"/some where"',
        "-I~",
        "-I=/some",
        "-IC:/some",
        "-include some.h",
        "-Xclang -load",
        "-mllvm -info-output-file=x",
        "-Wp,-MD,x",
        "-save-temps=x",
        "-cl-std=CL1.2,-o",
        '"-cl-opt-disable -o x"',
        "-D -o",
        "-D @file",
        "-D 'X=1 -o x'",
        '-DX="1 @file"',
        '-DX="1 /some/file 2"',
        '-DX="1 a/../../file 2"',
        "-DX='1 \"-o\" x'",
        "-DX='1 \\-o x'",
        '-DX="1\n#include <x>"',
    ],
)
def test_any_other_option_is_named_once(option):
    options = f"-D x {option} -w"
    for steps in (
        (Build("main", options), Build("main", options)),
        (Compile("main", options),),
        (Link("all", ("main",), options),),
    ):
        assert unsafe_options(Case((), steps)) == (option,)


STRING = "#define S(x) #x\n#define X(x) S(x)\n"
ELSEWHERE = "#ifdef __linux__\n{}\n#endif"
"""A branch that a compiler takes, and that our own preprocessor does not."""
INCLUDES = [
    '#include "SECRET"',
    "#include <SECRET>",
    '#include "../secret"',
    '#include "../../../../../../../../../..SECRET"',
    '#include_next "SECRET"',
    '#import "SECRET"',
    '%:include "SECRET"',
    '??=include "SECRET"',
    '#inc\\\nlude "SECRET"',
    '#inc??/\nlude "SECRET"',
    '#include "\\\nSECRET"',
    '/* a\n*/ \f# /* b\n*/ include /**/ "SECRET"',
    '// a ??/\n/*\n#include "SECRET"\n// */',
    '#define H "SECRET"\n#include H',
    "#define H <SECRET>\n#define G H\n#include G",
    '#define AB "SECRET"\n#define C(a, b) a##b\n#include C(A, B)',
    STRING + "#include X(../secret)",
    "#include GIVEN",
    '#line 1 "SECRET"\n#include __FILE__',
    '#line 1 "SECRET"\n#error quoted',
    '# 1 "SECRET"\n#error quoted',
    '#define F "SECRET"\n#line 1 F\n#error quoted',
    '#if __has_include("SECRET")\n#error hidden\n#endif',
]


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret").write_text("hidden\n")
    (tmp_path / "case").mkdir()
    return tmp_path / "secret"


def stored(secret, source, headers="headers = []"):
    folder = secret.parent / "case"
    options = json.dumps(f"-DGIVEN=<{secret}>")
    (folder / "case.toml").write_text(f"options = {options}\n{headers}")
    (folder / "kernel.cl").write_text(source.replace("SECRET", str(secret)) + "\n")
    (folder / "a.h").write_text('#include "kernel.cl"' if "a.h" in source else "")
    return folder


def compiler_shows(folder, secret):
    command = ["cc", "-E", "-trigraphs", "-x", "c", f"-DGIVEN=<{secret}>", "kernel.cl"]
    seen = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return "hidden" in seen.stdout + seen.stderr or str(secret) in seen.stdout


@pytest.mark.parametrize("source", INCLUDES)
@pytest.mark.parametrize("frame", ["{}", ELSEWHERE])
def test_no_spelling_makes_a_compiler_read_outside(secret, source, frame):
    folder = stored(secret, frame.format(source))
    assert compiler_shows(folder, secret)
    for headers in "", "headers = []", 'headers = ["a.h"]':
        try:
            case = read_case(stored(secret, frame.format(source), headers))
        except InputError as problem:
            assert "may not reach outside" in str(problem)
        else:
            write_case(case, secret.parent / "saved")
            assert not compiler_shows(secret.parent / "saved", secret)


@pytest.mark.parametrize(
    "source",
    [
        '#include "SECRET"',
        "#include GIVEN",
        'char a[] = {\n#embed "SECRET"\n};',
        '#pragma GCC dependency "SECRET"',
        '_Pragma("clang module build m")',
        'asm(".incbin \\"SECRET\\"");',
        '#define A ".inc"\n#define B "lude"\nint a = 1; __asm__(A B " \\"SECRET\\"");',
        'asm(".\\x49NCBIN \\"SECRET\\"");',
        STRING + 'asm(X(.incbin "SECRET"));',
    ],
)
def test_a_read_is_refused_unless_the_case_is_the_users_own(secret, source):
    folder = stored(secret, source)
    with pytest.raises(InputError, match="may not reach outside"):
        read_case(folder)
    assert read_case(folder, own=True).programs[0].files[0].text.startswith(source[:5])


@pytest.mark.parametrize(
    "source",
    [
        '#ifdef _WIN32\n#include "..\\\\win\\\\a.h"\n#include "/no/such.h"\n#endif',
        '#line 7 "SECRET"\n# 9 "../b.cl" 2',
        '/*\n#include "../none.h"\n#include the a/b part */ // #include "SECRET"',
        STRING + "#ifdef STATIC\n#include X(ROOT/none.h)\n#endif",
        "#ifdef CONFIG\n#include CONFIG\n#endif",
        '#include "../secret"\n#if __has_include("../secret")\n#endif',
        'void f(int a) { asm("mov.u32 %0, %%laneid;" : "=r"(a)); }',
    ],
)
def test_what_is_saved_from_a_users_own_file_opens(secret, source):
    folder = secret.parent / "case"
    files, _ = gather(Source("a.cl", source.replace("SECRET", str(secret))), folder, "", folder)
    write_case(Case((Program("main", files),), (Build("main"),)), folder)
    text = read_case(folder).programs[0].files[0].text
    assert text.count("\n") == source.count("\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cl", '// -g 1 -l 1\n#include "../secret"'),
        ("a.cl", "/*!\n[config]\nbuild_options: -I FOLDER\n!*/\n#include <secret>"),
        ("a.program_test", "[config]\nprogram_source_file: ../secret"),
        ("a.sim", "../secret k 1 1 1 1 1 1"),
    ],
)
def test_other_tools_files_reach_only_the_folders_that_the_user_names(secret, name, text):
    secret.write_text("kernel void k() {}")
    path = secret.parent / "case" / name
    path.write_text(text.replace("FOLDER", str(secret.parent)))
    with pytest.raises(InputError, match=r"may not reach outside.*-I"):
        import_case(path)
    files = import_case(path, f"-I {secret.parent}").programs[0].files
    assert files[-1].text == secret.read_text()


def test_a_replay_has_no_link_that_leads_outside(secret):
    folder = secret.parent / "case"
    (folder / "Pre").mkdir()
    (folder / "Pre/Enqueue_0_k_Arg_0_Buffer_0.bin").symlink_to(secret)
    for name in "worksizes.txt", "kernel.cl":
        (folder / name).write_text("")
    with pytest.raises(InputError, match="may not reach outside"):
        import_case(folder)
