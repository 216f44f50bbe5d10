"""Finds TRex on the generator's host, or installs it from the topology's archive."""

import base64
import glob
import hashlib
import re
import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import PurePosixPath
from typing import IO
from urllib.parse import urlsplit

from nodrop.agents.trex_install import DEPTHS, PROGRAM
from nodrop.hosts.host import Host
from nodrop.model.errors import InputError, LabError

_CHUNK_BYTES = 1 << 20
_DOWNLOAD_TIMEOUT_S = 60.0
_UNPACK_TIMEOUT_S = 600.0


def _search(host: Host, *patterns: str) -> str | None:
    """Of several versions, the highest."""
    paths = [path for pattern in patterns for path in host.glob(f"{pattern}{PROGRAM}") if host.resolve(path)]
    paths.sort(key=lambda path: [int(number) for number in re.findall(r"[0-9]+", path)])
    return str(PurePosixPath(paths[-1]).parent) if paths else None


def _open_archive(stack: ExitStack, archive: str) -> tuple[IO[bytes], str]:
    """The archive as a file on the controller, and a name for it that gives no credentials away."""
    if "://" not in archive:
        try:
            return stack.enter_context(open(archive, "rb")), archive
        except OSError as error:
            raise InputError(f"The TRex archive {archive} cannot be read: {error.strerror}.") from None
    from http.client import HTTPException
    from urllib.request import urlopen

    name = re.sub(r"(?<=://)[^/]*@|[?#].*", "", archive)
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    try:
        if urlsplit(archive).username:
            raise InputError(f"The TRex archive's URL, {name}, has a login. Download it, and give its path.")
        with urlopen(archive, timeout=_DOWNLOAD_TIMEOUT_S) as response:
            shutil.copyfileobj(response, file)
    except InputError:
        raise
    except (OSError, ValueError, HTTPException) as error:
        reason = error if isinstance(error, OSError) else type(error).__name__
        raise LabError(f"The TRex archive {name} could not be downloaded: {reason}") from None
    file.seek(0)
    return file, name


def _install(host: Host, archive: str, sha256: str, target: str) -> None:
    with ExitStack() as stack:
        file, name = _open_archive(stack, archive)
        digest = hashlib.sha256()
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
        if digest.hexdigest() != sha256:
            raise LabError(
                f"The TRex archive {name} has the SHA-256 {digest.hexdigest()}, not the topology's {sha256}. "
                "Nothing was installed."
            )
        host.note(f"# installing TRex from {name} into {target}")
        installer = stack.enter_context(closing(host.agent("trex_install", target)))
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            installer.call("receive", data=base64.b64encode(chunk).decode())
        installer.call("install", timeout_s=_UNPACK_TIMEOUT_S, sha256=sha256)


def locate(host: Host, *, virtual: bool) -> str:
    """The folder of the program."""
    settings = host.node.trex
    sha256 = (settings.sha256 or "").lower()
    target = f"{host.cache}/trex/{sha256[:16]}"
    installed = [f"{glob.escape(target)}/{depth}" for depth in DEPTHS] if settings.archive else []
    if settings.dir:
        found = _search(host, f"{glob.escape(settings.dir.rstrip('/'))}/") or _search(host, *installed)
    else:
        found = _search(host, *installed) or _search(host, "/opt/*/", "/opt/*/*/")
    if not found and settings.archive:
        _install(host, settings.archive, sha256, target)
        found = _search(host, *installed)
    if not found:
        setting = "NODROP_TREX_DIR or 'trex: dir'" if virtual else "'trex: dir'"
        raise LabError(
            f"{host.name}: TRex is missing: there is no {PROGRAM} in {settings.dir or '/opt/* or /opt/*/*'}. "
            f"Name its folder in {setting}, or a release in the topology's 'trex: archive'."
        )
    return found
