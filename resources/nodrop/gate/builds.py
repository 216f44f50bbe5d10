"""A build as the user names it: an install folder, here or on the DUTs, or Debian packages."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nodrop.model.errors import InputError

ON_DUT = "dut:"
_DEB_MAGIC = b"!<arch>\ndebian-binary"


class MissingBuildError(InputError):
    """The build is not there, or does not hold the DUT's program."""


@dataclass(frozen=True)
class Build:
    label: str
    source: str
    kind: Literal["folder", "packages", "on-dut"]
    paths: tuple[Path, ...]


def find_build(source: str, label: str | None = None) -> Build:
    """An absolute path that is not on this machine is looked for on the DUTs."""
    text = source.removeprefix(ON_DUT)
    path = Path(text)
    label = label or Path(os.path.abspath(text)).name.removesuffix(".deb") or text
    try:
        if source.startswith(ON_DUT) or (path.is_absolute() and not path.exists() and path.suffix != ".deb"):
            if not path.is_absolute():
                raise InputError(f"A path on the DUT must be absolute, unlike '{text}'.")
            return Build(label, source, "on-dut", (path,))
        if not text or not path.exists():
            raise MissingBuildError(f"The build '{source}' does not exist.")
        packages = tuple(sorted(path.glob("*.deb"))) if path.is_dir() else (path,)
        for package in packages:
            with package.open("rb") as file:
                if file.read(len(_DEB_MAGIC)) != _DEB_MAGIC:
                    raise MissingBuildError(f"{package} is neither an install folder nor a Debian package.")
    except OSError as error:
        raise MissingBuildError(f"Cannot read the build {error.filename}: {error.strerror}.") from None
    return Build(label, source, "packages" if packages else "folder", packages or (path.resolve(),))
