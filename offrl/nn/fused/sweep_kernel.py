"""A block of rows through a whole perceptron, forwards or backwards, in one program.

The first hidden layer is made chunk by chunk as the second consumes it, and the last is folded into the output as
it is made. So with two hidden layers, nothing touches memory unless a gradient needs it. Deeper layers pass
through the buffer, which the same program has just written.
"""

import triton
import triton.language as tl

from offrl.nn.fused import plan

CHUNK = tl.constexpr(plan.CHUNK)


@triton.jit
def _edge_weights(
    row: tl.tensor, narrow: tl.tensor, units: tl.tensor, EDGE: tl.constexpr, LAYER: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """`narrow` and `units` are a column and a row of indices, either way round."""
    at = row + EDGE.at + narrow * EDGE.narrow_stride + units * EDGE.hidden_stride
    return tl.load(at, (narrow < EDGE.width + EDGE.biased) & (units < LAYER.width), 0.0)


@triton.jit
def _finish(
    sums: tl.tensor, units: tl.tensor, written: tl.tensor, slopes: tl.tensor, cells: tl.tensor, store: tl.tensor,
    LAYER: tl.constexpr, PLAN: tl.constexpr, STORE: tl.constexpr, SLOPES: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """A layer's activations, or backwards its gradient, in half precision."""
    half: tl.constexpr = written.dtype.element_ty
    at = cells + LAYER.column + units[None, :]
    if PLAN.backward:
        if PLAN.silu:
            filled = units[None, :] < (LAYER.width + CHUNK - 1) // CHUNK * CHUNK  # beyond it, memory may hold NaNs
            values = sums * tl.load(slopes + at, filled, 0.0).to(tl.float32)
        else:
            values = tl.where(tl.load(slopes + at) > 0, sums, 0.0)  # a rectifier's output tells its slope
    else:
        if PLAN.silu:
            gate = tl.sigmoid(sums)
            values = sums * gate
            if SLOPES:
                tl.store(slopes + at, (gate + values * (1 - gate)).to(half), store)
        else:
            values = tl.where(sums < 0, 0.0, sums)  # unlike `maximum`, this keeps a NaN
    values = values.to(half)
    if STORE:
        tl.store(written + at, values, store)
    return values


@triton.jit
def _fold(
    values: tl.tensor, units: tl.tensor, out: tl.tensor, row: tl.tensor, EXIT: tl.constexpr, LAYER: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """Adds these units' share of the output, without rounding their weights to half precision."""
    if EXIT.tile == 1:
        out += tl.sum(values.to(tl.float32) * _edge_weights(row, 0, units[None, :], EXIT, LAYER), 1)[:, None]
    else:
        weights = _edge_weights(row, tl.arange(0, EXIT.tile)[None, :], units[:, None], EXIT, LAYER)
        rough = weights.to(values.dtype)
        out = tl.dot(values, (weights - rough.to(tl.float32)).to(values.dtype), tl.dot(values, rough, out))
    return out


@triton.jit
def _stage(
    x: tl.tensor, out: tl.tensor, row: tl.tensor, packed: tl.tensor, written: tl.tensor, slopes: tl.tensor,
    cells: tl.tensor, PLAN: tl.constexpr, INDEX: tl.constexpr, KEEP: tl.constexpr, OUTPUT: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    STAGE: tl.constexpr = PLAN.stages[INDEX]
    SOURCE: tl.constexpr = STAGE.source
    RESULT: tl.constexpr = STAGE.result
    ENTRY: tl.constexpr = PLAN.entry
    EXIT: tl.constexpr = PLAN.exit
    LAST: tl.constexpr = len(PLAN.stages) == INDEX + 1
    for start in range(0, RESULT.width, RESULT.tile):
        units = start + tl.arange(0, RESULT.tile)
        sums = tl.full((PLAN.rows, RESULT.tile), 0.0, tl.float32)
        for chunk in range(0, SOURCE.width, CHUNK):
            sources = chunk + tl.arange(0, CHUNK)
            if INDEX == 0:
                entry = _edge_weights(row, tl.arange(0, ENTRY.tile)[:, None], sources[None, :], ENTRY, SOURCE)
                given = tl.dot(x, entry, input_precision="tf32")
                given = _finish(given, sources, written, slopes, cells, start == 0, SOURCE, PLAN, KEEP, KEEP)
            else:
                given = tl.load(written + cells + SOURCE.column + sources[None, :])
            at = STAGE.packed_at + sources[:, None] * STAGE.source_stride + units[None, :] * STAGE.result_stride
            sums = tl.dot(given, tl.load(packed + at), sums)
        if not PLAN.backward:
            sums += tl.load(row + RESULT.bias_at + units, units < RESULT.width, 0.0)[None, :]
        values = _finish(sums, units, written, slopes, cells, True, RESULT, PLAN, KEEP or not LAST, KEEP)
        if LAST and OUTPUT:
            out = _fold(values, units, out, row, EXIT, RESULT)
    return out


@triton.jit(do_not_specialize=["rows", "programs", "in_stride", "row_stride"])
def sweep_kernel(
    given: tl.tensor, result: tl.tensor, weights: tl.tensor, packed: tl.tensor, written: tl.tensor, slopes: tl.tensor,
    rows: tl.int32, programs: tl.int32, in_stride: tl.int64, row_stride: tl.int64, PACKED_STRIDE: tl.constexpr,
    COPIES: tl.constexpr, PLAN: tl.constexpr, KEEP: tl.constexpr, OUTPUT: tl.constexpr,
) -> None:  # fmt: skip
    """Forwards, inputs [M, rows, in] give [M, rows, COPIES * out]. Backwards, the latter give [M, COPIES, rows, in].

    Each network has `programs` programs. KEEP writes every hidden layer; without OUTPUT, that is all.
    """
    network = (tl.program_id(0) // programs).to(tl.int64)
    member, copy = network // COPIES, network % COPIES
    first = (tl.program_id(0) % programs).to(tl.int64) * PLAN.rows
    local = tl.arange(0, PLAN.rows)[:, None]
    real = first + local < rows
    row = weights + member * row_stride + copy * PLAN.layout.count
    packed += member * PACKED_STRIDE + copy * PLAN.layout.packed_count
    own = tl.program_id(0).to(tl.int64) * (PLAN.rows * PLAN.layout.columns)
    written, slopes, cells = written + own, slopes + own, local * PLAN.layout.columns

    ins, outs = tl.arange(0, PLAN.entry.tile)[None, :], tl.arange(0, PLAN.exit.tile)[None, :]
    if PLAN.backward:
        given += member * in_stride + ((first + local) * COPIES + copy) * PLAN.entry.width + ins
    else:
        given += member * in_stride + (first + local) * PLAN.entry.width + ins
    x = tl.load(given, real & (ins < PLAN.entry.width), 0.0)
    if PLAN.entry.biased:
        x = tl.where(ins == PLAN.entry.width, 1.0, x)
    out = tl.full((PLAN.rows, PLAN.exit.tile), 0.0, tl.float32)
    for index in tl.static_range(len(PLAN.stages)):
        if index > 0:
            tl.debug_barrier()  # other threads wrote what this stage reads
        out = _stage(x, out, row, packed, written, slopes, cells, PLAN, index, KEEP, OUTPUT)
    if OUTPUT:
        if PLAN.backward:
            position = network * rows + first + local
        else:
            position = (member * rows + first + local) * COPIES + copy
            out += tl.load(row + PLAN.layout.count - PLAN.exit.width + outs, outs < PLAN.exit.width, 0.0)
        tl.store(result + position * PLAN.exit.width + outs, out, real & (outs < PLAN.exit.width))
