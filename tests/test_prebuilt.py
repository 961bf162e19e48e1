"""Prebuilt kernels are loaded only if they match the source, software and CPU."""

import json
import os
import subprocess
import sys
from importlib.util import module_from_spec, spec_from_file_location

import numba
import pytest

from clusterlab.runtime import prebuilt
from clusterlab.runtime.paths import DATASETS

KERNEL_SOURCE = """
from clusterlab.runtime.compiled import kernel, routine

@routine
def add(a, b):
    return a + b

@kernel
def plus_three(a):
    return add(add(a, 1), 2)
"""


@pytest.fixture
def import_kernels(tmp_path, monkeypatch):
    """A function that imports a module of prebuilt kernels as a new process would."""
    source = tmp_path / "sums.py"
    source.write_text(KERNEL_SOURCE)
    monkeypatch.setattr(prebuilt, "PACKAGE_DIRECTORY", tmp_path)
    monkeypatch.setattr(prebuilt, "KERNEL_DIRECTORY", tmp_path / "_kernels")
    monkeypatch.setattr(prebuilt, "_recording", False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def load_module():
        prebuilt.is_usable.cache_clear()
        module = module_from_spec(spec := spec_from_file_location("sums", source))
        monkeypatch.setitem(sys.modules, "sums", module)
        spec.loader.exec_module(module)
        return module

    prebuilt.start_recording()
    load_module().plus_three(1)
    prebuilt.finish_recording()
    prebuilt._recording = False
    yield load_module
    prebuilt.is_usable.cache_clear()


def has_cache_miss(module, argument=1):
    assert module.plus_three(argument) == argument + 3
    return bool(module.plus_three.stats.cache_misses)


def test_a_prebuilt_kernel_is_loaded_and_another_signature_is_compiled_once(import_kernels):
    assert (
        len(list(prebuilt.KERNEL_DIRECTORY.glob("*.bin"))) == 2
    )  # The constants 1 and 2 made no copies.
    assert not has_cache_miss(import_kernels())
    assert [has_cache_miss(import_kernels(), 0.5) for _ in range(2)] == [True, False]


def test_an_edited_kernel_is_compiled_again(import_kernels):
    (prebuilt.PACKAGE_DIRECTORY / "sums.py").write_text(
        KERNEL_SOURCE.replace("a + b", "a + 10 * b")
    )
    assert import_kernels().plus_three(1) == 31


def test_prebuilt_kernels_require_matching_software_and_cpu_features(import_kernels):
    manifest = prebuilt.KERNEL_DIRECTORY / "built-for.json"
    build_info = json.loads(manifest.read_bytes())
    for overrides, is_usable in (
        (
            {"processor": "older", "instructions": build_info["instructions"][:1]},
            build_info["instructions"],
        ),
        ({"instructions": [*build_info["instructions"], "+newer"]}, False),
        ({"processor": "unknown", "instructions": []}, False),
        ({"software": [*build_info["software"][:-1], "0.1"]}, False),
    ):
        manifest.write_text(json.dumps(build_info | overrides))
        prebuilt.is_usable.cache_clear()
        assert prebuilt.is_usable() == bool(is_usable)


@pytest.mark.slow
def test_the_first_run_after_installing_compiles_nothing(tmp_path):
    if not (prebuilt.is_usable() or os.environ.get("CI")):
        pytest.skip("The kernels have not been prebuilt since they last changed.")
    table = DATASETS / "penguins.csv"
    command = [sys.executable, "-m", "clusterlab.cli", "run", table, "-o", "report.html"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert list(tmp_path.rglob("*.nbc")) == []
