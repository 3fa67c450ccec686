import pytest

from clreduce.errors import InputError
from clreduce.text import encoded, read_text


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    file = tmp_path / "saved"
    file.write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\n# caf\xe9\rexit\n")
    assert encoded(read_text(file)) == b"#!/bin/sh\n# caf\xe9\nexit\n"
    file.write_text("exit", encoding="utf-16")
    with pytest.raises(InputError, match="UTF-16"):
        read_text(file)
    with pytest.raises(InputError, match=r"Cannot read .*missing"):
        read_text(tmp_path / "missing")
