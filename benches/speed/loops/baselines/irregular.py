"""The workloads of applications/irregular.rs in CUDA, as library calls and through `torch.compile`."""

import functools

import torch
import torch.nn.functional as F

from harness import Launch, Ways, arange, compiled, hashes, kernel, loop, noise, steps, zeros

LENNARD_JONES = """
__device__ void interact(Vec3 a, Vec3 b, float cutoff, Vec3& force) {
    float x = a.x - b.x, y = a.y - b.y, z = a.z - b.z, squared = x * x + y * y + z * z;
    if (squared >= cutoff * cutoff) return;
    float inverse = 1 / squared, sixth = inverse * inverse * inverse;
    float k = 24 * inverse * sixth * (2 * sixth - 1);
    force.x += x * k; force.y += y * k; force.z += z * k;
}"""


def below(seed: int, count: int, end: int) -> torch.Tensor:
    return (hashes(seed, count) % end).int()


def starts_of(lengths: torch.Tensor) -> torch.Tensor:
    return F.pad(lengths.cumsum(0), (1, 0)).int()


def power_law(seed: int, rows: int, longest: int) -> torch.Tensor:
    root = noise(seed, rows, low=0.0).double().sqrt()
    return starts_of((4 / (root * root.sqrt())).long().clamp(max=longest))


def sparse(starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    n = len(starts) - 1
    return torch.sparse_csr_tensor(starts, columns, values, (n, n), check_invariants=False)


def cube(side: int) -> torch.Tensor:
    i = arange(side**3)
    return torch.stack([i % side, i // side % side, i // side // side], 1)


def lattice(side: int) -> torch.Tensor:
    return (cube(side) + 0.25 * noise(1, side**3, 3, low=0.0)) * 1.1


def spmv(
    starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, x: torch.Tensor, y: torch.Tensor
) -> Launch:
    product = kernel(
        "int n, const int* starts, const int* columns, const float* values, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float sum = 0;
        for (int k = starts[i]; k < starts[i+1]; k++) sum += values[k] * x[columns[k]];
        y[i] = sum;""",
    )
    return product((len(y),), len(y), starts, columns, values, x, y)


@loop
def spmv_power(n: int) -> Ways:
    starts = power_law(1, n, 20_000)
    count = int(starts[-1])
    columns, values, x, y = below(2, count, n), noise(3, count), noise(4, n), zeros(n)
    return Ways(
        plain=steps(y, spmv(starts, columns, values, x, y)),
        library=functools.partial(torch.mv, sparse(starts, columns, values), x),
    )


@loop
def embed_bag(n: int, dim: int = 96) -> Ways:
    starts = starts_of(1 + hashes(1, n) % 60)
    ids, weights, out = below(2, int(starts[-1]), 20 * n), noise(3, 20 * n, dim), zeros(n, dim)
    pool = kernel(
        "int n, int dim, const int* starts, const int* ids, const float* weights, float* out",
        """int bag = Y, d = X; if (bag >= n || d >= dim) return;
        float sum = 0;
        for (int k = starts[bag]; k < starts[bag+1]; k++) sum += weights[ids[k]*dim+d];
        out[bag*dim+d] = sum / (starts[bag+1] - starts[bag]);""",
    )
    return Ways(
        plain=steps(out, pool((dim, n), n, dim, starts, ids, weights, out)),
        library=lambda: F.embedding_bag(ids, weights, starts, include_last_offset=True),
    )


@loop
def deposit(n: int) -> Ways:
    count = 2 * n**3
    charges, density = noise(1, count, 4, low=0.0), zeros(n**3)
    charges[:, :3] *= n
    spread = kernel(
        "int count, int n, const Charge* charges, float* density",
        """if (X >= count) return;
        Charge c = charges[X];
        int x = c.at.x, y = c.at.y, z = c.at.z;
        float fx = c.at.x - x, fy = c.at.y - y, fz = c.at.z - z;
        for (int dz = 0; dz < 2; dz++) for (int dy = 0; dy < 2; dy++) for (int dx = 0; dx < 2; dx++)
            atomicAdd(&density[((z+dz) % n * n + (y+dy) % n) * n + (x+dx) % n],
                c.amount * (dx ? fx : 1 - fx) * (dy ? fy : 1 - fy) * (dz ? fz : 1 - fz));""",
        "struct Charge { Vec3 at; float amount; };",
    )

    def scatter(charges, corners):
        at = charges[:, None, :3]
        x, y, z = ((at.int() + corners) % n).unbind(2)
        wx, wy, wz = torch.where(corners == 1, at.frac(), 1 - at.frac()).unbind(2)
        shares = charges[:, 3:] * wx * wy * wz
        return zeros(n**3).index_add_(0, ((z * n + y) * n + x).flatten().long(), shares.flatten())

    return Ways(
        plain=steps(density, density.zero_, spread((count,), count, n, charges, density)),
        library=functools.partial(scatter, charges, cube(2).int()),
        compiled=compiled(scatter, charges, cube(2).int()),
    )


@loop
def lj_list(n: int, most: int = 80) -> Ways:
    count, atoms, moves = n**3, lattice(n), cube(5) - 2
    lengths = (moves * moves).sum(1)
    near = cube(n)[:, None] + moves[(lengths >= 1) & (lengths <= 6)]
    is_inside = ((near >= 0) & (near < n)).all(2)
    lists = ((near[..., 2] * n + near[..., 1]) * n + near[..., 0]) * is_inside
    lists = lists.gather(1, (~is_inside).byte().argsort(dim=1, stable=True)).int()
    counts, out = is_inside.sum(1).int(), zeros(count, 3)
    forces = kernel(
        """int n, int most, float cutoff, const Vec3* atoms, const int* counts, const int* lists,
        Vec3* out""",
        """int i = X; if (i >= n) return;
        Vec3 force = {};
        for (int k = 0; k < counts[i]; k++) interact(atoms[i], atoms[lists[i*most+k]], cutoff, force);
        out[i] = force;""",
        LENNARD_JONES,
    )

    def gathered(atoms, counts, lists):
        x, y, z = (it[:, None] - it[lists] for it in atoms.unbind(1))
        squared = x * x + y * y + z * z
        inverse = 1 / squared
        sixth = inverse * inverse * inverse
        is_near = (arange(most) < counts[:, None]) & (squared < 6.25)
        k = torch.where(is_near, 24 * inverse * sixth * (2 * sixth - 1), 0)
        return torch.stack([(it * k).sum(1) for it in (x, y, z)], 1)

    return Ways(
        plain=steps(out, forces((count,), count, most, 2.5, atoms, counts, lists, out)),
        compiled=compiled(gathered, atoms, counts, lists),
    )


@loop
def hash_probe(n: int) -> Ways:
    size, key = 1 << (n - 1).bit_length(), lambda i: (i + 1) * 2_654_435_761 & 0xFFFFFFFF
    i = arange(n)
    h = (key(i) ^ key(i) >> 16) * 0x45D9F3B5 & 0xFFFFFFFF
    homes, order = ((h ^ h >> 15) & size - 1).sort(stable=True)
    places = i + (homes - i).cummax(0).values
    slots, fits = zeros(size, 2, dtype=torch.int32), places < size
    slots[places[fits]] = torch.stack([key(order), order + 1], 1).int()[fits]
    keys, values = key(hashes(1, n) % (2 * n)).int(), zeros(n, dtype=torch.int32)
    look_up = kernel(
        "int n, int mask, const Slot* slots, const u32* keys, u32* values",
        """int i = X; if (i >= n) return;
        u32 key = keys[i], h = (key ^ key >> 16) * 0x45d9f3b5u;
        for (u32 at = (h ^ h >> 15) & mask;; at = (at + 1) & mask) {
            Slot slot = slots[at];
            if (slot.key == key) { values[i] = slot.value; return; }
            if (slot.key == 0) { values[i] = 0; return; }
        }""",
        "struct Slot { u32 key, value; };",
    )
    return Ways(plain=steps(values, look_up((n,), n, size - 1, slots, keys, values)))


@loop
def bfs_step(n: int) -> Ways:
    starts, frontier, before = power_law(1, n, 5000), arange(0, n, 5).int(), (arange(n) % 5 == 0).int()
    edges = below(2, int(starts[-1]), n)
    levels, count, after = (zeros(it, dtype=torch.int32) for it in (n, 1, n))
    expand = kernel(
        """int n, int level, const int* starts, const int* edges, const int* frontier, int* levels,
        int* count, int* next""",
        """if (X >= n) return;
        int from = frontier[X];
        for (int k = starts[from]; k < starts[from+1]; k++)
            if (atomicCAS(&levels[edges[k]], 0, level) == 0) next[atomicAdd(count, 1)] = edges[k];""",
    )
    launch = expand(frontier.shape, len(frontier), 2, starts, edges, frontier, levels, count, after)
    return Ways(plain=steps(levels, lambda: levels.copy_(before), count.zero_, launch))
