"""Fills the gaps in a login from ~/.ssh/config."""

import getpass
import glob
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import paramiko

from nodrop.model.errors import InputError
from nodrop.model.topology import Login

_MAX_INCLUDE_DEPTH = 8


@dataclass(frozen=True)
class Route:
    """A login with nothing left to look up."""

    login: Login
    host: str
    port: int
    username: str
    key_files: tuple[str, ...]
    known_hosts: Path
    jump: Login | None
    proxy_command: str | None

    def __str__(self) -> str:
        return f"{self.username}@{self.host}:{self.port}"


def _lines(path: Path, depth: int = 0) -> list[str]:
    """The file with its Include lines expanded, which paramiko does not do."""
    lines: list[str] = []
    block = "Host *"
    for line in path.read_text(errors="replace").splitlines():
        keyword, *rest = line.replace("=", " ", 1).split(maxsplit=1) or [""]
        if keyword.lower() in ("host", "match"):
            block = line
        if keyword.lower() != "include" or depth >= _MAX_INCLUDE_DEPTH:
            lines.append(line)
            continue
        for pattern in shlex.split("".join(rest)):
            for name in sorted(glob.glob(str(Path.home() / ".ssh" / Path(pattern).expanduser()))):
                lines += [*_lines(Path(name), depth + 1), block]
    return lines


def _jump_chain(text: str) -> Login | None:
    login = None
    for hop in text.split(",") if text.lower() != "none" else ():
        username, _, address = hop.strip().removeprefix("ssh://").rpartition("@")
        host, colon, port = address.rpartition(":")
        if not (colon and port.isdigit()):
            host, port = address, ""
        login = Login(host.strip("[]"), int(port) if port else None, username or None, jump=login)
    return login


def resolve(login: Login) -> Route:
    path = Path.home() / ".ssh" / "config"
    try:
        text = "\n".join(_lines(path)) if path.exists() else ""
        options = paramiko.SSHConfig.from_text(text).lookup(login.host)
        port = login.port or int(options.get("port", 22))
    except (OSError, ValueError, paramiko.SSHException) as error:
        raise InputError(f"{path} cannot be used: {error}") from None
    jump = login.jump or _jump_chain(options.get("proxyjump", "none"))
    if jump and not jump.known_hosts:
        jump = replace(jump, known_hosts=login.known_hosts)
    configured_keys = tuple(name for name in options.get("identityfile", ()) if Path(name).is_file())
    known_hosts = login.known_hosts or options.get("userknownhostsfile", "~/.ssh/known_hosts").split()[0]
    return Route(
        login=login,
        host=options["hostname"],
        port=port,
        username=login.username or options.get("user") or getpass.getuser(),
        key_files=() if login.key_file else configured_keys,
        known_hosts=Path(known_hosts).expanduser(),
        jump=jump,
        proxy_command=options.get("proxycommand"),
    )
