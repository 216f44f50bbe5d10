import pytest

from nodrop.cli import main


@pytest.fixture
def said(capfd, tmp_path, monkeypatch):
    """What a command prints, run in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0):
        ended = main(list(map(str, args)))
        text = "".join(capfd.readouterr())
        assert ended == status, text
        return text

    return run
