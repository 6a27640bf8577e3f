"""Have numba compile each function once, and leave out the passes that ours have no use for.

Left alone, numba compiles a function again for each kind of caller. Each callee's compiler also
notes what was wrong with it, and may keep watch over its loops.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType
from typing import Any

from numba.core import cgutils, ir, types
from numba.core.compiler import Compiler, Flags
from numba.core.compiler_machinery import register_pass
from numba.core.errors import ForceLiteralArg, TypingError
from numba.core.ir_utils import compute_cfg_from_blocks
from numba.core.lowering import Lower
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import IRLegalization, NativeLowering
from numba.core.typing import templates
from numba.core.untyped_passes import InlineClosureLikes

from kiddfly.compiler.llvm_forms import WORD
from kiddfly.compiler.numba_libraries import CalleeLibrary, KernelLibrary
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


class _Compiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.args = _Arguments(self.state.args)

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        has_closures = any(map(inspect.iscode, self.state.func_id.code.co_consts))
        # The first marks where each variable is freed, and nothing here is ever allocated.
        idle = IRLegalization, None if has_closures else InlineClosureLikes
        pipeline.passes = [(step, name) for step, name in pipeline.passes if step not in idle]
        return [pipeline]


class _CalleeCompiler(_Compiler):
    def __init__(self, callee: Callee, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._callee, contract, kinds = callee, callee.contract, self.state.args
        writes_view = contract is not None and contract.role in ("observe", "describe")
        writes_view = writes_view and isinstance(kinds[-1], types.Record)
        self.state.library = CalleeLibrary(
            self.state.targetctx.codegen(), callee.is_apart, writes_view
        )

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
        tops = compute_cfg_from_blocks(self.blocks).loops()
        self._loops = [self.blocks[top] for top in tops if not self._is_for_loop(top)]

    def _is_for_loop(self, top: int) -> bool:
        """Its step is in its first block, or in the next if the loop is long enough to split it."""
        block = self.blocks[top]
        if isinstance(block.terminator, ir.Jump) and not any(block.find_exprs()):
            block = self.blocks[block.terminator.target]
        return any(block.find_exprs("iternext"))

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if block not in self._loops:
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


class KernelCompiler(_Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = KernelLibrary(self.state.targetctx.codegen())
