"""What the baselines share: their inputs, CUDA launches, checksums and timing."""

import math
import statistics
import time
from collections.abc import Callable

import cupy as cp
import numpy as np
import torch

# Does a loop's work once, and returns its output.
Run = Callable[[], torch.Tensor]
# The plain loop in CUDA, and the library's call if there is one. They may share their arrays.
Ways = tuple[Run, Run | None]
SetUp = Callable[[int], Ways]
Launch = Callable[[], None]

DEVICE = "cuda"
WARM_UP = 12
SAMPLES = 7
# A warm-up is cut short after this long.
LONGEST_MILLISECONDS = 3000

LOOPS: dict[str, SetUp] = {}

PRELUDE = """
#define X int(blockIdx.x * blockDim.x + threadIdx.x)
#define Y int(blockIdx.y * blockDim.y + threadIdx.y)
#define Z int(blockIdx.z)
#define INF __int_as_float(0x7f800000)
"""
COLUMN_SUM = """int j = X; if (j >= n) return;
float sum = 0;
for (int i = 0; i < n; i++) sum += a[i*n+j];"""


def loop(set_up: Callable[..., Ways]) -> Callable[..., Ways]:
    """Lists a loop under its function's name."""
    LOOPS[set_up.__name__] = set_up
    return set_up


def hashes(seed: int, count: int) -> torch.Tensor:
    mask = 0xFFFFFFFF
    h = (torch.arange(count, device=DEVICE) + seed * 100_000_007) * 2_654_435_761 & mask
    h = (h ^ (h >> 15)) * 1_540_483_477 & mask
    return h ^ (h >> 13)


def noise(seed: int, *shape: int, low: float = -0.5) -> torch.Tensor:
    return (((hashes(seed, math.prod(shape)) >> 9).float() + 0.5) / 8_388_608 + low).view(shape)


def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.zeros(shape, dtype=dtype, device=DEVICE)


def kernel(params: str, body: str) -> Callable[..., Launch]:
    """Gives `bind(size, *args)`, which gives a launch with nothing left to prepare."""
    params = params.replace("*", "* __restrict__")
    raw = cp.RawKernel(f'{PRELUDE}extern "C" __global__ void loop({params}) {{{body}}}', "loop")
    scalars = {"int": np.int32, "float": np.float32, "double": np.float64}
    types = [None if "*" in it else scalars[it.split()[0]] for it in params.split(",")]

    def bind(size: tuple[int, ...], *args: torch.Tensor | float) -> Launch:
        block = (256,) if len(size) == 1 else (32, 8, 1)[: len(size)]
        grid = tuple(-(-s // b) for s, b in zip(size, block))
        pairs = zip(types, args, strict=True)
        values = tuple(ty(it) if ty else np.uint64(it.data_ptr()) for ty, it in pairs)
        # The default argument keeps the tensors alive.
        return lambda alive=args: raw(grid, block, values)

    return bind


def steps(out: torch.Tensor, *launches: Launch) -> Run:
    def run() -> torch.Tensor:
        for launch in launches:
            launch()
        return out

    return run


def checksum(out: torch.Tensor) -> float:
    weights = 1 + torch.arange(out.numel(), device=DEVICE) % 251
    return (out.reshape(-1).double().abs() * weights).sum().item()


def median_milliseconds(run: Run) -> float:
    times = []
    for _ in range(WARM_UP + SAMPLES):
        torch.cuda.synchronize()
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e3)
        if len(times) > SAMPLES and sum(times) > LONGEST_MILLISECONDS:
            break
    return statistics.median(times[-SAMPLES:])
