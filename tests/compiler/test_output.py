"""How a compiler failed, from outputs in the forms that clang, ocloc and shells give them."""

import pytest

from clreduce.driver.compiler.output import death, failing_pass, frames_in
from clreduce.driver.observation import Observation
from clreduce.oracle.signature import compiler_crash, same_bug, steadiest

ASSERTION = (
    "ocloc: /src/llvm/Support/Casting.h:269: T llvm::cast(Y*) [with X = {}; Y = Value]: "
    'Assertion `isa<X>(Val) && "cast<Ty>() argument of incompatible type!"\' failed.\n'
)
FATAL = "fatal error: error in backend: {}\n"
DUMP = """Stack dump:
0.\tProgram arguments: clang -DX=LLVM ERROR kernel.cl
1.\tRunning pass 'Function Pass Manager' on module 'kernel.cl'.
2.\tRunning pass 'IRTranslator' on function '@k'
"""
STACKS = [
    """0  libLLVM.so 0x00007f66493d91a9 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 57
1  libLLVM.so 0x00007f66492a4211
2  libc.so.6  0x00007f664825b050
3  libLLVM.so 0x00007f66494ac06b llvm::Value::getName() const + 2075
4  libLLVM.so 0x00007f66494b5b67
""",
    """ #0 0x7f12 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/lib/libLLVM.so+0xbd91a9)
 #1 0x7f13 CrashRecoverySignalHandler(int) CrashRecoveryContext.cpp:0:0
 #2 0x7f14 (/lib/libc.so.6+0x3c050)
 #3 0x7f1106b llvm::Value::getName() const (/lib/libLLVM.so+0xcef06b)
 #4 0x7f22b67 (/lib/libLLVM.so+0xcc1b67)
""",
    """/lib/libLLVM.so(_ZN4llvm3sys15PrintStackTraceERNS_11raw_ostreamEi+0x31)[0x7f43130a5291]
/lib/libc.so.6(+0x3c050)[0x7f431205b050]
/lib/libLLVM.so(_ZNK4llvm5Value7getNameEv+0x4cd)[0x7f431311806b]
/lib/libLLVM.so(+0x1a52b67)[0x7f431a652b67]
""",
]


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [
        (-11, "", "SIGSEGV"),
        (139, DUMP, "SIGSEGV"),
        (1, "clang: error: unable to execute command: Segmentation fault\n", "SIGSEGV"),
        (245, "IGC: Internal Compiler Error: Segmentation violation\n", "SIGSEGV"),
        (1, ASSERTION, "SIGABRT"),
        (70, FATAL + DUMP, "fatal error"),
        (1, FATAL, "fatal error"),
        (-6, "LLVM ERROR: Cannot select\n", "fatal error"),
        (245, "1:1:35: error: use of undeclared identifier 'x'\n", ""),
        (1, "k.cl:1:1: error: expected ';'\nprintf(\"Assertion x failed\")\n ^~~\n", ""),
        (1, 'k.cl:1:1: error: expected\n    1 | puts("LLVM ERROR")\n      | ^\n', ""),
        (1, "k.cl:1:1: fatal error: 'a.h' file not found\n", ""),
        (0, "k.cl:1:1: warning: LLVM ERROR\n", ""),
    ],
)
def test_whether_it_died(code, output, expected):
    assert death(code, output) == expected


@pytest.mark.parametrize("stack", STACKS)
def test_each_form_of_stack_dump(stack):
    frames = [(f.library, f.offset, f.symbol) for f in frames_in(DUMP + stack)]
    assert frames == [("libLLVM.so", 0x06B, "llvm::Value::getName"), ("libLLVM.so", 0xB67, "")]
    assert failing_pass(DUMP + stack) == "IRTranslator"


def signature(output):
    seen = Observation("crash", "clang", signal="S", frames=frames_in(output), log=output)
    return compiler_crash("crash", seen)


LEGALIZE = FATAL.format("unable to legalize instruction: {} (in function: {})")
CAST = ASSERTION.format("Constant")


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (LEGALIZE.format("%1:_(s8) = G_A %2", "f"), LEGALIZE.format("%7:_ = G_A %3, %4", "k"), 1),
        (LEGALIZE.format("%1:_(s8) = G_A %2", "f"), LEGALIZE.format("%1:_(s8) = G_B %2", "f"), 0),
        (
            FATAL.format("Cannot select: t1: i8 = a t2"),
            FATAL.format("Cannot select: t5: i8 = a"),
            1,
        ),
        (
            FATAL.format("Cannot select: t1: i8 = a t2"),
            FATAL.format("Cannot select: t1: i8 = b"),
            0,
        ),
        (CAST, ASSERTION.format("Instruction"), 0),
        (CAST + STACKS[0], CAST + STACKS[1], 1),
        (CAST + STACKS[0], CAST + STACKS[0].replace("getName", "getType"), 0),
        (DUMP + STACKS[0], DUMP + STACKS[0].replace("0x00007f66", "0x00007a11"), 1),
        (DUMP + STACKS[0], DUMP.replace("IRTranslator", "Legalizer") + STACKS[0], 0),
    ],
)
def test_whether_two_failures_are_one_bug(one, other, is_same):
    assert same_bug(steadiest([signature(one)]), signature(other)) == is_same
