"""Streams the tests out of Robot's output.xml, versions 2.9 to 7, keeping no tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from nodrop.model.errors import InputError
from nodrop.results.importers.common import NotResultsError

RECORD_PREFIX = "nodrop record: "
CHUNK_BYTES = 1 << 20
MAX_TEXT_CHARS = 8 << 20
MAX_LOG_CHARS = 4096  # a version stands at the start of its message
MAX_DEPTH = 2000
MAX_TAGS = 1000
_VERSION = re.compile(
    r"(?:(VPP|DPDK) [Vv]ersion:|return STDOUT Version:|RTE Version: '(DPDK))[ \t]*([^\s']+)"
)


@dataclass
class RawTest:
    name: str
    line: int
    suites: list[str]
    tags: list[str] = field(default_factory=list)
    status: dict[str, str] = field(default_factory=dict)
    message: str = ""
    record: str = ""
    dut: str | None = None
    version: str | None = None


@dataclass
class _Suite:
    name: str
    first_test: int
    version: tuple[str, str] | None


class Parser:
    def __init__(self) -> None:
        self.failed_teardowns: list[tuple[range, str]] = []  # Robot fails these tests only when it reports
        self.first_version: tuple[str, str] | None = None
        self._path: list[str] = []
        self._suites: list[_Suite] = []
        self._test: RawTest | None = None
        self._done: list[RawTest] = []
        self._count = 0
        self._status: dict[str, str] = {}
        self._in_teardown = False
        self._text: list[str] = []
        self._room = 0
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._root
        self._expat.EndElementHandler = self._end
        self._expat.StartDoctypeDeclHandler = self._doctype

    def tests(self, stream: IO[bytes]) -> Iterator[RawTest]:
        """The tests before any damage come first, and then the error."""
        fed_bytes, last = 0, False
        while not last:
            chunk = stream.read(CHUNK_BYTES)
            fed_bytes, last = fed_bytes + len(chunk), not chunk
            try:
                self._expat.Parse(chunk, last)
            except expat.ExpatError as error:
                cause = "is cut short" if last else f"is damaged: {expat.ErrorString(error.code)}"
                raise InputError(f"line {error.lineno}: the XML {cause}.") from error
            except InputError:
                raise
            except (LookupError, ValueError) as error:
                raise InputError(f"cannot read the XML: {error}.") from error
            finally:
                yield from self._done
                self._done = []
            if fed_bytes - self._expat.CurrentByteIndex > MAX_TEXT_CHARS:  # expat holds a whole tag
                raise self._error("a tag or comment is too long for Robot's output")

    def _error(self, cause: str) -> InputError:
        return InputError(f"line {self._expat.CurrentLineNumber}: {cause}.")

    def _doctype(self, name: str, *_: object) -> None:
        kind = InputError if name == "robot" else NotResultsError
        raise kind("has a DOCTYPE, which Robot never writes. It is refused because it can define entities.")

    def _root(self, name: str, attributes: dict[str, str]) -> None:
        if name != "robot":
            raise NotResultsError(f"not Robot's output.xml: its root is <{name}>.")
        self._path += ["", name]
        self._expat.StartElementHandler = self._start

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        path = self._path
        parent = path[-1]
        path.append(name)
        if name == "msg":
            self._listen(MAX_TEXT_CHARS if parent == "test" else MAX_LOG_CHARS)
        elif name == "status":
            if parent == "test" or (self._in_teardown and path[-3] == "suite"):
                self._status = attributes
                self._listen(MAX_TEXT_CHARS)
        elif len(path) > MAX_DEPTH:
            raise self._error(f"elements are nested over {MAX_DEPTH} deep")
        elif name == "tag" and (parent == "test" or path[-3:-1] == ["test", "tags"]):
            self._listen(MAX_LOG_CHARS)
        elif parent in ("suite", "robot"):
            self._start_in_suite(name, attributes)

    def _start_in_suite(self, name: str, attributes: dict[str, str]) -> None:
        self._in_teardown = name == "kw" and attributes.get("type", "").lower() == "teardown"
        if name == "suite":
            version = self._suites[-1].version if self._suites else None
            self._suites.append(_Suite(attributes.get("name", ""), self._count, version))
        elif name == "test" and self._suites:
            suites = [suite.name for suite in self._suites]
            self._test = RawTest(attributes.get("name", ""), self._expat.CurrentLineNumber, suites)
            self._test.dut, self._test.version = self._suites[-1].version or (None, None)

    def _listen(self, chars: int) -> None:
        self._text, self._room = [""], chars
        self._expat.CharacterDataHandler = self._characters

    def _characters(self, text: str) -> None:
        if self._room > 0:
            self._text.append(text[: self._room])
            self._room -= len(text)

    def _end(self, name: str) -> None:
        self._path.pop()
        if self._text:
            self._expat.CharacterDataHandler = None
            text, self._text = "".join(self._text), []
            if name == "msg":
                self._message(text)
            else:
                self._tag_or_status(name, text)
        elif name == "test" and self._test:
            self._done.append(self._test)
            self._test = None
            self._count += 1
        elif name == "suite" and self._path[-1] in ("suite", "robot"):
            self._suites.pop()
            self._in_teardown = False

    def _message(self, text: str) -> None:
        if self._test and self._path[-1] == "test" and text.startswith(RECORD_PREFIX):
            self._test.record = text.removeprefix(RECORD_PREFIX)
        elif "ersion:" in text and (match := _VERSION.search(text)):
            version = (match[1] or match[2] or "VPP", match[3])
            self.first_version = self.first_version or version
            # VPP's own output names its DPDK too, after itself.
            if self._test and (self._test.dut != "VPP" or version[0] == "VPP"):
                self._test.dut, self._test.version = version
            elif not self._test and self._suites:
                self._suites[-1].version = version

    def _tag_or_status(self, name: str, text: str) -> None:
        if self._test is None:
            if self._suites and self._status.get("status") == "FAIL":
                self.failed_teardowns.append((range(self._suites[-1].first_test, self._count), text[:1000]))
        elif name == "status":
            self._test.status, self._test.message = self._status, text
        elif len(self._test.tags) < MAX_TAGS:
            self._test.tags.append(text)
