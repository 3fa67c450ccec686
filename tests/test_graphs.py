from clreduce.graphs import graph_of, has_cycle, reachable, reversed_graph

EDGES = ["ab", "bc", "ab", "ac", "dc"]


def test_what_a_node_reaches_and_what_reaches_it():
    assert reachable(graph_of(EDGES), "b") == {"b", "c"}
    assert reachable(reversed_graph(graph_of(EDGES)), "c") == set("abcd")


def test_two_ways_to_a_node_are_no_cycle_and_an_edge_to_itself_is():
    assert [has_cycle(graph_of(EDGES + more)) for more in ([], ["ca"], ["dd"])] == [0, 1, 1]
