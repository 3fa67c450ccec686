"""Reading a program and its headers from disk."""

import pytest

from clreduce.errors import InputError
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.preprocess.preprocessor import preprocess


@pytest.fixture
def gathered(tmp_path):
    def gathered(files, options=""):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return gather(read_source(tmp_path / "main.cl"), tmp_path, options, tmp_path)

    return gathered


@pytest.mark.parametrize("marks", [1, 2])
def test_a_bom_crlf_and_latin_1_read_like_a_clean_file(tmp_path, marks):
    (tmp_path / "a.cl").write_bytes(b"\xef\xbb\xbf" * marks + b"#define A \\\r\n 1 // caf\xe9\r\nA")
    source = read_source(tmp_path / "a.cl")
    assert source.text == "#define A \\\n 1 // caf\udce9\nA"
    assert preprocess([source]).texts == ["1"]


def test_a_missing_file_and_utf_16_are_named_as_such(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*a\.cl"):
        read_source(tmp_path / "a.cl")
    (tmp_path / "a.cl").write_text("int a;", "utf-16")
    with pytest.raises(InputError, match="UTF-16"):
        read_source(tmp_path / "a.cl")


def test_headers_get_unique_plain_names_and_keep_their_origins(gathered):
    tree = {
        "main.cl": '#include  "x.h" // as it is\n#include "sub/y.h"\n#include <zé 1.h>\nlast',
        "x.h": "outer",
        "sub/y.h": '#include "x.h"',
        "sub/x.h": "\ninner",
        "my lib/zé 1.h": "lib",
    }
    files, options = gathered(tree, '-w -I "my lib" -D A=1')
    assert [file.name for file in files] == ["main.cl", "x.h", "y.h", "x_2.h", "z__1.h"]
    assert files[0].text.startswith('#include  "x.h" // as it is\n#include "y.h"\n')
    assert options == "-w -D A=1"
    view = preprocess(files, options)
    assert view.texts == ["outer", "inner", "lib", "last"]
    assert [view.where(i) for i in range(4)] == [
        "x.h:1",
        "sub/x.h:2",
        "my lib/zé 1.h:1",
        "main.cl:4",
    ]


def test_finds_a_computed_absolute_header(gathered, tmp_path):
    tree = {"main.cl": "#include M2S(ROOT/inc/a.h)", "inc/a.h": "found"}
    files, options = gathered(tree, f"-DXM2S(x)=#x -DM2S(x)=XM2S(x) -DROOT={tmp_path}")
    assert preprocess(files, options).texts == ["found"]


def test_a_branch_that_the_driver_chooses_brings_what_exists_and_needs_nothing(gathered):
    main = '#ifdef __NV\n#include "nv/a.h"\n#else\n#include "missing.h"\n#endif'
    files, _ = gathered({"main.cl": main, "nv/a.h": '#include "b.h"', "nv/b.h": "deep"})
    assert preprocess(files, "", {"__NV": "1"}).texts == ["deep"]


def test_a_header_that_is_surely_needed_is_an_error_even_inside_a_guard(gathered):
    tree = {"main.cl": '#include "s/a.h"', "s/a.h": '#ifndef A\n#define A\n#include "no.h"\n#endif'}
    with pytest.raises(InputError, match=r"s/a\.h:3: cannot find the header 'no\.h'.*-I"):
        gathered(tree)


def test_has_include_still_finds_a_header_under_its_plain_name(gathered):
    main = '#if __has_include("sub/a.h") && __has_include(<sub/b.h>)\nfound\n#endif'
    files, _ = gathered({"main.cl": main, "sub/a.h": "", "sub/b.h": ""})
    assert preprocess(files).texts == ["found"]
