"""Keeps a store's files somewhere else while its disk is full, and moves them in once there is room."""

import fcntl
import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from nodrop.model.errors import LabError, NodropError
from nodrop.results.store import NO_ROOM, write_atomically

T = TypeVar("T")


def _tops() -> list[Path]:
    """One of them is likely to be on another disk. The first survives a reboot."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    shared = [Path("/dev/shm")]
    with suppress(OSError):  # it looks for a folder with room
        shared.insert(0, Path(tempfile.gettempdir()))
    return [Path(state, "nodrop", "unsaved"), *(top / f"nodrop-unsaved-{os.getuid()}" for top in shared)]


def _is_own(top: Path) -> bool:
    """Another user must not be able to slip results in."""
    with suppress(OSError):
        status = top.lstat()
        return status.st_uid == os.getuid() and not status.st_mode & 0o022
    return False


def _files(place: Path) -> list[Path]:
    return sorted(path for path in place.rglob("*") if path.is_file() and path.suffix != ".tmp")


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _lack_of_room(error: BaseException | None) -> OSError | None:
    while error and getattr(error, "errno", None) not in NO_ROOM:
        error = error.__cause__ or error.__context__
    return error if isinstance(error, OSError) else None


class Spool:
    """Each of its places is laid out like the store, so every command can read it."""

    def __init__(self, store: Path, say: Callable[[str], None]) -> None:
        self.store = store
        self._say = say
        name = hashlib.sha256(os.fsencode(store.resolve())).hexdigest()[:16]
        self._places = [top / name for top in _tops()]
        self._held: dict[Path, bytes] = {}  # what no disk had room for
        self._cause: str | None = None
        self._said: set[str] = set()

    def _used(self) -> list[Path]:
        return [place for place in self._places if _is_own(place.parent) and place.is_dir()]

    def _usable(self) -> Iterator[Path]:
        for place in self._places:
            with suppress(OSError):
                place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_own(place.parent):
                yield place

    @contextmanager
    def _locked(self, place: Path) -> Iterator[None]:
        """Another run may be taking in an older form of the file that this one writes."""
        lock = os.open(place.parent, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)

    def _announce(self, error: OSError, where: object) -> None:
        self._cause = f"Cannot write in {self.store}: {error.strerror}."
        if (text := f"{self._cause} Results are kept in {where} until there is room.") not in self._said:
            self._said.add(text)
            self._say(text)

    def _forget(self, name: Path, but: Path | None = None) -> None:
        self._held.pop(name, None)
        for place in self._used():
            if place != but:
                with self._locked(place):
                    _remove(place / name)

    def write(self, path: Path, data: bytes) -> None:
        """Write a file of the store. This never fails."""
        name = path.relative_to(self.store)
        self.take_in()
        try:
            write_atomically(path, data)
        except OSError as error:
            self.put_aside(name, data, error)
        else:
            self._forget(name)

    def put_aside(self, name: Path, data: bytes, error: OSError) -> None:
        for place in self._usable():
            with suppress(OSError):
                with self._locked(place):
                    write_atomically(place / name, data)
                self._forget(name, but=place)
                return self._announce(error, place)
        self._forget(name)
        self._held[name] = data
        return self._announce(error, "memory")

    def find(self, path: Path) -> Path | None:
        """Where a file of the store is now."""
        name = path.relative_to(self.store)
        return next((top / name for top in (*self._used(), self.store) if (top / name).is_file()), None)

    def produce(self, folder: Path, names: Sequence[str], make: Callable[[Path], T]) -> T | None:
        """Have `make` write those files or folders in a folder of the store, or else in its stand-in."""
        first: OSError | None = None
        for place in itertools.chain([self.store], self._usable()):
            target = place / folder.relative_to(self.store)
            try:
                target.mkdir(parents=True, exist_ok=True)
                made = make(target)
            except (OSError, NodropError) as error:
                if not (full := _lack_of_room(error)):
                    raise
                first = first or full
                for name in names:
                    _remove(target / name)
            else:
                if first:
                    self._announce(first, place)
                return made
        self._say(f"No disk has room for {' and '.join(names)}.")
        return None

    def take_in(self) -> None:
        """Move into the store what this run or an earlier one had to put aside, as far as it fits."""
        with suppress(OSError):
            for name in list(self._held):
                write_atomically(self.store / name, self._held[name])
                del self._held[name]
            for place in self._used():
                with self._locked(place):
                    # Records first: the logs are large, and matter less.
                    files = sorted(_files(place), key=lambda path: path.suffix != ".json")
                    for path in files:
                        write_atomically(self.store / path.relative_to(place), path.read_bytes())
                        path.unlink()
                    _remove(place)
                if files:
                    self._say(f"Moved {len(files)} file(s) from {place} into {self.store}.")

    def check(self) -> None:
        """Fail if something that this run wrote is still outside the store."""
        self.take_in()
        if self._held:
            names = ", ".join(path.name for path in self._held)
            raise LabError(f"{self._cause} No other disk had room either, so these are lost: {names}.")
        if self._cause and (places := [str(place) for place in self._used() if _files(place)]):
            raise LabError(
                f"{self._cause} The results are safe in {' and '.join(places)}. "
                "Make room, and the next run with this results folder moves them in."
            )
