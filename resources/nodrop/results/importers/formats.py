"""Recognises a file by its content, and hands it to its reader."""

from collections.abc import Iterator
from typing import IO

from nodrop.model.errors import InputError
from nodrop.model.record import Record
from nodrop.results.importers import plain
from nodrop.results.importers.common import Source
from nodrop.results.importers.sheet import Sheet, decode


class NotResultsError(InputError):
    """A file of another kind, as most folders hold beside their results."""


def read(stream: IO[bytes], head: bytes, source: Source) -> Iterator[Record]:
    sheet = Sheet(decode(stream.read()), source, plain.is_header)
    if not sheet.columns:
        raise NotResultsError("no header with the columns test, build, time, value, unit.")
    return plain.read(sheet)
