"""The machine's limits: FLOP/s of a large product, or bytes/s read and written by a large copy.

python scripts/sides/machine_side.py float32|bfloat16|copy
"""

import sys
import time

import torch
from turns import take_turns

GPU = torch.cuda.is_available()
DEVICE, WIDTH = ("cuda", 8192) if GPU else ("cpu", 1536)

if __name__ == "__main__":
    torch.backends.cuda.matmul.allow_tf32 = True
    copying = sys.argv[1] == "copy"
    source = torch.randn((2**26,) if copying else (WIDTH, WIDTH), device=DEVICE)
    source = source if copying else source.to(getattr(torch, sys.argv[1]))
    result = torch.empty_like(source)

    def advance() -> int:
        if copying:
            result.copy_(source)
        elif GPU:
            torch.mm(source, source, out=result)
        else:
            torch.ops.mkldnn._linear_pointwise(source, source, None, "none", [], "")
        if GPU:
            torch.cuda.synchronize()
        return 2 * source.nbytes if copying else 2 * WIDTH**3

    take_turns(advance, time.perf_counter())
