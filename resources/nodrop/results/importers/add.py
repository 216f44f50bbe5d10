"""Adds the records of other files to a store, each id once."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nodrop.model.errors import InputError
from nodrop.model.record import Record
from nodrop.results import batch
from nodrop.results.importers import formats
from nodrop.results.importers.common import Given, Source
from nodrop.results.importers.files import Entry, entries, public
from nodrop.results.store import (
    BATCH_SUFFIX,
    RECORDS,
    read_singles,
    run_folder,
    store_files,
    write_atomically,
)


@dataclass
class Outcome:
    place: str
    added: int = 0
    failed: int = 0  # of the added: tests that failed
    known: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def import_results(
    places: Iterable[str],
    directory: Path,
    given: Given = Given(),  # noqa: B008
    show: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """Write one new file into the store, or none. `show` is told of each input as it is done."""
    known = _stored_ids(directory)
    outcomes: list[Outcome] = []

    def done(outcome: Outcome) -> None:
        outcomes.append(outcome)
        show(outcome)

    def new_records() -> Iterator[Record]:
        for place in places:
            before = len(outcomes)
            for entry in entries(place, directory):
                outcome = Outcome(entry.place)
                yield from _read(entry, given, known, outcome)
                if outcome != Outcome(entry.place):
                    done(outcome)
            if len(outcomes) == before:
                done(Outcome(public(place), problems=["holds no results that nodrop reads."]))

    data = batch.encode(new_records())
    if any(outcome.added for outcome in outcomes):
        name = hashlib.sha256(data).hexdigest()[:16]
        path = run_folder(directory, f"import-{name}") / RECORDS / f"{name}{BATCH_SUFFIX}"
        try:
            write_atomically(path, data)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return outcomes


def _stored_ids(directory: Path) -> set[str]:
    """A damaged file counts as absent, so importing again restores its records."""
    if not directory.exists():
        return set()
    singles, batches = store_files(directory, [])
    ids = {record.id for record in read_singles(singles, [])}
    for path in batches:
        with suppress(InputError):
            ids.update(batch.read_ids(path))
    return ids


def _read(entry: Entry, given: Given, known: set[str], outcome: Outcome) -> Iterator[Record]:
    if entry.stream is None:
        outcome.problems.append(entry.problem)
        return
    name = entry.place.rpartition("/")[2].encode(errors="replace").decode()
    source = Source(name, given, outcome.problems)
    try:
        for record in formats.read(entry.stream, entry.head, source):
            if record.id in known:
                outcome.known += 1
                continue
            known.add(record.id)
            outcome.added += 1
            outcome.failed += record.status == "fail"
            yield record
    except formats.NotResultsError as error:
        if entry.named:
            outcome.problems.append(str(error))
    except InputError as error:
        outcome.problems.append(str(error))
