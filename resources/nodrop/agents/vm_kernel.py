"""Gets a guest's kernel and modules from the distribution's packages, without installing them."""

from __future__ import annotations

import glob
import hashlib
import json
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from .rpc import RefusalError

_METAPACKAGES = ("linux-image-cloud-amd64", "linux-image-virtual")  # Debian's and Ubuntu's
_PACKAGE = re.compile(r"Depends: (linux-(?:image|binary)-(\d\S+))")
# Those that a kernel has built in, or lacks, are left out.
_MODULES = (
    *("virtio_pci", "virtio_console", "virtio_net", "uio_pci_generic"),
    *("bridge", "nf_tables", "nft_fwd_netdev", "crc32c_generic"),
)
_FETCH_TIMEOUT_S = 600


def output(*argv: str, cwd: Path | None = None) -> bytes:
    if not shutil.which(argv[0]):
        raise RefusalError(f"the program '{argv[0]}' is missing, and making a guest's image needs it")
    done = subprocess.run(argv, input=b"", capture_output=True, cwd=cwd, timeout=_FETCH_TIMEOUT_S)
    if done.returncode:
        raise RefusalError(f"{argv[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def stamp(path: str) -> tuple[str, int, int]:
    status = os.stat(path)
    return path, status.st_size, status.st_mtime_ns


def _apt(program: str, scratch: Path, *args: str) -> str:
    # Container images switch apt's index off, and then each call takes seconds to make it again.
    options = ("-o", f"Dir::Cache::pkgcache={scratch}/index", "-o", "Acquire::Retries=0")
    return output(program, *options, *args, cwd=scratch).decode()


def _ask_apt(scratch: Path) -> list[dict[str, str]]:
    try:
        image = _PACKAGE.search(_apt("apt-cache", scratch, "depends", *_METAPACKAGES))
    except RefusalError:
        image = None
    if not image:
        raise RefusalError(
            f"apt offers no kernel for guests ({' or '.join(_METAPACKAGES)}). Run 'apt-get update' there, "
            "or make the image on Debian or Ubuntu and name it with --guest-image."
        )
    # The kernel and its modules may be packages of their own. Ubuntu has DPDK's module among the extra ones.
    listed = _apt("apt-cache", scratch, "depends", image[1], f"linux-modules-extra-{image[2]}")
    parts = rf"(?:^|Depends: )(linux-(?:binary|modules|modules-extra)-{re.escape(image[2])})$"
    names = dict.fromkeys([image[1], *re.findall(parts, listed, re.MULTILINE)])
    lines = _apt("apt-get", scratch, "download", "--print-uris", *names).splitlines()
    found = (line.split() for line in lines if line.startswith("'"))
    return [{"uri": uri.strip("'"), "file": file, "checksum": checksum} for uri, file, _, checksum in found]


def packages(store: Path, scratch: Path) -> list[dict[str, str]]:
    """Where apt would get the newest kernel. It is asked again only when its lists have changed."""
    stamps = [stamp(path) for path in sorted(glob.glob("/var/lib/apt/lists/*Packages*"))]
    lists = digest(stamps)
    note = store / "packages.json"
    known: dict[str, Any] = json.loads(note.read_text()) if note.exists() else {}
    if not known or (stamps and known["lists"] != lists):  # a cleaned apt knows nothing newer
        known = {"lists": lists, "packages": _ask_apt(scratch)}
        (scratch / note.name).write_text(json.dumps(known))
        (scratch / note.name).replace(note)
    return list(known["packages"])


def download(package: dict[str, str], scratch: Path) -> None:
    _apt("apt-get", scratch, "download", package["file"].partition("_")[0])


def check(package: dict[str, str], path: Path) -> None:
    kind, _, expected = package["checksum"].partition(":")
    if hashlib.new(kind.lower().replace("sum", ""), path.read_bytes()).hexdigest() != expected:
        raise RefusalError(f"{path} does not have the checksum that apt lists. Remove it.")


def _read_module(path: Path) -> bytes:
    if path.suffix == ".zst":
        return output("zstd", "--decompress", "--stdout", str(path))
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def _copy_modules(unpacked: Path, target: Path) -> None:
    """With the two indexes by which the guest's kernel loads a module when it first needs it."""
    paths = {path.name.partition(".")[0].replace("-", "_"): path for path in unpacked.rglob("*.ko*")}
    needs: dict[str, list[str]] = {}
    aliases: list[str] = []

    def copy(name: str) -> list[str]:
        if name not in needs:
            code = _read_module(paths[name])
            (target / f"{name}.ko").write_bytes(code)
            fields = re.findall(rb"(?<=\0)(alias|depends)=([ -~]+)", code)
            aliases.extend(f"alias {value.decode()} {name}\n" for key, value in fields if key == b"alias")
            direct = b",".join(value for key, value in fields if key == b"depends").decode().replace("-", "_")
            order = [each for other in direct.split(",") if other for each in copy(other)]
            needs[name] = list(dict.fromkeys([*order, name]))
        return needs[name]

    target.mkdir(parents=True)
    for name in filter(paths.__contains__, _MODULES):
        copy(name)
    rows = ([f"{each}.ko" for each in reversed(order)] for order in needs.values())
    (target / "modules.dep").write_text("".join(f"{row[0]}: {' '.join(row[1:])}\n" for row in rows))
    (target / "modules.alias").write_text("".join(aliases))


def folder_name(wanted: list[dict[str, str]]) -> str:
    return f"kernel-{digest(([package['checksum'] for package in wanted], _MODULES))}"


def unpack(files: list[Path], scratch: Path, target: Path) -> None:
    """`target` gets the file vmlinuz, and modules/RELEASE."""
    unpacked, draft = scratch / "unpacked", scratch / "kernel"
    for file in files:
        output("dpkg-deb", "--extract", str(file), str(unpacked))
    kernel = next(unpacked.glob("boot/vmlinuz-*"), None)
    if not kernel:
        raise RefusalError(f"{files[0].name} holds no kernel")
    _copy_modules(unpacked, draft / "modules" / kernel.name.partition("-")[2])
    shutil.copyfile(kernel, draft / "vmlinuz")
    draft.rename(target)
