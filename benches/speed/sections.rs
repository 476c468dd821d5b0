//! The benchmark's sections, and which of them each kind of device runs.

use crate::options::Options;
use crate::table::Table;
use crate::*;

pub struct Section {
    /// What picks it on the command line.
    pub word: &'static str,
    pub title: &'static str,
    /// What a reader of its table must know. It has no measured figure, since those change.
    pub method: &'static str,
    pub fill: fn(&mut Table, &Device, &Options) -> Outcome,
}

pub const ON_OPENCL: &[Section] = &[
    LOOPS,
    APPLICATIONS,
    VARIATIONS,
    PLANS,
    OBSTACLES,
    FURTHER,
    BY_HAND,
    MODEL,
    KERNELS,
    HELPERS,
    IDIOMS,
    RACES,
    ALGORITHMS,
    PRODUCTS,
    JOBS,
    MEMORY,
];
pub const ON_CUDA: &[Section] = &[
    LOOPS,
    APPLICATIONS,
    VARIATIONS,
    PLANS,
    OBSTACLES,
    FURTHER,
    MODEL,
    RACES,
    ALGORITHMS,
    PRODUCTS,
    LAUNCHES_ON_CUDA,
];
pub const ON_VULKAN: &[Section] =
    &[LOOPS, APPLICATIONS, VARIATIONS, PLANS, OBSTACLES, RACES, ALGORITHMS, LAUNCHES_ON_VULKAN];
pub const ON_THREADS: &[Section] = &[
    LOOPS_ON_THREADS,
    APPLICATIONS,
    VARIATIONS,
    PLANS,
    KERNELS_ON_THREADS,
    HELPERS,
    IDIOMS,
    RACES,
    ALGORITHMS_ON_THREADS,
];

pub const LOOPS: Section = Section {
    word: "loops",
    title: "The 24 loops",
    method: "Mostly dense loops from PolyBench, machine learning and elsewhere. The schedules \
        were tuned on them. floyd is 2,000 short launches, so the host's speed decides its \
        time. It alone has `allow_races`: like its baseline, it trusts that no cycle is \
        negative. Two of the library's calls are slow: its transpose is a general strided \
        copy, and its k-means writes out a whole product before it finds the least.",
    fill: loops::on_gpu,
};

pub const APPLICATIONS: Section = Section {
    word: "applications",
    title: "Applications",
    method: "Workloads as an application would write them, with structs, iterators, indices that \
        come from data, and several kernels in a row. The schedules for such loops were tuned on them. On \
        threads the baseline is the same algorithm in rayon, with a parallel loop for each launch. \
        Only that of attn_decode does all the steps of a head at once.",
    fill: applications::run,
};

const VARIATIONS: Section = Section {
    word: "variations",
    title: "Variations",
    method: "The applications' families with other formats, sizes and operators. The schedules \
        were tuned on them too. The plain CUDA of cluster_sums and \
        weighted_bins adds in local memory first.",
    fill: variations::run,
};

pub const PLANS: Section = Section {
    word: "plans",
    title: "Pipelines as plans",
    method: "Each is timed once its plan has decided what to fuse, beside the same plan with \
        `fuse(false)`. The last column has the tasks of each launch. cg, fft, attn_decode and swiglu \
        pass their data in shared buffers, which must still be written, and the others in temporaries. \
        The plain CUDA has a kernel for each task.",
    fill: plans::run,
};

const OBSTACLES: Section = Section {
    word: "obstacles",
    title: "Obstacles",
    method: "Each loop has one thing that could keep it from a schedule, and the baseline is the same \
        work without that. For the bins it counts in `u32`.",
    fill: |table, device, _| obstacles::run(table, device),
};

const FURTHER: Section = Section {
    word: "further",
    title: "Further loops",
    method: "The 24 loops' families with other operators, layouts, types and sizes. The schedules \
        were tuned on most of them. The baseline is the same kernel with one work-item for \
        each thread and its proved checks left out. Each result equals that on threads in \
        every element; the reordered one is within 1e-4 of an exact sum.",
    fill: |table, device, _| further::run(table, device),
};

const BY_HAND: Section = Section {
    word: "hand",
    title: "Schedules by hand",
    method: "Each baseline is OpenCL C that was scheduled by hand for this one size, with the \
        plain loop's order of operations. They show how much the compiler's schedules leave.",
    fill: |table, device, _| by_hand::run(table, device),
};

const MODEL: Section = Section {
    word: "model",
    title: "A language model",
    method: "Greedy decoding at the size of GPT-2's smallest model, in `f32`, from plain loops: \
        101 launches for each token. The weights are seeded, and PyTorch must give the same \
        tokens. As in PyTorch's graph, the position is kept on the device, so no scalar \
        changes between tokens. We wait for each execution of a plan, and PyTorch does not \
        wait for its graph. Both we and eager PyTorch wait mostly for the host, so that \
        ratio depends on the host's speed.",
    fill: decode::run,
};

const KERNELS: Section = Section {
    word: "kernels",
    title: "More kernels",
    method: "The schedules were tuned on these. The plain baselines of the sum stride and then \
        add in a tree, and those of the histogram count in local memory. The tiled matmul \
        has the same barriers on both sides, and the baseline of `fast_math` is built with \
        relaxed floats.",
    fill: kernels::on_opencl::run,
};

const HELPERS: Section = Section {
    word: "helpers",
    title: "Helpers",
    method: "Ours has its inner loop in a `#[device]` function, and the baseline has it in the \
        kernel.",
    fill: |table, device, _| helpers::run(table, device),
};

const IDIOMS: Section = Section {
    word: "idioms",
    title: "Slices, iterators and structs",
    method: "Ours is written as its row says, and the baseline with indices and scalars. The \
        matmul reads both matrices along their rows, which is slower on threads than the \
        usual layout.",
    fill: |table, device, _| idioms::run(table, device),
};

const RACES: Section = Section {
    word: "races",
    title: "Checking for races",
    method: "These loops are right, but their items are not proved apart, so they are checked. \
        The baseline is the same kernel with `allow_races`. The transposition is checked \
        once, and that answers for its later launches. The update's marks are three times \
        the size of its array on a device, and are reached at random.",
    fill: |table, device, _| races::run(table, device),
};

const ALGORITHMS: Section = Section {
    word: "algorithms",
    title: "Algorithms",
    method: "CUB is timed as we are, by the host's clock, with its scratch memory at hand and its \
        result left on the device. Its groups wait for each other, which lets it read the \
        input once where we read it twice. For `argmin` both read it once.",
    fill: algorithms::run,
};

const PRODUCTS: Section = Section {
    word: "products",
    title: "Products beside cuBLAS",
    method: "Each is the plain three loops. cuBLAS also sums in `f32`, without TF32, or in `i32`.",
    fill: products::run,
};

const JOBS: Section = Section {
    word: "jobs",
    title: "Launches, copies and whole jobs",
    method: "Each row names its own baseline. The picture's is timed once.",
    fill: |table, device, _| jobs::run(table, device),
};

const MEMORY: Section = Section {
    word: "memory",
    title: "Memory",
    method: "The host's resident memory and the device's bytes in use, from the first tenth of \
        the work to its end.",
    fill: |table, device, _| soak::run(table, device),
};

const LAUNCHES_ON_CUDA: Section = Section {
    word: "jobs",
    title: "Launches",
    method: "Our kernels start early on cards that allow it, and the baselines' do not. The time \
        of the graph made by hand varies by a third with the buffers that it gets.",
    fill: |table, device, _| jobs::on_cuda::run(table, device),
};

const LAUNCHES_ON_VULKAN: Section = Section {
    word: "jobs",
    title: "Launches",
    method: "The same small kernel on the same card, through Vulkan and through OpenCL.",
    fill: |table, device, _| jobs::on_vulkan::run(table, device),
};

const LOOPS_ON_THREADS: Section = Section {
    word: "loops",
    title: "The 24 loops",
    method: "`Device::threads()` beside the same loops in rayon, in the same order, at smaller \
        sizes than on the GPU. Rearranging the rayon loops by hand takes away much of our \
        lead, as More kernels shows.",
    fill: loops::on_threads,
};

const KERNELS_ON_THREADS: Section = Section {
    word: "kernels",
    title: "More kernels",
    method: "The rayon loops are arranged by hand to vectorise, and all but the sum keep the same \
        bits: the matmul is in the order i, k, j, and the blur, filter and n-body work on a \
        row or a block at a time. The matrixmultiply crate contracts multiplies and adds. \
        The 1000 small launches are beside a loop that stays on its thread, so they show \
        what a launch costs.",
    fill: |table, _, _| kernels::on_threads::run(table),
};

const ALGORITHMS_ON_THREADS: Section = Section {
    word: "algorithms",
    title: "Algorithms",
    method: "rayon's filter and runs collect into a new vector, and ours write to one that \
        exists. Our `sum_by_key` reads its keys twice, first to count the runs.",
    fill: algorithms::run,
};
