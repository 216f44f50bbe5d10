"""Which testbed runs which test. It knows no process and no lab."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from nodrop.jobs.plan import Entry, Task
from nodrop.model.record import Record


class Board:
    """A task is waiting, running on one testbed, or ended. It ends once."""

    def __init__(self, tasks: Iterable[Task], testbeds: int) -> None:
        self.waiting = list(tasks)
        self.running: dict[int, Task] = {}
        self.live = set(range(testbeds))
        self._faults: dict[Task, dict[int, Record]] = defaultdict(dict)
        self._skips: dict[Entry, dict[int, Record]] = defaultdict(dict)
        # Figures of two testbeds are never pooled, so a test's repeats stay where the first one ran.
        self._owners = {task.entry: task.entry.home for task in self.waiting if task.entry.kept}

    @property
    def done(self) -> bool:
        return not (self.waiting or self.running)

    def _able(self, task: Task) -> set[int]:
        return (task.entry.testbeds & self.live) - self._faults[task].keys() - self._skips[task.entry].keys()

    def offer(self, testbed: int) -> Task | None:
        """First what fewest others can run, then what keeps a trend on its testbed, then the longest."""

        def rank(task: Task) -> tuple[int, int, int, float]:
            entry, able = task.entry, self._able(task)
            away = 0 if entry.home == testbed else 2 if entry.home in able else 1
            return task.round, len(able), away, -(entry.usual_s or 0)

        free = (
            task
            for task in self.waiting
            if testbed in (able := self._able(task)) and self._owners.get(task.entry) not in able - {testbed}
        )
        return min(free, key=rank, default=None)

    def take(self, testbed: int, task: Task) -> None:
        self.waiting.remove(task)
        self.running[testbed] = task
        self._owners[task.entry] = testbed

    def finish(self, testbed: int, record: Record | None) -> bool:
        """False if the record says more about the testbed than about the test, which then waits again."""
        task = self.running.pop(testbed)
        if record and record.status == "skip":
            self._skips[task.entry][testbed] = record
        elif record and record.failure == "lab":
            self._faults[task][testbed] = record
        else:
            return True
        self.waiting.insert(0, task)
        return False

    def retire(self, testbed: int) -> None:
        self.live.discard(testbed)
        if testbed in self.running:
            self.waiting.insert(0, self.running.pop(testbed))

    def stranded(self) -> Iterator[tuple[Task, Record | None]]:
        """End the tasks that no testbed is left for, each with the record that stands for it, if any does."""
        skipped: set[Entry] = set()
        for task in [task for task in self.waiting if not self._able(task)]:
            self.waiting.remove(task)
            faults, skips = self._faults[task], self._skips[task.entry]
            if skips.keys() < task.entry.testbeds:  # a testbed that is out might have run it
                yield task, next(reversed(faults.values()), None)
            elif task.entry not in skipped:
                skipped.add(task.entry)
                yield task, next(reversed(skips.values()), None)


def span_s(entries: Sequence[Entry], testbeds: int) -> float:
    """How long the tests that have a usual time would take, each on the testbed that is free first."""
    totals = {entry: entry.missing * entry.usual_s for entry in entries if entry.testbeds and entry.usual_s}
    loads = [0.0] * testbeds
    for entry in sorted(totals, key=lambda entry: (len(entry.testbeds), -totals[entry])):
        loads[min(entry.testbeds, key=loads.__getitem__)] += totals[entry]
    return max(loads)
