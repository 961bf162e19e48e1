"""Compiles the kernels while the wheel is built, so that the first start need not.

They are left in the source directory too, where its tests and the next build find them.
`HATCH_BUILD_NO_HOOKS=1` skips this.
"""

import platform
import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RUNTIME_ONLY_DEPENDENCIES = ("plotly", "python-pptx", "streamlit")


class KernelBuildHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """Return no dependencies on an unsupported Python, so that pip reports the version."""
        project = self.metadata.core
        if platform.python_version().rstrip("+") not in project.python_constraint:
            return []
        return [
            requirement
            for requirement in project.dependencies
            if not requirement.startswith(RUNTIME_ONLY_DEPENDENCIES)
        ]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        command = [sys.executable, "-m", "clusterlab.precompile"]
        if subprocess.run(command, cwd=self.root, check=False).returncode:
            self.app.display_warning("The kernels will be compiled on first use instead.")
        else:
            build_data["artifacts"].append("/clusterlab/_kernels")
