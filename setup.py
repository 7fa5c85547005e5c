"""With MIXCODE_PRECOMPILE=1, a wheel holds machine code. All else is in pyproject.toml."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

PLATFORMS = ("linux", "x86_64"), ("linux", "aarch64")
PRECOMPILE = os.environ.get("MIXCODE_PRECOMPILE") == "1"


class BuildWithMachineCode(build_py):
    def run(self):
        if self.editable_mode or (sys.platform, platform.machine()) not in PLATFORMS:
            sys.exit("MIXCODE_PRECOMPILE=1 is for wheels, on Linux with x86-64 or aarch64")
        shutil.rmtree(self.build_lib, ignore_errors=True)  # an earlier build's
        super().run()
        # Where the package lies, and where its entry points do.
        folders = self.build_lib, self.get_finalized_command("egg_info").egg_base
        path = os.pathsep.join([*map(os.path.abspath, folders), os.environ.get("PYTHONPATH", "")])
        kept = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        told = {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CPU_NAME": "generic"}
        subprocess.run(
            [sys.executable, "-m", "mixcode.cli.precompile"], env=kept | told, check=True
        )


class ManylinuxWheel(bdist_wheel):
    """PyPI refuses the tag `linux`. auditwheel finds the oldest C library that the code runs on."""

    def run(self):
        output = self.dist_dir
        with tempfile.TemporaryDirectory() as self.dist_dir:
            super().run()
            repair = sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", output
            subprocess.run([*repair, *Path(self.dist_dir).glob("*.whl")], check=True)


class PlatformDistribution(Distribution):
    def has_ext_modules(self):
        return True


if PRECOMPILE:
    project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
    setup(
        cmdclass={"build_py": BuildWithMachineCode, "bdist_wheel": ManylinuxWheel},
        distclass=PlatformDistribution,
        setup_requires=[*project["dependencies"], "auditwheel>=6.4", "patchelf>=0.14.5"],
    )
else:
    setup()
