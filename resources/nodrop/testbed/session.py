"""One run: a testbed, a DUT and a generator, and the tests that use them in turn."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from nodrop.duts import find_dut
from nodrop.generators import find_generator
from nodrop.lab.virtual import VirtualLab, check_cable_limit
from nodrop.model.errors import InputError, NodropError, UnsupportedError, unknown
from nodrop.model.options import Options
from nodrop.model.record import Record
from nodrop.model.wiring import Wiring
from nodrop.results.store import new_run_id, run_folder
from nodrop.testbed.access import Access
from nodrop.testbed.benchmark import Benchmark
from nodrop.testbed.rig import Rig
from nodrop.topology import load_topology, select_wiring

log = logging.getLogger(__name__)


class Session:
    """Checks the options at once, but touches the lab only when a test needs it."""

    def __init__(self, options: Options, progress: Callable[[str], None] = lambda line: None) -> None:
        self.topology = topology = load_topology(options.topology)
        self.options = options.for_lab(virtual=topology.virtual)
        self.progress = progress
        self.dut = find_dut(options.dut)
        is_trex = (topology.generator.subtype or "").upper() == "TREX"
        self.generator = find_generator(options.generator or ("trex" if is_trex else "builtin"))
        self.wiring = select_wiring(topology, options.nic)
        self.run = new_run_id()
        self.records: list[Record] = []
        self._check()
        self._lab_stack = ExitStack()
        self._access_stack = ExitStack()
        self._rig_stack = ExitStack()
        self._access: Access | None = None
        self._rig: Rig | None = None
        self._unreachable: NodropError | None = None

    def _check(self) -> None:
        options = self.options
        if options.driver and not self.dut.drivers:
            raise InputError(f"{self.dut.name} has no choice of driver.")
        if options.driver and options.driver not in self.dut.drivers:
            raise unknown(f"driver for {self.dut.name}", options.driver, self.dut.drivers)
        if options.cable_limit_pps is not None:
            if not self.topology.needs_lab:
                raise InputError(
                    f"A cable limit needs a virtual lab that is yet to start, unlike {self.topology.name}."
                )
            check_cable_limit(options.cable_limit_pps)
        options.check_loads()
        if options.tunable_values() and not options.profile:
            raise InputError("Tunables need a TRex profile.")
        if options.profile and self.generator.name != "trex":
            raise InputError("A TRex profile needs the generator trex.")
        if options.profile and not options.profile.is_file():
            raise InputError(f"The TRex profile {options.profile} does not exist.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def folder(self) -> Path:
        return run_folder(self.options.results, self.run)

    @property
    def tags(self) -> list[str]:
        """The run's parameters, which every test is tagged with."""
        return [f"DUT_{self.dut.name.upper()}", f"TG_{self.generator.name.upper()}", f"NIC_{self.wiring.nic}"]

    def wiring_with(self, dut_links: int) -> Wiring:
        """The run's ring, with that many cables between the DUTs."""
        if dut_links == 1:
            return self.wiring
        wiring = select_wiring(self.topology, self.options.nic, 1, dut_links)
        if (wiring.west, wiring.east) != (self.wiring.west, self.wiring.east):
            raise UnsupportedError(f"The test needs a double link between the DUTs; try --nic {wiring.nic}.")
        return wiring

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        if self._unreachable:
            raise self._unreachable  # asking again would cost time, or lock the account
        try:
            yield
        except NodropError as error:
            self._unreachable = error
            self.disconnect()
            raise

    def log_in(self) -> Access:
        """Start the virtual lab if there is one, and take the testbed."""
        with self._reaching():
            if self.topology.needs_lab:
                lab = VirtualLab(self.topology, self.options.cable_limit_pps)
                self._lab_stack.callback(lab.close)
                self.topology = lab.topology
                self.wiring = select_wiring(self.topology, self.options.nic)
            if not self._access:
                self._access = Access(self._access_stack, self.topology, self.options, self.progress)
            return self._access

    def connect(self) -> Rig:
        """Log in, and start the generator."""
        access = self.log_in()
        with self._reaching():
            if not self._rig:
                virtual = self.topology.virtual
                self._rig = Rig(self._rig_stack, access, self.wiring, self.generator, virtual=virtual)
            return self._rig

    def stop_generator(self) -> None:
        """Give the generator's ports back to its host. The next `connect` starts it again."""
        self._rig = None
        self._rig_stack.close()

    def disconnect(self) -> None:
        """Give everything back. The next test connects anew."""
        self._access = None
        try:
            with self._access_stack:
                self.stop_generator()
        except NodropError as error:
            log.warning("The clean-up was not complete: %s", error)

    def close(self) -> None:
        with self._lab_stack:
            self.disconnect()

    def test(self, name: str, tags: Sequence[str] = ()) -> Benchmark:
        """Begin a test. Use it in a `with` block, or call its `finish`."""
        return Benchmark(self, name, tags)
