"""Builds the zip that runs clusterlab on 64-bit Windows with nothing installed.

It runs on any system that has `micromamba`, which downloads conda-forge's Python, and `uv`, which
downloads the Windows wheels of requirements.txt. Precompiling the kernels runs that Python, which
needs Wine on other systems.
"""

# ruff: noqa: SIM905

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from project import DEFAULT_ZIP_PATH, PYTHON_VERSION, ROOT
from wine import create_wine_prefix

TARGET_OPTIONS = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION)
SITE_PACKAGES = Path("python/Lib/site-packages")

# Streamlit needs these only for charts, file watching and requests that the app never makes.
EXCLUDED_PACKAGES = ("altair", "pydeck", "requests", "watchdog")
EXCLUDED_PYTHON_PATTERNS = """
    Lib/site-packages/* Lib/test Lib/idlelib Lib/tkinter Lib/turtle* Lib/ensurepip Lib/venv
    Lib/pydoc_data DLLs/_test* DLLs/_ctypes_test* DLLs/_tk* DLLs/instrumented DLLs/*.ico
    api-ms-win-* vcamp* vccorlib* concrt* **/__pycache__
""".split()
EXCLUDED_PACKAGE_PATTERNS = """
    auxiliary bin docs man notes share src stubs .lock
    *.whl **/tests **/*.lib **/*.a **/*.pxd **/*.pxi **/*.pyx **/*.pyi **/*.tp
    **/*.c **/*.cc **/*.cpp **/*.h numpy/f2py/src pyarrow/include pyarrow/src
    pyarrow/*flight* pyarrow/*substrait* plotly/labextension plotly/package_data/widgetbundle.js
    streamlit/.agents streamlit/static/static/js/DeckGlJsonChart*
    numba/np/ufunc/tbbpool*
""".split()
# conda installs these in Library/bin. Windows searches the directory of the extension module.
PYTHON_DLL_PATTERNS = ("ffi-*.dll", "lib*.dll", "sqlite3.dll", "zstd.dll")
EXCLUDED_CONDA_PACKAGES = "ca-certificates pip python_abi tk tzdata vc".split()
MODEL_LICENSES = {"Xenova/all-MiniLM-L6-v2": "Apache-2.0", "minishlab/potion-base-8M": "MIT"}
LICENSE_NAME_KEYWORDS = ("licen", "copying", "notice")
# Most CPUs made since 2015 have these features. On other CPUs the kernels compile on first use.
TARGET_CPU_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sse4.2",
}


def build_zip(zip_path: Path, should_precompile: bool) -> None:
    with TemporaryDirectory() as temporary_name:
        work_directory = Path(temporary_name)
        staging_directory = work_directory / "zip"
        print("1 of 5: downloading Python", flush=True)
        conda_prefix = download_python(work_directory)
        copy_python(conda_prefix, staging_directory / "python")
        print("2 of 5: downloading the libraries and the language models", flush=True)
        install_packages(staging_directory / SITE_PACKAGES, work_directory)
        copy_models(staging_directory / "models", work_directory)
        print("3 of 5: collecting the licences", flush=True)
        write_licenses(conda_prefix, staging_directory)
        for file in (ROOT / "packaging" / "windows").iterdir():
            text = file.read_text("ascii")
            (staging_directory / file.name).write_text(text, "ascii", newline="\r\n")
        print("4 of 5: compiling" if should_precompile else "4 of 5: skipped", flush=True)
        if should_precompile:
            precompile_package(staging_directory / "python" / "python.exe", work_directory)
        print("5 of 5: compressing", flush=True)
        zip_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(shutil.make_archive(str(staging_directory), "zip", staging_directory), zip_path)
        sizes = [file.stat().st_size for file in staging_directory.rglob("*") if file.is_file()]
    print(
        f"Wrote {zip_path}: {zip_path.stat().st_size / 1e6:.0f} MB, which unpacks to "
        f"{sum(sizes) / 1e6:.0f} MB in {len(sizes):,} files."
    )


def download_python(work_directory: Path) -> Path:
    """Return the prefix of a new conda environment with the Windows build of Python."""
    prefix = work_directory / "conda"
    options = ["--quiet", "--yes", "--root-prefix", work_directory / "mamba", "--prefix", prefix]
    options += ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
    run_command("micromamba", "create", *options, f"python={PYTHON_VERSION}")
    return prefix


def copy_python(conda_prefix: Path, python_directory: Path) -> None:
    for name in ("Lib", "DLLs"):
        shutil.copytree(conda_prefix / name, python_directory / name)
    for file in find_paths(conda_prefix, ["python.exe", "*.dll"]):
        shutil.copy(file, python_directory)
    for file in find_paths(conda_prefix / "Library" / "bin", PYTHON_DLL_PATTERNS):
        shutil.copy(file, python_directory / "DLLs")
    remove_paths(python_directory, EXCLUDED_PYTHON_PATTERNS)
    # With this file, Python ignores the registry, PYTHONPATH and any other Python's packages.
    (python_directory / "python._pth").write_text("Lib\nDLLs\nLib\\site-packages\nimport site\n")


def install_packages(site_packages: Path, work_directory: Path) -> None:
    excludes_path = work_directory / "excludes.txt"
    excludes_path.write_text("\n".join(EXCLUDED_PACKAGES))
    requirements = ("--excludes", excludes_path, "--requirements", ROOT / "requirements.txt")
    install_wheels(site_packages, *requirements)
    remove_paths(site_packages, EXCLUDED_PACKAGE_PATTERNS)
    # The build hook would compile kernels for the build host.
    run_uv("build", "--wheel", "--out-dir", work_directory, ROOT, HATCH_BUILD_NO_HOOKS="1")
    install_wheels(site_packages, "--no-deps", *work_directory.glob("*.whl"))
    # `bin` has the build host's entry point, and direct_url.json has a path on that host.
    remove_paths(site_packages, ["bin", ".lock", "clusterlab-*/direct_url.json"])


def install_wheels(site_packages: Path, *arguments: str | Path) -> None:
    options = ("--only-binary", ":all:", "--link-mode", "copy", "--python", sys.executable)
    options += ("--no-compile-bytecode", *TARGET_OPTIONS)  # compile_bytecode.py selects modules.
    run_uv("pip", "install", "--target", site_packages, *options, *arguments)


def copy_models(model_directory: Path, work_directory: Path) -> None:
    """Download the default models, and copy them without the cache's symbolic links."""
    cache_directory = work_directory / "models"
    arguments = ("--isolated", "--no-project", "--python", PYTHON_VERSION)
    arguments += ("--with-requirements", str(ROOT / "requirements.txt"))
    command = ("python", "-m", "clusterlab.cli", "download-model")
    environment = {"CLUSTERLAB_MODEL_DIR": str(cache_directory), "PYTHONPATH": str(ROOT)}
    run_uv("run", *arguments, *command, **environment)
    for snapshots in cache_directory.glob("*/snapshots"):
        shutil.copytree(snapshots, model_directory / snapshots.relative_to(cache_directory))


def precompile_package(python_path: Path, work_directory: Path) -> None:
    """Compile the kernels and the bytecode with the Windows Python at `python_path`."""
    steps = (("-m", "clusterlab.precompile"), (ROOT / "packaging" / "compile_bytecode.py",))
    if os.name == "nt":
        for arguments in steps:
            run_command(python_path, "-B", *arguments, **TARGET_CPU_ENVIRONMENT)
    else:
        with create_wine_prefix(work_directory / "wine") as wine:
            for arguments in steps:
                wine.run_command(python_path, "-B", *arguments, **TARGET_CPU_ENVIRONMENT)


def write_licenses(conda_prefix: Path, staging_directory: Path) -> None:
    """Write Licences.txt, with the name, version and license of every bundled package."""
    records = (json.loads(f.read_bytes()) for f in sorted(conda_prefix.glob("conda-meta/*.json")))
    sections = [
        format_conda_license(record)
        for record in records
        if record["name"] not in EXCLUDED_CONDA_PACKAGES
    ]
    wheels = distributions(path=[str(staging_directory / SITE_PACKAGES)])
    sections += map(format_wheel_license, sorted(wheels, key=lambda wheel: wheel.name.lower()))
    sections += (
        format_license_section(name, "language model", license_id, [])
        for name, license_id in MODEL_LICENSES.items()
    )
    (staging_directory / "Licences.txt").write_text("\n\n".join(sections), "utf-8", newline="\r\n")


def format_conda_license(record: dict[str, str]) -> str:
    files = Path(record["extracted_package_dir"], "info", "licenses").rglob("*")
    paths = [file for file in files if file.is_file() and file.suffix not in (".DOCX", ".RTF")]
    return format_license_section(record["name"], record["version"], record["license"], paths)


def format_wheel_license(wheel: Distribution) -> str:
    paths = [
        path
        for file in wheel.files or ()
        if file.parts[0].endswith(".dist-info")
        and any(keyword in str(file).lower() for keyword in LICENSE_NAME_KEYWORDS)
        and (path := Path(file.locate())).exists()
    ]
    paths = paths or [Path(f.locate()) for f in wheel.files or () if f.name == "LICENSE"]
    license_id = wheel.metadata.get("License-Expression", "see below")
    return format_license_section(wheel.name, wheel.version, license_id, paths)


def format_license_section(name: str, version: str, license_id: str, paths: list[Path]) -> str:
    """Concatenate the files in `paths`, or use the standard text of `license_id` if it is empty."""
    standard_path = ROOT / "packaging" / "licenses" / f"{license_id}.txt"
    if not paths and not standard_path.is_file():
        sys.exit(f"{name} comes with no licence text. Save the text as {standard_path}.")
    separator = "=" * 79
    texts = (path.read_text("utf-8", errors="replace") for path in sorted(paths) or [standard_path])
    return "\n".join([separator, f"{name} {version} (licence: {license_id})", separator, *texts])


def find_paths(directory: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in directory.glob(pattern)]


def remove_paths(directory: Path, patterns: Iterable[str]) -> None:
    for path in find_paths(directory, patterns):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def run_uv(*arguments: str | Path, **environment: str) -> None:
    run_command(sys.executable, "-m", "uv", "--quiet", *arguments, **environment)


def run_command(*command: str | Path, **environment: str) -> None:
    if shutil.which(command[0]) is None:
        sys.exit(f"{command[0]} is not on the PATH. docs/installing.md says what is needed.")
    if exit_code := subprocess.run(command, env=os.environ | environment, check=False).returncode:
        sys.exit(f"{command[0]} exited with code {exit_code}. No zip was written.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", nargs="?", type=Path, default=DEFAULT_ZIP_PATH)
    help_text = "needs no Wine; the zip's first start is then slower"
    parser.add_argument("--no-compile", action="store_true", help=help_text)
    options = parser.parse_args()
    build_zip(options.zip, should_precompile=not options.no_compile)
