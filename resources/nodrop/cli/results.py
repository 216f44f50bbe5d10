"""`nodrop results`: print a store as a table, JSON or CSV, or write it as Parquet."""

import argparse
import io
import json
import sys
from pathlib import Path

from nodrop.cli.table import print_table, printable
from nodrop.model.errors import InputError
from nodrop.model.record import Record
from nodrop.results.flat import flat_row, write_csv
from nodrop.results.store import load_records, write_atomically


def add_store_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory",
        metavar="DIR",
        nargs="?",
        type=Path,
        default=Path("results"),
        help="a results folder, one run in it, or a folder that holds several (default: results)",
    )


def read_store(directory: Path) -> list[Record]:
    """Load the records, and name on standard error each file that was left out."""
    records, problems = load_records(directory)
    _name(problems)
    return records


def _name(problems: list[str]) -> None:
    for problem in problems:
        print(f"nodrop: left out {printable(problem)}", file=sys.stderr)


def _write_parquet(directory: Path, path: Path) -> None:
    from nodrop.results.frame import load_frame

    problems: list[str] = []
    frame = load_frame(directory, problems)
    _name(problems)
    if frame.empty:
        print(f"nodrop: No records in {directory}.", file=sys.stderr)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
            path.write_bytes(frame.to_parquet(index=False))
        else:
            write_atomically(path, frame.to_parquet(index=False))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store_argument(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a JSON list, one object a test")
    form.add_argument("--csv", action="store_true", help="print CSV, one row a test")
    form.add_argument("--parquet", metavar="FILE", type=Path, help="write Parquet, one row a test")


def main(args: argparse.Namespace) -> int:
    if args.parquet:
        _write_parquet(args.directory, args.parquet)
        return 0
    records = read_store(args.directory)
    if not records:
        print(f"nodrop: No records in {args.directory}.", file=sys.stderr)
    if args.json:
        print(json.dumps([flat_row(record) for record in records], indent=2))
    elif args.csv:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # whatever the locale
        write_csv(records, sys.stdout)
    elif records:
        print_table(records)
    return 0
