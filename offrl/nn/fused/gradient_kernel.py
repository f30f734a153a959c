"""Every weight's gradient in one launch, written straight into the rows."""

import triton
import triton.language as tl

from offrl.nn.fused import plan

NARROW = tl.constexpr(plan.NARROW)
STEP = tl.constexpr(32)  # rows at a time


@triton.jit
def _tile(
    program: tl.tensor, x: tl.tensor, pull: tl.tensor, hidden: tl.tensor, deltas: tl.tensor, gradient: tl.tensor,
    ROWS: tl.constexpr, PADDED_ROWS: tl.constexpr, COPIES: tl.constexpr, PLAN: tl.constexpr, INDEX: tl.constexpr,
) -> None:  # fmt: skip
    BLOCK: tl.constexpr = PLAN.blocks[INDEX]
    half: tl.constexpr = hidden.dtype.element_ty
    lefts = program // BLOCK.across * BLOCK.left_tile + tl.arange(0, BLOCK.left_tile)[:, None]
    rights = program % BLOCK.across * BLOCK.right_tile + tl.arange(0, BLOCK.right_tile)[None, :]
    sums = tl.full((BLOCK.left_tile, BLOCK.right_tile), 0.0, tl.float32)
    for start in range(0, PADDED_ROWS, STEP):  # a padding row has no gradient, so it adds nothing
        rows = start + tl.arange(0, STEP)
        if BLOCK.left_column == NARROW:
            real = (rows[None, :] < ROWS) & (lefts < BLOCK.left_width)
            left = tl.load(x + rows[None, :] * BLOCK.left_width + lefts, real, 0.0)
            left = tl.where(lefts == BLOCK.left_width, 1.0, left).to(half)
        else:
            left = tl.load(hidden + rows[None, :] * PLAN.layout.columns + BLOCK.left_column + lefts)
        if BLOCK.right_column == NARROW:
            known = (rows[:, None] < ROWS) & (rights < BLOCK.right_width)
            right = tl.load(pull + rows[:, None] * (COPIES * BLOCK.right_width) + rights, known, 0.0).to(half)
        else:
            right = tl.load(deltas + rows[:, None] * PLAN.layout.columns + BLOCK.right_column + rights)
        sums = tl.dot(left, right, sums)
    inside = (lefts < BLOCK.height) & (rights < BLOCK.right_width)  # padding columns may be unwritten; they stop here
    tl.store(gradient + BLOCK.at + lefts * BLOCK.right_width + rights, sums, inside)


@triton.jit(do_not_specialize=["in_stride"])
def gradient_kernel(
    x: tl.tensor, pull: tl.tensor, hidden: tl.tensor, deltas: tl.tensor, gradient: tl.tensor, in_stride: tl.int64,
    ROWS: tl.constexpr, PADDED_ROWS: tl.constexpr, COPIES: tl.constexpr, PLAN: tl.constexpr,
) -> None:  # fmt: skip
    """From the inputs, the outputs' gradient `pull`, and what the two sweeps kept."""
    network, program = (tl.program_id(0) // PLAN.programs).to(tl.int64), tl.program_id(0) % PLAN.programs
    member, own = network // COPIES, network * PADDED_ROWS * PLAN.layout.columns
    x += member * in_stride
    pull += (member * ROWS * COPIES + network % COPIES) * PLAN.outputs
    gradient += network * PLAN.layout.count
    for index in tl.static_range(len(PLAN.blocks)):
        if (program >= PLAN.blocks[index].first_program) & (program < PLAN.blocks[index].end_program):
            _tile(program - PLAN.blocks[index].first_program, x, pull, hidden + own, deltas + own, gradient,
                  ROWS, PADDED_ROWS, COPIES, PLAN, index)  # fmt: skip
