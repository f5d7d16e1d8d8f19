"""Optimise and assemble each routine once for each kernel that holds it.

Left alone, numba does both for every routine, and again in each of its callers, at every depth.
Which of those copies runs then depends on what was loaded first, and they may round differently.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.enable_object_caching()
        self.calls: list[Any] = []  # the kernels that must be loaded before this code

    def add_linking_library(self, library: Any) -> None:
        """A kernel, which the store marks as one, is called where it is and never copied."""
        if hasattr(library, "kernel"):
            self.calls.append(library.kernel)
        else:
            self.calls += getattr(library, "calls", ())
            super().add_linking_library(library)


class _Routine(_Library):
    """Code that only ever runs as a part of a kernel."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """numba needs its variables in memory, but not its functions."""
        whole, self._final_module = self._final_module, self._final_module.clone()
        for function in self.get_defined_functions():
            function.linkage = "available_externally"
        super()._finalize_final_module()
        self._final_module = whole


class _Kernel(_Library):
    def _finalize_final_module(self) -> None:
        """It keeps its routines to itself."""
        for function in self.get_defined_functions():
            if function.name.startswith("_ZN") and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._finalize_final_module()


class Pipeline(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state, kind = self.state, _Routine if self.state.flags.no_cpython_wrapper else _Kernel
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()
