"""A Robot process for each testbed, started by pabot, and the socket on which they call."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from nodrop.jobs.worker import ADDRESS, Worker
from nodrop.model.errors import LabError

_SUITE = "*** Test Cases ***\nWorker\n    Fail    The worker did not load.\n"
_EXIT_S = 30.0


class Pool:
    """pabot alone would start a process, and so log in and start the generator, for each suite or test.

    It is never signalled, since it would give the workers only 2 s to clean up. They stop when they are told
    to or when the socket closes, and pabot ends with the last of them.
    """

    def __init__(self, stack: ExitStack, folder: Path, workers: int) -> None:
        self._folder = folder
        try:
            private = stack.enter_context(tempfile.TemporaryDirectory(prefix="nodrop-"))
            self.socket = stack.enter_context(socket.socket(socket.AF_UNIX))
            self.socket.bind(f"{private}/socket")
            self.socket.listen(workers)
            self._start(private, workers)
        except OSError as error:
            raise LabError(f"Cannot start the workers in {folder}: {error}.") from None
        stack.callback(self._close)

    def _start(self, private: str, workers: int) -> None:
        self._folder.mkdir()
        (self._folder / "worker.robot").write_text(_SUITE)
        python = Path(sys.executable)
        # pabot splits its command at spaces and writes arguments into files unquoted, so it gets no path.
        command = [
            sys.executable,
            "-m",
            "pabot.pabot",
            "--command",
            python.name,
            "-m",
            "robot",
            "--end-command",
        ]
        command += ["--processes", str(workers), "--no-pabotlib", "--no-rebot"]
        for index in range(workers):
            (self._folder / f"{index + 1}.args").write_text(
                f"--listener {Worker.__module__}.Worker:{index}\n"
            )
            command += [f"--argumentfile{index + 1}", f"{index + 1}.args"]
        command += ["--console", "quiet", "--maxerrorlines", "NONE", "worker.robot"]
        python_path = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        environment = os.environ | {
            ADDRESS: f"{private}/socket",
            "PATH": f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, python_path)),
            "ROBOT_OPTIONS": "",
            "TMPDIR": private,  # pabot deletes what other pabots keep there
        }
        with (self._folder / "pabot.txt").open("wb") as said:
            self._process = subprocess.Popen(
                command,
                cwd=self._folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=said,
                stderr=said,
                start_new_session=True,
            )

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def output(self, index: int) -> Path:
        return self._folder / "pabot_results" / str(index + 1) / str(index) / "output.xml"

    def _close(self) -> None:
        self.socket.close()  # a worker that is still starting gives up
        try:
            self._process.wait(_EXIT_S)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
