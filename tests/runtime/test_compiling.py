import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from latentree.arrays import Floats
from latentree.runtime.compiling.building import kernel_modules
from latentree.runtime.compiling.folders import is_protected
from latentree.runtime.compiling.signatures import declared_signatures
from tests import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs permission bits")

# Two modules, so that two processes build them, and a kernel that calls the other's.
SUMS = """
from latentree.arrays import Floats1
from latentree.runtime.jit import inner, kernel

@inner
def term(value):
    return value / 3

@kernel
def total(values: Floats1) -> float:
    result = 0.0
    for i in range(values.size):
        result += term(values[i])
    return result
"""
MEANS = """
from latentree.arrays import Floats1
from latentree.runtime.jit import kernel
from latentree.sums import total

@kernel
def mean(values: Floats1) -> float:
    return total(values) / values.size
"""
JOB = """
import numpy as np
from latentree.means import mean

print(repr(mean(np.sqrt(np.arange(1000.0)))))
"""
MEAN = sum(number**0.5 for number in range(1000)) / 3000
ONLY_NUMBA = """
import sys

class Absent:
    def find_spec(name, *_):
        if name.split(".")[0] not in {*sys.stdlib_module_names, *sys.argv[1:]}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
from latentree.runtime.compiling.building import declared, kernel_modules

print(all(map(declared, kernel_modules("latentree"))))
"""


@pytest.fixture
def tmp_path():
    """One that other users can enter, unlike pytest's."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.mark.parametrize(
    ("outer", "inner", "protected"),
    [
        (0o755, 0o755, True),
        (0o1777, 0o700, True),
        (0o700, 0o777, True),
        (0o777, 0o700, False),
        (0o755, 0o1777, False),
    ],
)
def test_a_folder_that_others_can_change_or_swap_is_not_trusted(tmp_path, outer, inner, protected):
    folder = tmp_path / "outer/inner"
    folder.mkdir(parents=True)
    folder.chmod(inner)
    folder.parent.chmod(outer)
    assert is_protected(folder) == protected


def python(folder, *arguments, **settings):
    environment = {"HOME": str(folder / "home"), **settings}
    command = sys.executable, "-c", *arguments
    job = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert job.returncode == 0, job.stderr
    return job


def build_wheel(folder, sums):
    """Of the package's runtime, with two small kernels in place of all the rest."""
    source, package = ROOT / "src/latentree", folder / "src/latentree"
    shutil.copytree(source / "runtime", package / "runtime", ignore=lambda *_: ["__pycache__"])
    shutil.copytree(ROOT / "examples", folder / "examples")
    for path in source.glob("*.py"):
        shutil.copy(path, package)
    for name in "pyproject.toml", "hatch_build.py", "README.md", "LICENSE":
        shutil.copy(ROOT / name, folder)
    (package / "sums.py").write_text(sums)
    (package / "means.py").write_text(MEANS)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HATCH_BUILD_NO_HOOKS", raising=False)
        (wheel,) = WheelBuilder(str(folder)).build(directory=str(folder), versions=["standard"])
    return Path(wheel)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("project"), SUMS)


@pytest.fixture
def site(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_every_kernel_can_be_built_with_nothing_but_numba():
    assert "latentree.model.inference.kernels.optimiser" in kernel_modules("latentree")
    job = python(ROOT / "src", ONLY_NUMBA, "latentree", "numba", "llvmlite", "numpy")
    assert job.stdout == "True\n"


def test_an_array_without_its_dimensions_is_refused():
    def vague(values: Floats): ...

    with pytest.raises(TypeError, match="vague cannot be built"):
        declared_signatures(vague)


@pytest.mark.slow
def test_a_wheel_runs_without_compiling_and_its_damaged_code_compiles_to_the_same_bits(site):
    built = sorted(site.rglob("*.kernel"))
    first = python(site, JOB)
    assert float(first.stdout) == pytest.approx(MEAN) and first.stderr == ""
    assert len(built) == 2 and sorted(site.rglob("*.kernel")) == built
    content = bytearray(built[1].read_bytes())  # the one that the other calls
    content[len(content) // 2] ^= 1
    built[1].write_bytes(content)
    second = python(site, JOB)
    assert second.stdout == first.stdout and "happens once" in second.stderr
    assert built[1].read_bytes() == content and python(site, JOB).stderr == ""


@pytest.mark.slow
def test_an_edit_takes_effect_in_the_kernels_that_call_it(site):
    (site / "latentree/sums.py").write_text(SUMS.replace("/ 3", "/ 6"))
    assert float(python(site, JOB).stdout) == pytest.approx(MEAN / 2)


@pytest.mark.slow
@pytest.mark.parametrize("cache", [None, 0o777])
def test_on_another_processor_with_nowhere_to_keep_code_it_runs_and_says_how_to(site, cache):
    """Files stand where the cache's folders would be made, which stops even root."""
    built, settings = sorted(site.rglob("*.kernel")), {"NUMBA_CPU_NAME": "generic"}
    (site / "latentree/__pycache__").touch()
    (site / "home").touch()
    if cache:
        (site / "cache").mkdir()
        (site / "cache").chmod(cache)
        settings["NUMBA_CACHE_DIR"] = str(site / "cache")
    job = python(site, JOB, **settings)
    assert float(job.stdout) == pytest.approx(MEAN) and job.stderr.count("\n") == 1
    assert "set NUMBA_CACHE_DIR" in job.stderr and sorted(site.rglob("*.kernel")) == built


@pytest.mark.slow
def test_a_build_that_fails_still_gives_a_wheel(tmp_path):
    wheel = build_wheel(tmp_path, "import os; os._exit(1)")
    with zipfile.ZipFile(wheel) as archive:
        assert "latentree/sums.py" in archive.namelist() and "py3-none-any" in wheel.name
