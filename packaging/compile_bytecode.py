"""Run by the zip's own Python: compiles the modules that the app imports to bytecode.

Bytecode for every module would add thousands of files to unpack. Default .pyc files are validated
by the source's mtime, which unzipping changes, so these use unchecked hashes.
"""

import pkgutil
import py_compile
import sys
from importlib import import_module
from pathlib import Path

import clusterlab
from clusterlab.ui.server import warm_up

LAZY_IMPORTS = (
    "streamlit.web.cli",
    "streamlit.web.server.starlette.starlette_app",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.websockets.auto",
    "chardet",
    "clevercsv",
    "pyarrow.parquet",
    "xlsxwriter",
)

if __name__ == "__main__":
    own_modules = pkgutil.walk_packages(clusterlab.__path__, "clusterlab.")
    for name in (*(module.name for module in own_modules), *LAZY_IMPORTS):
        import_module(name)
    warm_up.warm_up_first_plot()
    warm_up.warm_up_all_methods()
    prefix, mode = Path(sys.prefix), py_compile.PycInvalidationMode.UNCHECKED_HASH
    files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
    for source in map(Path, files):
        if source.suffix == ".py" and source.is_relative_to(prefix):
            name = str(source.relative_to(prefix))
            py_compile.compile(str(source), dfile=name, doraise=True, invalidation_mode=mode)
