"""The session and the current test of a Robot run, shared by all libraries."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from robot import result, running
from robot.api import logger
from robot.libraries.BuiltIn import BuiltIn

from nodrop.model.errors import InputError, NodropError
from nodrop.model.options import Options, short_name
from nodrop.model.record import Status
from nodrop.testbed import Benchmark, Session

_STATUSES: dict[str, Status] = {"PASS": "pass", "SKIP": "skip"}
_SIGNALLED = "Execution terminated by signal"


def _options_from(variables: Mapping[str, Any]) -> Options:
    given = {name: variables.get(short_name(name)) for name in Options.model_fields}
    defaults = {"results": f"{variables['OUTPUT_DIR']}/results"}
    return Options(**defaults | {name: value for name, value in given.items() if value not in (None, "")})


class Run:
    """A Robot listener, so that each test is cleaned up and recorded whatever its suite does."""

    ROBOT_LISTENER_API_VERSION = 3

    def __init__(self) -> None:
        self.session: Session | None = None  # `nodrop run` brings its own; plain Robot's comes from variables
        self.benchmark: Benchmark | None = None
        self._test: result.TestCase | None = None
        self._variables: Mapping[str, Any] = {}

    @contextmanager
    def step(self) -> Iterator[Benchmark]:
        """The current test. It is told of an error, so that the record says whose fault that was."""
        if self._test is None:
            raise InputError("nodrop's keywords work only inside a test, not in a suite's setup or teardown.")
        benchmark = self.benchmark or self.begin(self._test)
        try:
            yield benchmark
        except NodropError as error:
            benchmark.error = error
            raise

    def begin(self, test: result.TestCase) -> Benchmark:
        if self.session is None:
            self.session = Session(_options_from(self._variables), logger.console)
        test.tags.add(self.session.tags)
        self.benchmark = self.session.test(test.name, list(test.tags))
        return self.benchmark

    def start_test(self, data: running.TestCase, test: result.TestCase) -> None:
        self._test = test
        if self.session is None:  # now, before the test has variables of its own
            self._variables = BuiltIn().get_variables(no_decoration=True)

    def end_test(self, data: running.TestCase, test: result.TestCase) -> None:
        benchmark, self.benchmark, self._test = self.benchmark, None, None
        if benchmark is None:
            return
        if _SIGNALLED in test.message:
            benchmark.error = KeyboardInterrupt()
        try:
            record = benchmark.finish(_STATUSES.get(test.status, "fail"), "" if test.passed else test.message)
        except NodropError as error:
            benchmark.record.status, benchmark.record.failure = "fail", "lab"
            benchmark.record.message = str(error)
            record = benchmark.record
        test.tags.add(record.tags)
        # With this, output.xml alone is enough for `nodrop import`.
        logger.info(f"nodrop record: {record.model_dump_json(exclude={'trials', 'duts'})}")
        if record.status == "fail":
            test.status, test.message = "FAIL", record.message

    def close(self) -> None:
        benchmark, session = self.benchmark, self.session
        self.benchmark = self.session = None
        try:
            if benchmark:
                benchmark.error = KeyboardInterrupt()
                benchmark.finish("fail", _SIGNALLED)
        finally:
            if session:
                session.close()


RUN = Run()
