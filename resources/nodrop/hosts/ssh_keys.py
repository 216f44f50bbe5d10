"""Host keys, which are recorded when new and refused when changed, and the user's private keys."""

import contextlib
import io
from pathlib import Path

import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from nodrop.hosts.ssh_config import Route
from nodrop.model.errors import InputError, LabError


def known_name(route: Route) -> str:
    return route.host if route.port == 22 else f"[{route.host}]:{route.port}"


class _RecordNewKey(paramiko.MissingHostKeyPolicy):
    def __init__(self, path: Path) -> None:
        self._path = path

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        # Appended, because paramiko's own save would drop the lines that it does not understand.
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("a+") as file:
                file.seek(0)
                gap = "" if file.read()[-1:] in ("", "\n") else "\n"
                file.write(f"{gap}{hostname} {key.get_name()} {key.get_base64()}\n")
        except OSError as error:
            raise LabError(
                f"Cannot record the host key of {hostname} in {self._path}: {error.strerror}."
            ) from None


def _parse(line: str) -> HostKeyEntry | None:
    if line.startswith(("#", "@")):
        return None
    try:
        return HostKeyEntry.from_line(line)
    except (InvalidHostKey, paramiko.SSHException, ValueError):
        return None


def _names_host(pattern: str, name: str) -> bool:
    if pattern.startswith("|1|"):
        with contextlib.suppress(ValueError, AssertionError):
            return paramiko.HostKeys.hash_host(name, pattern) == pattern
    return pattern == name


def trust_known_keys(client: paramiko.SSHClient, route: Route) -> None:
    name = known_name(route)
    if route.login.host_key:
        entries = [_parse(f"{name} {route.login.host_key}")]
        if not entries[0]:
            raise InputError(
                f"The host_key of {route.host} is not a public key such as 'ssh-ed25519 AAAA...'."
            )
    else:
        path = route.known_hosts
        lines = path.read_text(errors="replace").splitlines() if path.exists() else []
        entries = [_parse(line.strip()) for line in lines]
        client.set_missing_host_key_policy(_RecordNewKey(path))
    for entry in entries:
        if entry and entry.key and any(_names_host(pattern, name) for pattern in entry.hostnames):
            client.get_host_keys().add(name, entry.key.get_name(), entry.key)


def private_key(route: Route) -> paramiko.PKey | None:
    """The key that the topology gives, inline or as a file."""
    login = route.login
    if login.priv_key:
        source, text = f"The priv_key of {route.host}", login.priv_key.reveal()
    elif login.key_file:
        source = f"The key file {login.key_file}"
        try:
            text = Path(login.key_file).expanduser().read_text(errors="replace")
        except OSError as error:
            raise InputError(f"{source} cannot be read: {error.strerror}.") from None
    else:
        return None
    passphrase = login.passphrase.reveal() if login.passphrase else None
    for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
        try:
            return kind.from_private_key(io.StringIO(text), passphrase)
        except paramiko.PasswordRequiredException:
            raise InputError(f"{source} is encrypted. Give its passphrase, or use an SSH agent.") from None
        except (paramiko.SSHException, ValueError, IndexError):
            continue
    raise InputError(f"{source} is not an Ed25519, ECDSA or RSA private key, or its passphrase is wrong.")
