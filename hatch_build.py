"""Compile the kernels as the package is built, so that its first run is as quick as any other.

The code is used only on the processor and with the versions that it was made for, and is passed
over anywhere else. So the wheel still suits every platform, and it is whole without any of it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        # An editable install keeps its code where a run would, and follows edits as a run does.
        cache = {} if version == "editable" else {"NUMBA_CACHE_DIR": self._scratch.name}
        job = sys.executable, "-B", "-m", "latentree.runtime.compiling"
        self.app.display_waiting("Compiling latentree's kernels, which takes up to a minute")
        if subprocess.run(job, cwd=Path(self.root, "src"), env=os.environ | cache).returncode:
            self.app.display_warning("latentree will compile its kernels when it first needs them")
        for path in Path(self._scratch.name).rglob("*.kernel"):
            place = f"latentree/runtime/compiling/built/{path.name}"
            build_data["force_include"][str(path)] = place

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
