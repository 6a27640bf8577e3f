"""Have numba do each piece of work once. It nearly halves the time that a game takes to compile.

Left alone, numba compiles a function again for each kind of caller, optimises it and makes machine
code of it, and does that again in each caller all the way up. Only the kernel's copy ever runs.
"""

# ruff: noqa: SLF001

from collections.abc import Mapping
from functools import cache
from types import FunctionType
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.targetconfig import ConfigStack
from numba.core.typing import templates

from kiddfly.engine.llvm_forms import module_of_globals

_ANY_CALLER = Flags()


def register(function: FunctionType, options: Mapping[str, Any], apart: bool) -> None:
    """As numba's `register_jitable` does. The options must leave nothing to be inherited."""
    options = {**options, "pipeline_class": _ApartCompiler if apart else _CalleeCompiler}
    usual = templates.make_overload_template(
        function, lambda *arguments, **named: function, options, strict=False, inline="never"
    )
    templates.infer_global(function, types.Function(type(usual.__name__, (_Shared, usual), {})))


class _Shared:
    """Callers share one form of a function, whatever their flags and their integers' widths."""

    def _get_impl(self, kinds: tuple[Any, ...], named: Mapping[str, Any]) -> Any:
        narrow = (types.int8, types.int16, types.int32)
        widened = tuple(types.int64 if kind in narrow else kind for kind in kinds)
        with ConfigStack().enter(_ANY_CALLER):
            return super()._get_impl(widened, named)  # type: ignore[misc]


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), "callee")


class _ApartCompiler(_CalleeCompiler):
    """Numba has no option by which a function is never inlined."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library.is_apart = True


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function's code, left as it is until it is linked into a kernel."""

    _final_module: Any
    is_apart = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions if self.is_apart else []:
            if not function.is_declaration:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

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
                if not isinstance(called, _CalleeLibrary):
                    numbas[called] = called._get_module_for_linking()
                elif called not in ours:
                    ours.append(called)
        whole = JITCodeLibrary(self.codegen, self.name)
        for module in [*[library.code for library in ours], *numbas.values()]:
            whole._final_module.link_in(module, preserve=True)
        whole._finalized = True
        return whole._get_module_for_linking()


# Numba spells out a record's every field for messages that it seldom shows: a tenth of the time.
types.Record.__repr__ = cache(types.Record.__repr__)  # type: ignore[method-assign]
