"""Numba's lowering, with fewer instructions for what kernels do most.

LLVM would remove the rest, but each one is first built, printed, parsed and copied.
"""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import NumbaError, types

from mixcode.compiler.backend import internals, scalars
from mixcode.compiler.backend.internals import callconv, cgutils, funcdesc, imputils, lowering


@dataclass(frozen=True)
class Version:
    """A function's IR for one tuple of argument types."""

    library: Any
    name: str
    arguments: tuple[Any, ...]
    result: Any
    can_fail: bool

    def call(self, context: Any, builder: Any, values: Any) -> Any:
        context.add_linking_libs([self.library])
        convention = context.call_conv
        prototype = convention.get_function_type(self.result, self.arguments)
        function = cgutils.get_or_insert_function(builder.module, prototype, self.name)
        if not self.can_fail:
            buffer, exception = prototype.args[:2]
            buffer = cgutils.alloca_once(builder, buffer.pointee)
            packed = context.get_arg_packer(self.arguments).as_arguments(builder, values)
            builder.call(function, [buffer, exception(ir.Undefined), *packed])
            return context.get_returned_value(builder, self.result, builder.load(buffer))
        status, value = convention.call_function(
            builder, function, self.result, self.arguments, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        signature = self.result(*self.arguments)
        return imputils.fix_returning_optional(context, builder, signature, status, value)


def lower(state: Any) -> Version:
    """Add a typed function to its library."""
    context, flags = state.targetctx, state.flags
    description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
        state.func_ir,
        state.typemap,
        state.return_type,
        state.calltypes,
        mangler=_short_name,
        inline=flags.forceinline,
        noalias=False,
        abi_tags=(),
    )
    with context.push_code_library(state.library):
        lowered = _Lower(context, state.library, description, state.func_ir, state.metadata)
        lowered.lower()
    special = isinstance(state.return_type, types.Optional | types.Generator)
    can_fail = special or _can_fail(lowered.function)
    name = description.mangled_name
    return Version(state.library, name, tuple(state.args), state.return_type, can_fail)


def _short_name(name: str, kinds: Any, *, abi_tags: Any, uid: int) -> str:
    return f"{name.encode('ascii', 'replace').decode()}.{uid}"


def _can_fail(function: Any) -> bool:
    ends = (block.terminator for block in function.blocks)
    exits = (end.return_value for end in ends if isinstance(end, ir.Ret))
    return any(code is not callconv.RETCODE_OK for code in exits)


class Fields:
    """An array's fields, without the copy on the stack that Numba reads them from."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self._builder, self._value = builder, value
        self._place = context.data_model_manager[kind].get_field_position

    def __getattr__(self, name: str) -> Any:
        return self._builder.extract_value(self._value, self._place(name))


def holds_references(context: Any, kind: Any) -> bool:
    return bool(context.data_model_manager[kind].contains_nrt_meminfo())


class _Lower(lowering.Lower):  # type: ignore[misc]
    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        try:
            for step in block.body:
                self.loc = step.loc
                self._lower_step(step)
        except NumbaError as error:
            error.add_context(f"lowering at {self.loc}")
            raise
        self.post_block(block)

    def _lower_step(self, step: Any) -> None:
        if isinstance(step, internals.ir.Assign):
            name = step.target.name
            self.storevar(self.lower_assign(self.typeof(name), step), name)
        else:
            self.lower_inst(step)

    def delvar(self, name: str) -> None:
        if holds_references(self.context, self.typeof(name)):
            super().delvar(name)

    def alloca_lltype(self, name: str, kind: Any, datamodel: Any = None) -> Any:
        return cgutils.alloca_once(self.builder, kind)

    def _lower_call_normal(self, function: Any, step: Any, signature: Any) -> Any:
        if step.kws or not scalars.signature(self.context.typing_context, function, signature.args):
            return super()._lower_call_normal(function, step, signature)
        values = self.fold_call_args(function, signature, step.args, step.vararg, ())
        return scalars.emit(self.context, self.builder, function, signature, values)
