"""The optional specification of a report: read, and checked against the store."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from nodrop.model.errors import InputError, near_match
from nodrop.report.filters import Filter, parse_filter
from nodrop.report.kinds import KINDS
from nodrop.report.releases import in_order, of_builds
from nodrop.results.figures import FIGURES
from nodrop.results.stats.trend import METHODS
from nodrop.topology import scalars
from nodrop.topology.section import Section
from nodrop.topology.yamlfile import MAX_BYTES, Value, YamlFile

SECTIONS = (*KINDS, "comparisons", "trends", "tests", "testbeds")
_TOP = (
    "title",
    "base",
    "new",
    "filter",
    "best_worst",
    "trend_method",
    "sections",
    "data",
    "layouts",
    "plots",
    "tables",
    "pages",
)
_TYPES = {"plots": (*KINDS, "trend"), "tables": ("results", "comparison", "trends")}
_ITEM = {"plots": ("layout",), "tables": ("base", "best_worst")}
_COLUMNS = {
    "testbeds": "testbed",
    "duts": "dut",
    "generators": "generator",
    "nics": "nic",
    "drivers": "driver",
}
_COUNT = scalars.integer(0, 1000)


@dataclass
class DataSet:
    builds: list[str] = field(default_factory=list)  # none: the release
    columns: dict[str, list[str]] = field(
        default_factory=dict
    )  # a column of the flat list -> what it may hold
    filter: Filter = field(default_factory=Filter)


@dataclass
class Item:
    """A plot or a table."""

    title: str
    type: str
    place: str  # file and line
    data: DataSet
    base: DataSet | None  # of a comparison; None is the release's base
    filter: Filter
    figure: str | None
    best_worst: int
    layout: dict[str, Any]


@dataclass
class Spec:
    title: str = "Performance report"
    base: str | None = None
    new: str | None = None
    filter: Filter = field(default_factory=Filter)
    best_worst: int = 5
    trend_method: str = "changepoint"
    sections: Collection[str] = SECTIONS
    items: list[Item] = field(default_factory=list)
    pages: list[Path] = field(default_factory=list)


def _raise_errors(file: YamlFile) -> None:
    if file.errors:
        raise InputError("\n".join(["The specification has problems:", *map(str, file.problems)]))


def check_readable(path: Path) -> None:
    file = YamlFile(path)
    if file.read() is None:
        _raise_errors(file)


def read_spec(path: Path, frame: pd.DataFrame, tags: Collection[str], warn: Callable[[str], None]) -> Spec:
    """Raises one InputError with every problem."""
    file = YamlFile(path)
    root = file.read()
    spec = _Reader(frame, tags).read(Section(file, root, "report", _TOP)) if root else Spec()
    _raise_errors(file)
    for problem in file.problems:
        warn(str(problem))
    return spec


def _one_of(choices: Collection[str], kind: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            known = f" Known: {', '.join(list(choices)[-12:]) or 'none'}."
            raise ValueError(f"must be {kind}.{near_match(text, choices) or known}")
        return text

    return parse


def _figure(text: str) -> str:
    """Both `ndr` and `ndr_pps`."""
    names = {name.removesuffix("_pps"): name for name in FIGURES}
    return text.lower() if text.lower() in FIGURES else names[_one_of(names, "a figure")(text.lower())]


def _number(text: str) -> float:
    try:
        return 0.0 if text == "0" else scalars.rate_pps(text)
    except ValueError:
        raise ValueError("must be a number, such as 0, 2500 or 15M.") from None


def _title(section: Section) -> str | None:
    """Unlike other values, a title may hold no-break spaces and joined emoji."""
    text = section.values["title"].data if "title" in section else None
    return " ".join(text.split()) if isinstance(text, str) else section.get("title", str)


def _listed(section: Section, key: str) -> list[Value]:
    """A list, or one value in its place."""
    if key not in section:
        return []
    value = section.values[key]
    return value.data if isinstance(value.data, list) else [value]


def _texts(section: Section, key: str, parse: Callable[[str], str]) -> list[str]:
    return [text for value in _listed(section, key) if (text := section.parse(key, value, parse)) is not None]


class _Reader:
    def __init__(self, frame: pd.DataFrame, tags: Collection[str]) -> None:
        self.frame, self.tags = frame, tags
        self.data: dict[str, DataSet] = {}
        self.layouts: dict[str, dict[str, Any]] = {}

    def read(self, top: Section) -> Spec:
        self.data = {
            name: self.data_set(part) for name, part in _named(top, "data", ("builds", "filter", *_COLUMNS))
        }
        self.layouts = {
            name: _layout(part)
            for name, part in _named(top, "layouts", ("height", "scale", "min", "max", "legend"))
        }
        best_worst = top.get("best_worst", _COUNT)
        return Spec(
            title=_title(top) or Spec.title,
            base=top.get("base", self.build),
            new=top.get("new", self.build),
            filter=self.filter(top),
            best_worst=Spec.best_worst if best_worst is None else best_worst,
            trend_method=top.get("trend_method", _one_of(METHODS, "a trend method")) or Spec.trend_method,
            sections=_texts(top, "sections", _one_of(SECTIONS, "a section"))
            if "sections" in top
            else SECTIONS,
            items=[self.item(top.file, value, kind) for kind in _TYPES for value in _listed(top, kind)],
            pages=list(_pages(top)),
        )

    def build(self, text: str) -> str:
        return (
            text
            if len(of_builds(self.frame, [text]))
            else _one_of(in_order(self.frame), "a build in the store")(text)
        )

    def filter(self, section: Section) -> Filter:
        if "filter" not in section:
            return Filter()
        text = section.values["filter"].data
        try:
            if not isinstance(text, str):
                raise ValueError("must be one expression in double quotes.")
            found = parse_filter(text)
        except ValueError as error:
            section.error(f"'filter' {error}", "filter")
            return Filter()
        known = {tag.casefold() for tag in self.tags}
        for tag in found.tags:
            if tag.casefold() not in known:  # no error, since `not 'VHOST'` should outlive such tests
                section.warn(f"no test has the tag {tag!r}.{near_match(tag, self.tags)}", "filter")
        return found

    def data_set(self, section: Section) -> DataSet:
        columns = {
            column: _texts(
                section, key, _one_of(self.frame[column].dropna().unique().tolist(), "in the store")
            )
            for key, column in _COLUMNS.items()
            if _listed(section, key)
        }
        return DataSet(_texts(section, "builds", self.build), columns, self.filter(section))

    def item(self, file: YamlFile, value: Value, kind: str) -> Item:
        section = Section(file, value, kind[:-1], ("title", "type", "data", "filter", "figure", *_ITEM[kind]))
        section.require("type", f"It is one of {', '.join(_TYPES[kind])}.")
        type_ = section.get("type", _one_of(_TYPES[kind], f"a type of {kind[:-1]}")) or ""
        for key in ("base", "best_worst"):
            if kind == "tables" and key in section and type_ not in ("comparison", ""):
                section.error(f"only a comparison takes '{key}'.", key)
        data_set = _one_of(self.data, "a name under 'data'")
        return Item(
            title=_title(section) or type_.capitalize(),
            type=type_,
            place=f"{file.path}:{value.line}",
            data=self.data.get(section.get("data", data_set) or "", DataSet()),
            base=self.data.get(section.get("base", data_set) or ""),
            filter=self.filter(section),
            figure=section.get("figure", _figure),
            best_worst=section.get("best_worst", _COUNT) or 0,
            layout=self.layouts.get(
                section.get("layout", _one_of(self.layouts, "a name under 'layouts'")) or "", {}
            ),
        )


def _named(top: Section, key: str, keys: Collection[str]) -> Iterator[tuple[str, Section]]:
    parent = top.child(key, title=key)
    return ((name, parent.child(name, keys)) for name in parent.values)


def _layout(section: Section) -> dict[str, Any]:
    layout: dict[str, Any] = {
        "height": section.get("height", scalars.integer(150, 3000)),
        "scale": section.get("scale", _one_of(("linear", "log"), "a scale")),
        "min": section.get("min", _number),
        "max": section.get("max", _number),
        "legend": section.get("legend", scalars.boolean),
    }
    if layout["max"] is not None and layout["max"] <= (layout["min"] or 0):
        section.error("'max' must be above 'min' and above 0.", "max")
    if layout["scale"] == "log" and layout["min"] == 0:
        section.error("'min' must be above 0 on a log scale.", "min")
    return {key: value for key, value in layout.items() if value is not None}


def _pages(top: Section) -> Iterator[Path]:
    for value in _listed(top, "pages"):
        if (name := top.parse("pages", value, str)) is None:
            continue
        path = top.file.path.parent / name
        try:
            if path.stat().st_size > MAX_BYTES or not path.is_file():
                top.file.error(
                    value.line, f"pages: '{name}' must be a file of at most {MAX_BYTES >> 20} MiB."
                )
                continue
            path.read_text(encoding="utf-8")
            yield path
        except UnicodeError:
            top.file.error(value.line, f"pages: '{name}' is not valid UTF-8. Save it as UTF-8.")
        except OSError as error:
            near = near_match(path.name, (other.name for other in path.parent.glob("*.rst")))
            top.file.error(value.line, f"pages: cannot read '{name}': {error.strerror}.{near}")
