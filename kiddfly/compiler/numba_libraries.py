"""What becomes of the LLVM code of each function: it is optimised once, as part of a kernel.

Left alone, numba optimises a function and makes machine code of it, and does that again in each
caller all the way up. Only the kernel's copy ever runs.
"""

# ruff: noqa: SLF001

from typing import Any

from numba.core.codegen import JITCodeLibrary

from kiddfly.compiler.llvm_forms import module_of_globals


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout


class CalleeLibrary(_Unoptimised):
    """A function's code, left as it is until it is linked into a kernel."""

    def __init__(self, codegen: Any, is_apart: bool, writes_view: bool) -> None:
        super().__init__(codegen, "callee")
        self._is_apart, self._writes_view = is_apart, writes_view

    def add_ir_module(self, module: Any) -> None:
        """Tell LLVM what numba has no options for."""
        function = next(each for each in module.functions if not each.is_declaration)
        if self._is_apart:
            function.attributes.add("noinline")
        if self._writes_view:  # or each byte might change the state, which would be read again
            function.args[-1].add_attribute("noalias")
        super().add_ir_module(module)

    def finalize(self) -> None:
        # Numba stores a pointer in a global of each function, so the engine must have those.
        self.code = self._final_module
        self._final_module = module_of_globals(self.code, "NumbaEnv")
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """This function and all that it reaches, each of them once."""
        ours, numbas = [self], {}
        for library in ours:
            for called in library._linking_libraries:
                if not isinstance(called, CalleeLibrary):
                    numbas[called] = called._get_module_for_linking()
                elif called not in ours:
                    ours.append(called)
        whole = JITCodeLibrary(self.codegen, self.name)
        for module in [*[library.code for library in ours], *numbas.values()]:
            whole._final_module.link_in(module, preserve=True)
        whole._finalized = True
        return whole._get_module_for_linking()


class KernelLibrary(_Unoptimised):
    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "kernel")
        self.enable_object_caching()

    def _optimize_final_module(self) -> None:
        """Numba would first make another pass, to prune reference counts, of which we have none."""
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"  # so that it can lose the arguments that it ignores
        made = self._codegen._module_pass_manager()
        passes, *builder = made if isinstance(made, tuple) else [made]  # as numba's version has it
        passes.run(self._final_module, *builder)
