"""Who runs what, whatever the testbeds do."""

from collections import Counter
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from nodrop.jobs.board import Board, span_s
from nodrop.jobs.plan import Entry, tasks_of

PASS = SimpleNamespace(status="pass", failure=None)
SKIP = SimpleNamespace(status="skip", failure=None)
FAULT = SimpleNamespace(status="fail", failure="lab")
WRONG = SimpleNamespace(status="fail", failure="dut")


def entry(name, testbeds=(0, 1), repeats=1, **fields):
    return Entry(name, repeats, [None if index in testbeds else "No." for index in range(3)], **fields)


def take(board, testbed):
    if task := board.offer(testbed):
        board.take(testbed, task)
    return task and task.entry.test


@given(
    st.lists(st.tuples(st.sets(st.integers(0, 2)), st.integers(1, 3)), max_size=5),
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from([PASS, PASS, WRONG, SKIP, FAULT, None])), max_size=30
    ),
)
def test_each_task_ends_once_and_only_where_it_can_run(shapes, events):
    entries = [entry(n, testbeds, repeats) for n, (testbeds, repeats) in enumerate(shapes)]
    tasks = tasks_of(entries)
    board, ended = Board(tasks, 3), []
    for testbed, outcome in [*events, *[(n % 3, PASS) for n in range(200)]]:
        if outcome is None:
            board.retire(testbed)
        elif task := board.running.get(testbed):
            assert testbed in task.entry.testbeds
            if board.finish(testbed, outcome):
                ended.append((task, outcome))
        elif testbed in board.live:
            take(board, testbed)
        ended += board.stranded()
    assert board.done
    assert set(Counter(task for task, _ in ended).values()) <= {1}
    # Only a skip stands for the repeats that follow it.
    skipped = {task.entry for task, outcome in ended if outcome is SKIP}
    assert all(task.entry in skipped for task in set(tasks) - {task for task, _ in ended})


def test_a_testbed_first_takes_what_only_it_can_run_then_its_own_then_the_longest():
    entries = [entry("theirs", home=1, usual_s=99), entry("short", usual_s=1), entry("long", usual_s=9)]
    board = Board(tasks_of([*entries, entry("own", home=0), entry("scarce", [0]), entry("not", [1])]), 2)
    assert [take(board, 0) for _ in range(6)] == ["scarce", "own", "long", "short", "theirs", None]


def test_repeats_stay_on_their_testbed_until_it_is_out():
    board = Board(tasks_of([entry("one", repeats=3)]), 2)
    assert (take(board, 0), take(board, 1)) == ("one", None)
    board.retire(0)
    assert [take(board, 1) for _ in range(4)] == ["one", "one", "one", None]


def test_a_skip_stands_only_if_every_testbed_gave_it():
    for last, stands in ((lambda b: b.finish(1, SKIP), [SKIP]), (lambda b: b.retire(1), [None, None])):
        board = Board(tasks_of([entry("one", repeats=2)]), 2)
        take(board, 0)
        assert not board.finish(0, SKIP)
        assert (list(board.stranded()), take(board, 0), take(board, 1)) == ([], None, "one")
        last(board)
        assert [record for _, record in board.stranded()] == stands


def test_the_span_heeds_what_only_one_testbed_can_run():
    entries = [
        entry("a", [0], usual_s=60),
        entry("b", [0], 2, usual_s=10),
        entry("c", usual_s=30),
        entry("d"),
    ]
    assert span_s(entries, 2) == 80
