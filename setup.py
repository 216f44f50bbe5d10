"""Build step that ships the suites, jobs and topologies inside the wheel."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

BUNDLED = ("tests/perf", "tests/func", "topologies", "jobs")


class BuildWithBundle(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        target = Path(self.build_lib, "nodrop", "bundled")
        shutil.rmtree(target, ignore_errors=True)
        for folder in BUNDLED:
            shutil.copytree(folder, target / folder)


setup(package_dir={"": "resources"}, cmdclass={"build_py": BuildWithBundle})
