"""What the baselines share: their inputs, CUDA launches, checksums and timing."""

import functools
import math
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import cupy as cp
import numpy as np
import torch

# Does a loop's work once, and returns its output.
Run = Callable[[], torch.Tensor]
Launch = Callable[[], None]


class Ways(NamedTuple):
    """The baselines of one loop. They may share their arrays."""

    # The same loop in CUDA.
    plain: Run
    # The library's call, or eager PyTorch where no one call does the job.
    library: Run | None = None
    compiled: Run | None = None


SetUp = Callable[[int], Ways]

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
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
struct Vec3 { float x, y, z; };
__device__ float from_bf16(u16 bits) { return __uint_as_float(u32(bits) << 16); }
__device__ float from_f16(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}
// All 256 threads of a block call it.
__device__ void reduce_add(float* total, float value) {
    __shared__ float warps[8];
    for (int by = 16; by; by /= 2) value += __shfl_down_sync(~0u, value, by);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x) return;
    for (int i = 1; i < 8; i++) value += warps[i];
    atomicAdd(total, value);
}
"""
COLUMN_SUM = """int j = X; if (j >= n) return;
float sum = 0;
for (int i = 0; i < n; i++) sum += a[i*n+j];"""


def loop(set_up: Callable[..., Ways]) -> Callable[..., Ways]:
    """Lists a loop under its function's name."""
    LOOPS[set_up.__name__] = set_up
    return set_up


def arange(*bounds: int) -> torch.Tensor:
    return torch.arange(*bounds, device=DEVICE)


def hashes(seed: int, count: int) -> torch.Tensor:
    mask = 0xFFFFFFFF
    h = (arange(count) + seed * 100_000_007) * 2_654_435_761 & mask
    h = (h ^ (h >> 15)) * 1_540_483_477 & mask
    return h ^ (h >> 13)


def noise(seed: int, *shape: int, low: float = -0.5) -> torch.Tensor:
    return (((hashes(seed, math.prod(shape)) >> 9).float() + 0.5) / 8_388_608 + low).view(shape)


def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.zeros(shape, dtype=dtype, device=DEVICE)


def kernel(params: str, body: str, helpers: str = "") -> Callable[..., Launch]:
    """Gives `bind(size, *args)`, which gives a launch with nothing left to prepare."""
    params = params.replace("*", "* __restrict__")
    code = f'{PRELUDE}{helpers}\nextern "C" __global__ void loop({params}) {{{body}}}'
    raw = cp.RawKernel(code, "loop")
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


def compiled(function: Callable[..., torch.Tensor], *args: torch.Tensor) -> Run:
    return functools.partial(torch.compile(function, dynamic=False), *args)


def checksum(out: torch.Tensor) -> float:
    out = torch.view_as_real(out) if out.is_complex() else out
    weights = 1 + arange(out.numel()) % 251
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
