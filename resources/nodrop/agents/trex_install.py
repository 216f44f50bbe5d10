"""Unpacks a TRex archive, so that the folder is either whole or absent."""

from __future__ import annotations

import base64
import glob
import hashlib
import os
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path

from .rpc import RefusalError, serve

PROGRAM = "_t-rex-64"
DEPTHS = ("", "*/", "*/*/")


def _inside(tree: Path, path: Path, name: str) -> Path:
    real = Path(os.path.realpath(path))
    if real != tree and tree not in real.parents:
        raise RefusalError(f"the TRex archive's entry '{name}' leads out of its folder")
    return real


def unpack(archive: Path, tree: Path) -> None:
    """Takes folders, files and links that stay in `tree`, without their owners and set-id bits."""
    links = []
    with tarfile.open(archive) as tar:
        for member in tar:
            path = tree / member.name
            _inside(tree, path, member.name)
            _inside(tree, path if member.isdir() else path.parent, member.name).mkdir(
                parents=True, exist_ok=True
            )
            if member.issym():
                path.symlink_to(member.linkname)
                links.append((path, member.name))
            elif member.islnk():
                os.link(_inside(tree, tree / member.linkname, member.name), path)
            elif member.isfile():
                source = tar.extractfile(member)
                assert source
                with path.open("wb") as file:
                    shutil.copyfileobj(source, file)
                path.chmod(member.mode & 0o755 | 0o644)
            elif not member.isdir():
                raise RefusalError(f"the TRex archive's entry '{member.name}' is a device or a pipe")
    # Last, as a later link can change where an earlier one leads.
    for path, name in links:
        _inside(tree, path, name)


class Installer:
    def __init__(self, target: str) -> None:
        self._target = Path(target)
        self._digest = hashlib.sha256()
        self._draft: Path | None = None

    def receive(self, data: str) -> None:
        if self._draft is None:
            self._target.parent.mkdir(parents=True, exist_ok=True)
            self._draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=self._target.parent)).resolve()
        chunk = base64.b64decode(data)
        self._digest.update(chunk)
        with (self._draft / "archive").open("ab") as file:
            file.write(chunk)

    def install(self, sha256: str) -> None:
        try:
            if self._draft is None or self._digest.hexdigest() != sha256:
                raise RefusalError("the TRex archive was empty, or changed on its way here")
            tree = self._draft / "tree"
            tree.mkdir()
            try:
                unpack(self._draft / "archive", tree)
            except (tarfile.TarError, EOFError, zlib.error):
                raise RefusalError("the TRex archive is not a whole tar file") from None
            if not any(glob.glob(f"{glob.escape(str(tree))}/{depth}{PROGRAM}") for depth in DEPTHS):
                raise RefusalError(f"the TRex archive holds no {PROGRAM}. Name a release, not the source.")
            # Another run may have been quicker.
            if not self._target.exists():
                tree.rename(self._target)
        finally:
            self.close()

    def close(self) -> None:
        if self._draft:
            shutil.rmtree(self._draft, ignore_errors=True)


def main(target: str) -> None:
    installer = Installer(target)
    try:
        serve(installer)
    finally:
        installer.close()
