"""The workloads of the folder `variations` in CUDA and as library calls."""

import functools

import torch
import torch.nn.functional as F

from harness import Ways, arange, hashes, kernel, loop, noise, steps, zeros
from inference import random_bytes
from irregular import below, power_law, sparse, starts_of


def random_scales(seed: int, count: int) -> torch.Tensor:
    return ((64 + hashes(seed, count) % 64) / 4096).half()


def structs(*fields: torch.Tensor) -> torch.Tensor:
    """Joins fields that each have a row, or an element, for each struct."""
    return torch.cat([it.view(len(it), -1).view(torch.uint8) for it in fields], 1)


@loop
def csr_columns(n: int, width: int = 6) -> Ways:
    starts = power_law(1, n, 3000)
    count = int(starts[-1])
    columns, values, x, y = below(2, count, n), noise(3, count), noise(4, n, width), zeros(n, width)
    multiply = kernel(
        """int n, int width, const int* starts, const int* columns, const float* values,
        const float* x, float* y""",
        """int row = X / width, c = X % width; if (row >= n) return;
        float sum = 0;
        for (int k = starts[row]; k < starts[row+1]; k++) sum += values[k] * x[columns[k]*width+c];
        y[X] = sum;""",
    )
    return Ways(
        plain=steps(y, multiply((n * width,), n, width, starts, columns, values, x, y)),
        library=functools.partial(torch.mm, sparse(starts, columns, values), x),
    )


@loop
def pagerank(n: int, damping: float = 0.85) -> Ways:
    starts = power_law(5, n, 50_000)
    sources, shares = below(2, int(starts[-1]), n), noise(3, n, low=0.0).double() / n
    ranks, base = zeros(n, dtype=torch.float64), (1 - damping) / n
    pull = kernel(
        """int n, double base, double damping, const int* starts, const int* sources,
        const double* shares, double* ranks""",
        """int i = X; if (i >= n) return;
        double sum = 0;
        for (int k = starts[i]; k < starts[i+1]; k++) sum += shares[sources[k]];
        ranks[i] = base + damping * sum;""",
    )
    links = sparse(starts, sources, zeros(len(sources), dtype=torch.float64) + damping)
    return Ways(
        plain=steps(ranks, pull((n,), n, base, damping, starts, sources, shares, ranks)),
        library=lambda: torch.mv(links, shares).add_(base),
    )


@loop
def ell_product(n: int, width: int = 21) -> Ways:
    k, lengths = arange(width)[:, None], 12 + hashes(1, n) % 10
    columns = (arange(n) + 40 * k + hashes(2, width * n).view(width, n) % 40) % n
    columns = torch.where(k < lengths, columns, -1).int()
    values, x, y, is_used = noise(3, width, n), noise(4, n), zeros(n), columns.t() >= 0
    multiply = kernel(
        "int n, int width, const int* columns, const float* values, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float sum = 0;
        for (int k = 0; k < width; k++) {
            int column = columns[k*n+i];
            if (column != -1) sum += values[k*n+i] * x[column];
        }
        y[i] = sum;""",
    )
    # PyTorch has no such format, so it gets compressed rows.
    matrix = sparse(starts_of(lengths), columns.t()[is_used], values.t()[is_used])
    return Ways(
        plain=steps(y, multiply((n,), n, width, columns, values, x, y)),
        library=functools.partial(torch.mv, matrix, x),
    )


@loop
def relax(n: int) -> Ways:
    starts, frontier, old = power_law(1, n, 2000), arange(0, n, 3).int(), below(4, n, 1000)
    count = int(starts[-1])
    edges = structs(below(2, count, n), 1 + below(3, count, 100))
    new, changed = zeros(n, dtype=torch.int32), zeros(n, dtype=torch.int32)
    push = kernel(
        """int n, const int* starts, const Edge* edges, const int* frontier, const u32* old,
        u32* best, u32* changed""",
        """if (X >= n) return;
        int from = frontier[X];
        for (int k = starts[from]; k < starts[from+1]; k++) {
            Edge edge = edges[k];
            u32 distance = old[from] + edge.length;
            if (distance < atomicMin(&best[edge.to], distance)) changed[edge.to] = 1;
        }""",
        "struct Edge { u32 to, length; };",
    )
    launch = push(frontier.shape, len(frontier), starts, edges, frontier, old, new, changed)
    return Ways(plain=steps(new, lambda: new.copy_(old), changed.zero_, launch))


@loop
def springs(n: int) -> Ways:
    masses, lengths, out = noise(1, n, 6, low=0.0), 6 + hashes(2, n) % 20, zeros(n, 3)
    owners = arange(n).repeat_interleave(lengths)
    others = ((owners + 1 + hashes(3, len(owners)) % 500) % n).int()
    links = structs(others, noise(4, len(owners), low=0.0))
    forces = kernel(
        "int n, const Mass* masses, const int* starts, const Spring* springs, Vec3* out",
        """int i = X; if (i >= n) return;
        Mass a = masses[i];
        Vec3 sum = {};
        for (int k = starts[i]; k < starts[i+1]; k++) {
            Mass b = masses[springs[k].other];
            float x = b.p.x - a.p.x, y = b.p.y - a.p.y, z = b.p.z - a.p.z;
            float length = sqrtf(x * x + y * y + z * z), inverse = 1 / length;
            x *= inverse; y *= inverse; z *= inverse;
            float speed = x * (b.v.x - a.v.x) + y * (b.v.y - a.v.y) + z * (b.v.z - a.v.z);
            float pull = 40 * (length - springs[k].rest) + 0.5f * speed;
            sum.x += x * pull; sum.y += y * pull; sum.z += z * pull;
        }
        out[i] = sum;""",
        "struct Mass { Vec3 p, v; }; struct Spring { u32 other; float rest; };",
    )
    return Ways(plain=steps(out, forces((n,), n, masses, starts_of(lengths), links, out)))


@loop
def segment_max(n: int) -> Ways:
    starts = starts_of(1 + hashes(1, n) % 200)
    values, out = noise(2, int(starts[-1])), zeros(n)
    pool = kernel(
        "int n, const int* starts, const float* values, float* out",
        """int i = X; if (i >= n) return;
        float top = -INF;
        for (int k = starts[i]; k < starts[i+1]; k++) top = fmaxf(top, values[k]);
        out[i] = top;""",
    )
    return Ways(
        plain=steps(out, pool((n,), n, starts, values, out)),
        library=lambda: torch.segment_reduce(values, "max", offsets=starts, unsafe=True),
    )


@loop
def max_bag(n: int, dim: int = 75) -> Ways:
    starts = starts_of(1 + hashes(1, n) % 40)
    ids, table, out = below(2, int(starts[-1]), 8 * n), noise(3, 8 * n, dim).half(), zeros(n, dim)
    pool = kernel(
        "int n, int dim, const int* starts, const int* ids, const u16* table, float* out",
        """int bag = Y, d = X; if (bag >= n || d >= dim) return;
        float top = -INF;
        for (int k = starts[bag]; k < starts[bag+1]; k++) top = fmaxf(top, from_f16(table[ids[k]*dim+d]));
        out[bag*dim+d] = top;""",
    )
    return Ways(
        plain=steps(out, pool((dim, n), n, dim, starts, ids, table, out)),
        library=lambda: F.embedding_bag(ids, table, starts, mode="max", include_last_offset=True),
    )


@loop
def cluster_sums(n: int, dim: int = 12, clusters: int = 24) -> Ways:
    points = (hashes(1, n * dim) % 16 / 16).view(n, dim)
    centres = (hashes(2, clusters * dim) % 16 / 16).view(clusters, dim)
    sums, counted = zeros(clusters, dim + 1), F.pad(points, (0, 1), value=1.0)
    assign = kernel(
        "int n, int dim, int clusters, const float* points, const float* centres, float* sums",
        """__shared__ float own[1024];
        int i = X, count = clusters * (dim + 1), best = 0;
        for (int k = threadIdx.x; k < count; k += 256) own[k] = 0;
        __syncthreads();
        if (i < n) {
            float least = INF;
            for (int c = 0; c < clusters; c++) {
                float distance = 0;
                for (int d = 0; d < dim; d++) {
                    float apart = points[i*dim+d] - centres[c*dim+d];
                    distance += apart * apart;
                }
                if (distance < least) { least = distance; best = c; }
            }
            for (int d = 0; d < dim; d++) atomicAdd(&own[best*(dim+1)+d], points[i*dim+d]);
            atomicAdd(&own[best*(dim+1)+dim], 1.0f);
        }
        __syncthreads();
        for (int k = threadIdx.x; k < count; k += 256) atomicAdd(&sums[k], own[k]);""",
    )

    def library():
        nearest = torch.addmm((centres * centres).sum(1), points, centres.t(), alpha=-2).argmin(1)
        return zeros(clusters, dim + 1).index_add_(0, nearest, counted)

    return Ways(
        plain=steps(sums, sums.zero_, assign((n,), n, dim, clusters, points, centres, sums)),
        library=library,
    )


@loop
def weighted_bins(n: int, count: int = 1000) -> Ways:
    values, weights = noise(1, n, low=0.0).square().square(), (1 + hashes(2, n) % 4) / 4
    bins = zeros(count)
    histogram = kernel(
        "int n, int count, const float* values, const float* weights, float* bins",
        """__shared__ float own[1024];
        for (int k = threadIdx.x; k < count; k += 256) own[k] = 0;
        __syncthreads();
        for (int i = X; i < n; i += gridDim.x * 256)
            atomicAdd(&own[min(int(values[i] * count), count - 1)], weights[i]);
        __syncthreads();
        for (int k = threadIdx.x; k < count; k += 256) atomicAdd(&bins[k], own[k]);""",
    )
    return Ways(
        plain=steps(bins, bins.zero_, histogram((1024 * 256,), n, count, values, weights, bins)),
        library=lambda: torch.bincount((values * count).int().clamp_(max=count - 1), weights, count),
    )


@loop
def q5_matvec(n: int, blocks: int = 112) -> Ways:
    count, x, y = n * blocks, noise(5, 32 * blocks), zeros(n)
    scales, offsets = random_scales(1, count), random_scales(2, count) * 16
    weights = structs(scales, offsets, hashes(3, count).int(), random_bytes(4, count, 16))
    project = kernel(
        "int n, int blocks, const Block* weights, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float sum = 0;
        for (int b = 0; b < blocks; b++) {
            Block block = weights[i*blocks+b];
            for (int j = 0; j < 32; j++) {
                u32 quant = (block.low[j/2] >> (j % 2 * 4) & 15) | (block.high >> j & 1) << 4;
                sum += (quant * from_f16(block.scale) - from_f16(block.offset)) * x[32*b+j];
            }
        }
        y[i] = sum;""",
        "struct Block { u16 scale, offset; u32 high; u8 low[16]; };",
    )
    return Ways(plain=steps(y, project((n,), n, blocks, weights, x, y)))


@loop
def q8_matvec(n: int, blocks: int = 96) -> Ways:
    def random(seed: int, count: int) -> torch.Tensor:
        return structs(random_scales(seed, count), random_bytes(seed + 1, count, 32))

    weights, x, y = random(1, n * blocks), random(3, blocks), zeros(n)
    project = kernel(
        "int n, int blocks, const Block* weights, const Block* x, float* y",
        """int i = X; if (i >= n) return;
        float total = 0;
        for (int b = 0; b < blocks; b++) {
            const Block& w = weights[i*blocks+b];
            int sum = 0;
            for (int j = 0; j < 32; j++) sum += w.quants[j] * x[b].quants[j];
            total += sum * (from_f16(w.scale) * from_f16(x[b].scale));
        }
        y[i] = total;""",
        "struct Block { u16 scale; signed char quants[32]; };",
    )
    return Ways(plain=steps(y, project((n,), n, blocks, weights, x, y)))


@loop
def int8_batch(n: int, depth: int = 2560, vectors: int = 5) -> Ways:
    weights, x = random_bytes(1, n, depth).view(torch.int8), random_bytes(2, vectors, depth).view(torch.int8)
    y = zeros(n, vectors, dtype=torch.int32)
    project = kernel(
        "int n, int depth, int vectors, const signed char* weights, const signed char* x, int* y",
        """int row = X / vectors, v = X % vectors; if (row >= n) return;
        int sum = 0;
        for (int k = 0; k < depth; k++) sum += weights[row*depth+k] * x[v*depth+k];
        y[X] = sum;""",
    )
    # cuBLAS takes eight vectors at a time.
    padded = F.pad(x, (0, 0, 0, 8 - vectors)).t()
    return Ways(
        plain=steps(y, project((n * vectors,), n, depth, vectors, weights, x, y)),
        library=lambda: torch._int_mm(weights, padded)[:, :vectors],
    )


@loop
def row_argmax(n: int, rows: int = 8) -> Ways:
    scores, chosen = noise(1, rows, n), zeros(rows, dtype=torch.int32)
    choose = kernel(
        "int rows, int n, const float* scores, int* chosen",
        """int row = X, place = 0; if (row >= rows) return;
        float top = -INF;
        for (int i = 0; i < n; i++) if (scores[row*n+i] > top) { top = scores[row*n+i]; place = i; }
        chosen[row] = place;""",
    )
    return Ways(
        plain=steps(chosen, choose((rows,), rows, n, scores, chosen)),
        library=functools.partial(scores.argmax, 1),
    )


@loop
def edit_distance(n: int, height: int = 48, width: int = 56) -> Ways:
    a, b = (hashes(1, height * n) % 6).byte(), (hashes(2, width * n) % 6).byte()
    sweep = kernel(
        """int diagonal, int first, int last, int n, const u8* a, const u8* b, const u16* older,
        const u16* old, u16* next""",
        """int i = first + Y, pair = X; if (i > last || pair >= n) return;
        int j = diagonal - i, at = i * n + pair;
        next[at] = i == 0 || j == 0 ? diagonal
            : min(older[at-n] + (a[at-n] != b[(j-1)*n+pair]), min(int(old[at-n]), int(old[at])) + 1);""",
    )
    new, old, older = (zeros(height + 1, n, dtype=torch.int16) for _ in range(3))
    launches = []
    for diagonal in range(height + width + 1):
        new, old, older = older, new, old
        first, last = max(diagonal - width, 0), min(diagonal, height)
        launches.append(sweep((n, last + 1 - first), diagonal, first, last, n, a, b, older, old, new))
    return Ways(plain=steps(new, *launches))


@loop
def search_join(n: int) -> Ways:
    keys = starts_of(1 + hashes(1, n // 2) % 5).long()
    wanted, prices, out = hashes(2, n) % keys[-1], noise(3, len(keys)), zeros(n)
    join = kernel(
        """int n, int count, const long long* keys, const float* prices, const long long* wanted,
        float* out""",
        """int i = X; if (i >= n) return;
        long long key = wanted[i];
        int low = 0, high = count;
        while (low < high) {
            int middle = (low + high) / 2;
            if (keys[middle] < key) low = middle + 1; else high = middle;
        }
        out[i] = low < count && keys[low] == key ? prices[low] : 0;""",
    )

    def library():
        places = torch.searchsorted(keys, wanted)
        return torch.where(keys[places] == wanted, prices[places], 0)

    return Ways(plain=steps(out, join((n,), n, len(keys), keys, prices, wanted, out)), library=library)
