"""Which of Numba's passes a function goes through. Most passes look for something that few kernels
have, and then analyse the whole function again. Our own plain functions skip those. Any other goes
through them all."""

import contextlib
import inspect
from typing import Any, cast

from numba import types

from mixcode.compiler.backend import internals
from mixcode.compiler.backend.borrowing import only_borrows
from mixcode.compiler.backend.internals import compiler, interpreter, ir, ir_utils, typed
from mixcode.compiler.backend.lowering import Version, lower
from mixcode.compiler.backend.refusals import refuse_differences
from mixcode.compiler.backend.resolution import Typing

_TYPING = Typing()
_NEED_A_PASS = {"hasattr", "isinstance", "literal_unroll", "literally", "print", "reduce"}


def compile_function(
    target: Any, function: Any, kinds: tuple[Any, ...], flags: Any, library: Any
) -> Version:
    target = target.subtarget(typing_context=_TYPING)
    pipeline = _AllPasses(_TYPING, target, library, kinds, None, flags, {})
    if not _is_plain(function):
        return cast(Version, pipeline.compile_extra(function))
    state = pipeline.state
    with internals.targetconfig.ConfigStack().enter(flags):
        _translate(state, function)
        _infer_types(state)
        _prepare_lowering(state)
        return lower(state)


def _is_plain(function: Any) -> bool:
    code = function.__code__
    return (
        str(function.__module__).startswith("mixcode.")
        and not (code.co_exceptiontable or inspect.isgeneratorfunction(function))
        and not any(map(inspect.iscode, code.co_consts))
        and _NEED_A_PASS.isdisjoint(code.co_names)
    )


def _lower(state: Any) -> None:
    state.cr = lower(state)


_REFUSALS, _LOWERING = internals.as_pass(refuse_differences), internals.as_pass(_lower)


class _AllPasses(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_untyped_pipeline(self.state, "nopython")
        passes.passes += compiler.DefaultPassBuilder.define_typed_pipeline(self.state).passes
        passes.add_pass_after(_REFUSALS, typed.NopythonTypeInference)
        for last in typed.NoPythonSupportedFeatureValidation, typed.IRLegalization, _LOWERING:
            passes.add_pass(last)
        passes.finalize()
        return [passes]


class _Interpreter(interpreter.Interpreter):  # type: ignore[misc]
    def post_process(self, passes: Any, body: Any) -> Any:
        of_with = interpreter.peep_hole_split_at_pop_block, interpreter.peep_hole_delete_with_exit
        return super().post_process([each for each in passes if each not in of_with], body)


def _translate(state: Any, function: Any) -> None:
    """From bytecode to single assignments, without the branches that the types rule out."""
    state.func_id = internals.bytecode.FunctionIdentity.from_function(function)
    body = _Interpreter(state.func_id).interpret(internals.bytecode.ByteCode(state.func_id))
    state.func_ir, body.generator_info = body, None
    internals.analysis.rewrite_semantic_constants(body, state.args)
    _prune(state)
    for rewrite_class in internals.rewrites.rewrite_registry.rewrites["before-inference"]:
        rewrite = rewrite_class(state)
        for label in body.blocks:
            while rewrite.match(body, body.blocks[label], None, None):
                body.blocks[label] = rewrite.apply()
    internals.RewriteDynamicRaises().run_pass(state)
    internals.ssa.reconstruct_ssa(body)
    body._definitions = ir_utils.build_definitions(body.blocks)
    _prune(state)


def _prune(state: Any) -> None:
    if len(state.func_ir.blocks) > 1:
        state.func_ir.blocks = internals.transforms.canonicalize_cfg(state.func_ir.blocks)
        internals.analysis.dead_branch_prune(state.func_ir, state.args)


class _NoWarnings:
    """Numba would set up warning filters around each statement, in each round of inference."""

    catch_warnings = staticmethod(lambda filename, lineno: contextlib.nullcontext())


def _infer_types(state: Any) -> None:
    inferer = internals.typeinfer.TypeInferer(state.typingctx, state.func_ir, _NoWarnings())
    stack = state.typingctx.callstack
    with stack.register(state.targetctx.target, inferer, state.func_id, state.args):
        for index, name in enumerate(state.func_ir.arg_names):
            inferer.seed_argument(name, index, state.args[index])
        inferer.build_constraint()
        inferer.propagate()
        state.typemap, state.return_type, state.calltypes = inferer.unify()
    refuse_differences(state)


def _prepare_lowering(state: Any) -> None:
    body = typed.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
    body._definitions = ir_utils.build_definitions(body.blocks)
    typed.InlineOverloads().run_pass(state)
    if only_borrows(state):
        state.targetctx = state.targetctx.subtarget(enable_nrt=False)
        return
    if _computes_arrays(state):
        typed.NopythonRewrites().run_pass(state)
    internals.postproc.PostProcessor(body).run(emit_dels=True)


def _computes_arrays(state: Any) -> bool:
    return any(
        isinstance(step, ir.Expr)
        and step.op in ("unary", "binop", "call")
        and isinstance(signature.return_type, types.Array)
        for step, signature in state.calltypes.items()
    )
