from pathlib import Path
from typing import NamedTuple

import pytest

from nodrop.cli import main
from nodrop.results.figures import figures
from nodrop.results.store import load_records


class Result(NamedTuple):
    status: int
    out: str
    err: str
    records: list

    @property
    def figures(self):
        return [figures(record) for record in self.records]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def run(store, capsys):
    """`nodrop import`, and all that the store holds after it."""

    def run(*arguments):
        status = main(["import", *map(str, arguments), "--results", str(store)])
        records, problems = load_records(store) if store.exists() else ([], [])
        assert not problems
        return Result(status, *capsys.readouterr(), records)

    return run


@pytest.fixture
def load(run, tmp_path):
    """Import content from a file whose name says nothing."""

    def load(content, *options):
        path = tmp_path / "input"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return run(path, *options)

    return load


@pytest.fixture
def samples():
    folder = Path(__file__).parents[4] / "shared/samples/results"
    if not folder.is_dir():
        pytest.skip("The samples are not beside this checkout.")
    return folder
