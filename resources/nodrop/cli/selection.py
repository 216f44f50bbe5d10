"""Chooses the tests of `nodrop run` and `nodrop list`, and makes the points that no suite names."""

import argparse
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from robot.errors import DataError
from robot.running import Keyword, TestCase, TestSuite, TestSuiteBuilder
from robot.utils import Matcher

from nodrop import bundle
from nodrop.duts import Dut
from nodrop.model.errors import InputError, near_match
from nodrop.model.point import Point
from nodrop.model.traffic import FrameSize
from nodrop.scenarios import ONE_WAY, SCENARIOS, find_scenario
from nodrop.testbed import support
from nodrop.testbed.methods import METHODS, find_method

_ONLY = "ONLY_"  # starts a tag that names the one DUT which a test is written for


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help="files or folders; default: the bundled ones"
    )
    group = parser.add_argument_group("choosing tests (each may be repeated)")
    for flag, metavar, text in (
        ("--test", "PATTERN", "by name, with * and ?; a full name need not be in a suite"),
        ("--include", "TAG", "by tag; patterns may use AND, OR and NOT"),
        ("--exclude", "TAG", "leave out by tag"),
    ):
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=text)
    for flag, metavar, text in (
        ("--frame-size", "SIZE", "run the chosen tests at this size instead: bytes or IMIX"),
        ("--cores", "N", "run them on this many physical cores instead"),
        ("--method", "NAME", f"measure them this way instead: {', '.join(METHODS)}"),
    ):
        group.add_argument(flag, action="extend", type=_words, default=[], metavar=metavar, help=text)


def _point(test: TestCase) -> Point | None:
    """The point of a test that passes one to its template, as those in the bundled suites do."""
    point = Point.parse(test.name)
    step = test.body[0] if len(test.body) == 1 else None
    if point and isinstance(step, Keyword) and list(step.args) == _arguments(point):
        return point
    return None


def _arguments(point: Point) -> list[str]:
    return [point.scenario, point.frame_size, str(point.cores), point.method]


def _copy_at(test: TestCase, point: Point) -> TestCase:
    support.resolve(point.scenario, point.frame_size, point.cores)
    find_method(point.method)
    old = _point(test)
    assert old
    copy = test.copy(name=point.name, tags=[*(tag for tag in test.tags if tag not in old.tags), *point.tags])
    copy.body = [test.body[0].copy(args=_arguments(point))]
    return copy


def _add_named(suite: TestSuite, names: Sequence[str]) -> None:
    for point in filter(None, map(Point.parse, names)):
        known = {found: test for test in suite.all_tests if (found := _point(test))}
        base = point.scenario.removesuffix(ONE_WAY)
        model = next((test for other, test in known.items() if other.scenario == base), None)
        if model and point not in known:
            assert model.parent
            model.parent.tests.append(_copy_at(model, point))


def _core_count(text: str) -> int:
    digits = text.lower().removesuffix("c")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 5):
        raise InputError(f"The number of cores must be a whole number, not '{text}'.")
    return int(digits)


def _vary(suite: TestSuite, args: argparse.Namespace) -> None:
    """Tests that have no point, such as functional ones, are left out."""
    sizes = [FrameSize.parse(size).label for size in args.frame_size]
    cores = [_core_count(count) for count in args.cores]
    methods = [method.lower() for method in args.method]
    varied: dict[Point, TestCase] = {}
    for test in suite.tests:
        if not (old := _point(test)):
            continue
        for size, count, method in itertools.product(
            sizes or [old.frame_size], cores or [old.cores], methods or [old.method]
        ):
            point = replace(old, frame_size=size, cores=count, method=method)
            if size == "64B":  # stands for the smallest frame, which is 78B with IPv6
                point = replace(point, frame_size=f"{find_scenario(old.scenario).smallest_frame_bytes}B")
            varied.setdefault(point, _copy_at(test, point))
    suite.tests = list(varied.values())
    for child in suite.suites:
        _vary(child, args)


def select(args: argparse.Namespace, run_tags: Sequence[str]) -> TestSuite:
    paths = [Path(path) for path in args.suites] or [bundle.SUITES, bundle.FUNCTIONAL_SUITES]
    for path in paths:
        if not path.exists():
            raise InputError(f"The suite {path} does not exist.")
    try:
        suite = TestSuiteBuilder(allow_empty_suite=True).build(*paths)
        if not args.suites:
            suite.name = "nodrop"
        names = [test.name for test in suite.all_tests]
        _add_named(suite, args.test)
        suite.set_tags(run_tags)
        # Each must match by itself, so that a misspelt one is not passed over.
        for pattern in args.test:
            if not any(
                map(Matcher(pattern).match, (n for t in suite.all_tests for n in (t.name, t.full_name)))
            ):
                raise InputError(
                    f"No test matches '{pattern}'.{near_match(pattern, names)} See 'nodrop list'."
                )
        suite.filter(included_tests=args.test or None)
        suite.filter(included_tags=args.include or None, excluded_tags=args.exclude or None)
    except DataError as error:
        raise InputError(str(error)) from None
    suite.remove_empty_suites()
    if not suite.test_count:
        raise InputError(
            "The suites have no test with the tags that were asked for. See 'nodrop list --json'."
        )
    if args.frame_size or args.cores or args.method:
        _vary(suite, args)
        suite.remove_empty_suites()
        if not suite.test_count:
            raise InputError("None of the chosen tests takes its frame size, cores and method as data.")
    return suite


def unsupported(test: TestCase, dut: type[Dut], duts: int | None = None) -> str | None:
    only = [tag[len(_ONLY) :].lower() for tag in test.tags if tag.upper().startswith(_ONLY)]
    if only and dut.name not in only:
        return f"The test is written for {' and '.join(only)}."
    point = _point(test)
    if point is None or point.scenario.removesuffix(ONE_WAY) not in SCENARIOS:
        return None
    return support.unsupported(dut, find_scenario(point.scenario), duts)
