"""`nodrop report`: write a store as HTML."""

import argparse
from pathlib import Path

from nodrop.cli.results import add_store_argument, read_store
from nodrop.model.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store_argument(parser)
    parser.add_argument("--out", metavar="OUT", type=Path, help="the folder to write (default: DIR/report)")


def main(args: argparse.Namespace) -> int:
    from nodrop.report import write_report

    records = read_store(args.directory)
    if not records:
        raise InputError(f"No records in {args.directory}. Name the folder that `nodrop run` wrote to.")
    print(write_report(records, args.out or args.directory / "report"))
    return 0
