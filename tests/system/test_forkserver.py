import os
import signal
import sys

from clreduce.system import run_command
from clreduce.system.forkserver import Call

MODULE = """
import os, sys, time
IMPORTED_BY = os.getpid()
def main():
    print(IMPORTED_BY, os.getpid() == os.getpgrp(), os.getcwd(), os.environ.get("WORD"), flush=True)
    exec(sys.argv[1])
"""


def test_a_call_is_like_a_new_process_but_for_its_imports(tmp_path, monkeypatch):
    (tmp_path / "called_module.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])

    def called(code, seconds=30, **variables):
        finished = run_command(Call("called_module", [code]), tmp_path, seconds, variables)
        return finished.returncode, *finished.output.splitlines()[0].split()

    code, server, *rest = called("os._exit(3)", WORD="one")
    assert (code, *rest) == (3, "True", str(tmp_path), "one")
    assert called("os.abort()") == (-signal.SIGABRT, server, "True", str(tmp_path), "None")
    assert called("1 / 0")[0] == 1
    assert called("time.sleep(60)", seconds=0.2)[0] is None
    # The dynamic linker reads its variables only when a program starts.
    assert called("pass", LD_BIND_NOW="1")[1] != server
    os.kill(int(server), signal.SIGKILL)
    assert called("pass")[0] == 0
