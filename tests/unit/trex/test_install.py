import glob
import hashlib
import io
import os
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from nodrop.agents.rpc import RefusalError
from nodrop.agents.trex_install import Installer
from nodrop.generators.trex.install import locate
from nodrop.model.errors import InputError, LabError
from nodrop.model.topology import TrexSettings
from tests.support.fake_host import FakeHost, pci_node

PROGRAM = ("v3.08/_t-rex-64", tarfile.REGTYPE, "")


class DiskHost(FakeHost):
    """Installs into a real folder, and has nothing under /opt."""

    def __init__(self, folder, **settings):
        super().__init__(pci_node("TG", "TG", trex=TrexSettings(**settings)))
        self.cache = str(folder / "cache")

    def glob(self, pattern):
        return [] if pattern.startswith("/opt") else glob.glob(pattern)

    def agent(self, module, *args):
        if module == "shell":
            return self.fake
        installer = Installer(*args)

        def call(method, timeout_s=None, **named):
            return getattr(installer, method)(**named)

        return SimpleNamespace(call=call, close=installer.close)


def archive(folder, *entries):
    path = folder / "trex.tar.gz"
    with tarfile.open(path, "w:gz") as tar:
        for name, kind, link in entries:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode = kind, link, 0o4755
            tar.addfile(member, io.BytesIO())
    return {"archive": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def test_archive_is_installed_once(tmp_path):
    settings = archive(tmp_path, PROGRAM, ("v3.08/so/link", tarfile.SYMTYPE, "../_t-rex-64"))
    folder = locate(DiskHost(tmp_path, **settings), virtual=False)
    assert os.stat(f"{folder}/so/link").st_mode & 0o7777 == 0o755
    os.remove(settings["archive"])
    assert locate(DiskHost(tmp_path, **settings), virtual=False) == folder
    assert len(os.listdir(tmp_path / "cache" / "trex")) == 1


def test_archive_is_downloaded_and_its_url_keeps_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sha256 = archive(tmp_path, PROGRAM)["sha256"]
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        site = f"http://127.0.0.1:{web.server_port}"
        try:
            with pytest.raises(LabError, match=r"absent.tar could not be downloaded.*404"):
                locate(
                    DiskHost(tmp_path, archive=f"{site}/absent.tar?key=secret", sha256=sha256), virtual=False
                )
            host = DiskHost(tmp_path, archive=f"{site}/trex.tar.gz?key=secret", sha256=sha256)
            assert locate(host, virtual=False).endswith("v3.08")
        finally:
            web.shutdown()
    assert "secret" not in "".join(host.history)


def test_wrong_checksum_installs_nothing(tmp_path):
    with pytest.raises(LabError, match="not the topology's 0000"):
        locate(DiskHost(tmp_path, **archive(tmp_path, PROGRAM) | {"sha256": "0" * 64}), virtual=False)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([PROGRAM, ("../../out", tarfile.REGTYPE, "")], "leads out"),
        ([PROGRAM, ("up", tarfile.SYMTYPE, "../.."), ("up/out", tarfile.REGTYPE, "")], "leads out"),
        ([PROGRAM, ("up", tarfile.SYMTYPE, "../..")], "leads out"),
        ([PROGRAM, ("copy", tarfile.LNKTYPE, "../archive")], "leads out"),
        ([PROGRAM, ("pipe", tarfile.FIFOTYPE, "")], "a device or a pipe"),
        ([("README", tarfile.REGTYPE, "")], "holds no _t-rex-64"),
    ],
)
def test_bad_archive_leaves_nothing(tmp_path, entries, reason):
    with pytest.raises(RefusalError, match=reason):
        locate(DiskHost(tmp_path, **archive(tmp_path, *entries)), virtual=False)
    assert os.listdir(tmp_path / "cache" / "trex") == []


def test_missing_trex_and_missing_archive_are_explained(tmp_path):
    with pytest.raises(LabError, match=r"no _t-rex-64 in /srv/trex.*NODROP_TREX_DIR"):
        locate(DiskHost(tmp_path, dir="/srv/trex"), virtual=True)
    with pytest.raises(InputError, match="cannot be read"):
        locate(DiskHost(tmp_path, archive=str(tmp_path / "absent"), sha256="0" * 64), virtual=True)


def test_the_newest_version_under_opt_is_found():
    host = FakeHost(pci_node("TG", "TG"))
    host.fake.files |= {f"/opt/trex/{version}/_t-rex-64": "" for version in ("v2.99", "v3.08", "v3.10")}
    assert locate(host, virtual=False) == "/opt/trex/v3.10"
