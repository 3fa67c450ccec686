"""What one probed run tells about statements, loops and values."""

from clreduce.case.units import unit_of
from clreduce.instrument.trace import Values
from clreduce.oracle.checkers.tracer import trace_of
from tests.oracle.examples import SECONDS, kernel


def traced(oclgrind, case):
    trace, unit = trace_of(oclgrind, case, "p", SECONDS), unit_of(case, "p")
    values = {unit.text(node): values for node, values in trace.values.items()}
    return set(map(unit.text, trace.idle)), values, set(map(unit.text, trace.once))


def test_statements_and_arms_that_never_ran_are_idle(oclgrind):
    body = """
        if (o[0]) f(); else o[1] = o[0] ? 2 : 3;
        o[2] = o[0] && o[3]; o[2] = o[0] || o[4];
        switch (o[0]) { case 1: o[5]++; default: o[6]++; }
        goto in; { o[7]++; in: ; }
    """
    idle, _, _ = traced(oclgrind, kernel(body, "void f(void) {}\n"))
    assert idle == {"{ }", "f ( ) ;", "2", "o [ 3 ]", "case 1 :", "o [ 5 ] ++ ;", "o [ 7 ] ++ ;"}


def test_values_cover_all_work_items(oclgrind):
    body = """
        int id = get_global_id(0); char c = -3; float3 v = (float3)(1, 2, 0.5f); ulong u = -1;
        o[id] = (c * 2) + v.z + (u > 1); v.xy += v.zz;
    """
    _, values, _ = traced(oclgrind, kernel(body, items=512, group=64, count=512))
    assert values["id"] == Values((0,), (511,), varies=True)
    assert values["( c * 2 )"] == values["c * 2"] == Values((-6,), (-6,), varies=False)
    assert values["v"].first == (1, 2, 0.5)
    assert values["u"].last == (2**64 - 1,)
    assert "o [ id ]" not in values
    assert "v . xy" not in values


def test_loops_that_never_repeat_run_once(oclgrind):
    body = "for (int i = 0; i < 2; i++) do o[1]++; while (o[0]);"
    assert traced(oclgrind, kernel(body))[2] == {"o [ 1 ] ++ ;"}


def test_a_run_that_does_not_end_has_no_trace(oclgrind):
    assert trace_of(oclgrind, kernel("for (;;);"), "p", 0.1) is None
