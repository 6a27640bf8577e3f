"""Have numba do each piece of work once. It nearly halves the time that a game takes to compile.

Left alone, numba compiles a function again for each kind of caller, optimises it and makes machine
code of it, and does that again in each caller all the way up. Only the kernel's copy ever runs.

Each callee's compiler also notes what was wrong with it, and may keep watch over its loops.
"""

# ruff: noqa: SLF001

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType
from typing import Any

from numba.core import cgutils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.compiler_machinery import register_pass
from numba.core.errors import ForceLiteralArg, TypingError
from numba.core.ir_utils import compute_cfg_from_blocks
from numba.core.lowering import Lower
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NativeLowering
from numba.core.typing import templates

from kiddfly.compiler.llvm_forms import WORD, module_of_globals
from kiddfly.compiler.numba_mistakes import Contract, Mistake, broken_contract, mistake_in
from kiddfly.errors import EndlessLoop
from kiddfly.support.importing import Place

# Without numba's runtime nothing can allocate, and no array is reference-counted.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
MAX_LAPS = 1_000_000
_ANY_CALLER = Flags()


@dataclass
class Callee:
    """A function that compiled code may call, and how it is to be compiled."""

    function: FunctionType
    is_inlined: bool
    is_apart: bool
    is_watched: bool
    contract: Contract | None
    mistakes: dict[Any, Mistake] = field(default_factory=dict)
    """Why it failed to compile, by the types of its arguments. Numba may then try others."""


def register_callee(callee: Callee, checked: bool) -> None:
    """Let compiled code call it, as `register_jitable` does, with no option left to inherit."""
    function = callee.function
    options = {**OPTIONS, "no_cpython_wrapper": True, "boundscheck": checked, "fastmath": False}
    options |= {"forceinline": callee.is_inlined}
    options |= {"pipeline_class": partial(_CalleeCompiler, callee)}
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


class _Arguments(tuple[Any, ...]):
    """Numba prints these before every pass. With each field of a record, that is a costly log."""

    def __repr__(self) -> str:
        return f"({', '.join(map(str, self))})"


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, callee: Callee, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._callee, self.state.args = callee, _Arguments(self.state.args)
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), "callee")
        self.state.library.callee = callee

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        if self._callee.is_watched:
            swap = {NativeLowering: _WatchedLowering}
            pipeline.passes = [(swap.get(step, step), name) for step, name in pipeline.passes]
        return [pipeline]

    def compile_extra(self, function: FunctionType) -> Any:
        """A failure is remembered, or each caller all the way up would try it again."""
        callee, kinds = self._callee, tuple(self.state.args)
        if (mistake := callee.mistakes.get(kinds)) is None:
            try:
                compiled = super().compile_extra(function)
            except ForceLiteralArg:
                raise
            except Exception as error:
                mistake = mistake_in(function, error)
            else:
                result = compiled.signature.return_type
                mistake = callee.contract and broken_contract(function, callee.contract, result)
        if mistake is None:
            callee.mistakes.clear()
            return compiled
        callee.mistakes[kinds] = mistake
        raise TypingError(mistake.cause)


class _WatchedLower(Lower):  # type: ignore[misc]
    """Each `while` loop counts its laps, and raises at too many. Nothing else could stop it."""

    def pre_lower(self) -> None:
        super().pre_lower()
        self._loops = [self.blocks[top] for top in compute_cfg_from_blocks(self.blocks).loops()]

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if block not in self._loops or any(block.find_exprs("iternext")):
            return
        builder, laps = self.builder, cgutils.alloca_once(self.builder, WORD)  # 0 on entry
        builder.store(builder.add(builder.load(laps), WORD(1)), laps)
        place = Place(block.loc.filename, block.loc.line, self.func_ir.func_id.func.__name__)
        cause = f"a rule loops for ever: this loop has gone round {MAX_LAPS:,} times in one call"
        is_endless = builder.icmp_signed(">", builder.load(laps), WORD(MAX_LAPS))
        with cgutils.if_unlikely(builder, is_endless):
            self.return_exception(EndlessLoop, (cause, *place), block.loc)


@register_pass(mutates_CFG=True, analysis_only=False)
class _WatchedLowering(NativeLowering):  # type: ignore[misc]
    _name = "kiddfly_watched_lowering"
    lowering_class = _WatchedLower


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function's code, left as it is until it is linked into a kernel."""

    _final_module: Any
    callee: Callee

    def add_ir_module(self, module: Any) -> None:
        """Tell LLVM what numba has no options for."""
        contract = self.callee.contract
        for function in [each for each in module.functions if not each.is_declaration][:1]:
            if self.callee.is_apart:
                function.attributes.add("noinline")
            # Otherwise each byte written might change the state, which would be read again.
            if contract and contract.role in ("observe", "describe"):
                function.args[-1].add_attribute("noalias")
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


class KernelCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.args = _Arguments(self.state.args)
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """A function that is private can lose the arguments that it does not use, of hundreds."""
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()
