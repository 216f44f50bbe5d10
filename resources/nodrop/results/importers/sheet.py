"""CSV as people and spreadsheets save it: encodings, delimiters, numbers and dates."""

import codecs
import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import TypeVar, cast

from dateutil import parser as dates  # type: ignore[import-untyped, unused-ignore]

from nodrop.model.errors import InputError
from nodrop.results.importers.common import Source

T = TypeVar("T")
TITLE_ROWS = 30
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a thousand, or one?
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([., '\u2019])\d{2,3})*([., '\u2019])\d{3}(?![\d])")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_INVISIBLE = re.compile("[\u200b\ufeff]")


def decode(data: bytes | bytearray, errors: str = "strict") -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-le" if data[0] else "utf-16-be"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        with suppress(UnicodeError):
            return data.decode(encoding, errors)
    raise InputError("not text in UTF-8, UTF-16 or Windows-1252.")


class Sheet:
    """The rows under a header, by lower-case column name."""

    def __init__(self, text: str, source: Source, is_header: Callable[[set[str]], bool]) -> None:
        self.source = source
        self._data = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).rstrip("\x1a").encode()
        self.columns: list[str] = []
        for delimiter in ",;\t|":
            self.delimiter = delimiter
            for line, cells in islice(self._lines(), TITLE_ROWS):
                if is_header(set(names := _names(cells))):
                    self.columns, self._header_line = names, line
                    return

    def require(self, kind: str, *columns: str) -> None:
        if missing := [name for name in columns if name not in self.columns]:
            raise InputError(
                f"line {self._header_line}: no column '{missing[0]}'. {kind} needs {', '.join(columns)}."
            )

    def convert(self, one: Callable[[dict[str, str]], T]) -> Iterator[T]:
        """A bad row is named with its line, and the rest go on."""
        width, rows = len(self.columns), 0
        for line, cells in self._rows():
            rows += 1
            try:
                if any(cells[width:]):
                    raise InputError(
                        f"more cells than columns. Quote each cell that holds '{self.delimiter}'."
                    )
                yield one(dict(zip(self.columns, cells + [""] * (width - len(cells)), strict=False)))
            except InputError as error:
                self.source.problems.append(f"line {line}: {error}")
        if not rows:
            raise InputError("has a header, but no rows.")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        for line, cells in self._lines():
            first = cells[0].lower()
            repeated_header = first == self.columns[0] and _names(cells) == self.columns
            comment = first.startswith("#") and not any(cells[1:])
            if line > self._header_line and not repeated_header and not comment:
                yield line, cells

    def values(self, *columns: str) -> set[str]:
        places = [place for place, name in enumerate(self.columns) if name in columns]
        for name in columns:
            if self.columns.count(name) > 1:
                raise InputError(f"line {self._header_line}: two columns are named '{name}'.")
        return {cells[place] for _, cells in self._rows() for place in places if place < len(cells)}

    def _lines(self) -> Iterator[tuple[int, list[str]]]:
        text = io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")
        reader = csv.reader(text, delimiter=self.delimiter, skipinitialspace=True)
        line = 1
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            if self.columns:
                raise InputError(f"line {line}: not valid CSV: {error}. Is a quote left open?") from error


def _names(cells: list[str]) -> list[str]:
    names = [re.sub(r"[\s-]+", "_", cell.lower().strip("#:* ")) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


class Numbers:
    """Reads numbers by the decimal mark that the file's other numbers prove."""

    def __init__(self, cells: Iterable[str], delimiter: str, decimal: str | None) -> None:
        marks = {_proven_mark(cell) for cell in cells} - {None}
        self._mark = decimal or (marks.pop() if len(marks) == 1 else None)
        self._forced = decimal
        self._point_is_usual = delimiter == "," and not marks

    def read(self, text: str, what: str, scale: str = "1") -> float:
        if not text:
            raise InputError(f"{what} is empty.")
        bare = text.lstrip("'").replace("\u2212", "-")
        mark = self._forced or _proven_mark(bare) or self._mark
        if mark is None and _EITHER.fullmatch(bare):
            # Nothing forwards a thousand Mpps.
            if not (scale == "1e6" or (self._point_is_usual and "." in bare)):
                raise InputError(
                    f"{what} '{text}' may have a decimal mark or a thousands separator."
                    " Name the decimal mark with --decimal point or --decimal comma."
                )
            mark = bare[-4]
        whole, found, rest = bare.partition(mark or ".")
        if _GROUPED.fullmatch(whole):
            whole = re.sub(r"[^\d+-]", "", whole)
        plain = f"{whole}.{rest}" if found else whole
        if (mark == "," and "." in whole) or not _PLAIN.fullmatch(plain):
            raise InputError(f"{what} '{text}' is not a finite number.")
        value = float(Decimal(plain) * Decimal(scale))
        if value < 0 or not math.isfinite(value):
            raise InputError(f"{what} '{text}' is {'negative' if value < 0 else 'not a finite number'}.")
        return abs(value)


def _proven_mark(text: str) -> str | None:
    last = max(text.rfind("."), text.rfind(","))
    if last < 0 or _EITHER.fullmatch(text) or not text[-1].isdigit():
        return None
    mark = text[last]
    return mark if text.count(mark) == 1 else ".,".replace(mark, "")


class Times:
    """Reads times by the order of day and month that the file's other dates prove. No zone means UTC."""

    def __init__(self, cells: Iterable[str], order: str | None) -> None:
        pairs = [(int(m[1]), int(m[3])) for m in map(_DAY_AND_MONTH.match, cells) if m]
        orders = {"dmy" if first > 12 else "mdy" for first, second in pairs if max(first, second) > 12}
        self._order = order or (orders.pop() if len(orders) == 1 else None)
        self._known: dict[str, datetime] = {}

    def read(self, text: str, what: str) -> datetime:
        if text not in self._known:
            try:
                time = self._parse(text.lstrip("'"), what)
                time = time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
                if not 1970 <= time.year < 2200:
                    raise ValueError(time)
            except InputError:
                raise
            except (ValueError, ArithmeticError, OSError) as error:
                raise InputError(
                    f"{what} '{text}' is not a time. Write it as 2026-01-31T09:30:00Z."
                ) from error
            self._known[text] = time
        return self._known[text]

    def _parse(self, text: str, what: str) -> datetime:
        if re.fullmatch(r"(\d{9,10}|\d{13})([.,]\d+)?", text):
            number = float(text.replace(",", "."))
            return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
        if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", text):  # a spreadsheet's day number
            return datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        if match := _DAY_AND_MONTH.match(text):
            order = self._order or ("dmy" if match[2] == "." or int(match[1]) == int(match[3]) else None)
            if order is None:
                raise InputError(
                    f"{what} '{text}' may have the day or the month first."
                    " Give --date-order dmy or mdy, or write dates as 2026-01-31."
                )
            day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
            year = int(match[4]) + (2000 if len(match[4]) == 2 else 0)
            text = f"{datetime(year, int(month), int(day)):%Y-%m-%d}{text[match.end() :]}"
        # dateutil fills in what is missing, so a whole date is one that two defaults agree on.
        text = re.sub(r"(?:UTC|GMT)(?=[+-])", "", text)  # which it would read with POSIX's sign
        first, second = (dates.parse(text, default=datetime(2000 + n, n, n), tzinfos=_zone) for n in (1, 3))
        if first != second:
            raise ValueError(text)
        return cast(datetime, first)


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError(name)  # IST, CST and others stand for several zones
    return offset_s
