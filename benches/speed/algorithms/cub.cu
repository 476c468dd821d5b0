// Times CUB on the data of `mod.rs`, and prints each name with its median in milliseconds.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cub/cub.cuh>
#include <vector>

const int LEN = 1 << 26;
// As in `timing.rs`.
const double LONG_SAMPLING = 500;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

template <class T> T* allocate(size_t len) {
    T* start;
    check(cudaMalloc(&start, len * sizeof(T)));
    return start;
}

__global__ void generate(unsigned* bits, float* x, bool* keep, unsigned* runs) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x, word = at * 0x9e3779b1u;
    word = (word ^ word >> 15) * 0x85ebca6bu;
    word = (word ^ word >> 13) * 0xc2b2ae35u;
    word ^= word >> 16;
    bits[at] = word, x[at] = (word >> 8) / 16777216.0f, keep[at] = word & 1, runs[at] = at / 100;
}

// As ours is timed: by the host's clock, with the scratch memory at hand and the input restored.
template <class Restore, class Work> void time(const char* name, Restore restore, Work work) {
    size_t bytes = 0;
    check(work(nullptr, bytes));
    char* scratch = allocate<char>(bytes);
    std::vector<double> times;
    for (double total = 0; total < LONG_SAMPLING; total += times.back()) {
        restore();
        check(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        check(work(scratch, bytes));
        check(cudaDeviceSynchronize());
        std::chrono::duration<double, std::milli> spent = std::chrono::steady_clock::now() - start;
        times.push_back(spent.count());
    }
    std::sort(times.begin(), times.end());
    printf("%s %f\n", name, times[times.size() / 2]);
    check(cudaFree(scratch));
}

int main() {
    auto words = [] { return allocate<unsigned>(LEN); };
    unsigned *bits = words(), *runs = words(), *out = words(), *sums = words();
    float *x = allocate<float>(LEN), *kept = allocate<float>(LEN);
    bool* keep = allocate<bool>(LEN);
    int* count = allocate<int>(1);
    auto* best = allocate<cub::KeyValuePair<int, float>>(1);
    cub::DoubleBuffer<unsigned> keys(words(), words()), values(words(), words());
    generate<<<LEN / 256, 256>>>(bits, x, keep, runs);

    auto nothing = [] {};
    auto unsort = [&] { check(cudaMemcpy(keys.Current(), bits, LEN * 4, cudaMemcpyDeviceToDevice)); };
#define CALL(function, ...) [&](void* scratch, size_t& bytes) { return cub::function(scratch, bytes, __VA_ARGS__); }
    time("inclusive_sum", nothing, CALL(DeviceScan::InclusiveSum, bits, out, LEN));
    time("sort", unsort, CALL(DeviceRadixSort::SortKeys, keys, LEN));
    time("sort_by_key", unsort, CALL(DeviceRadixSort::SortPairs, keys, values, LEN));
    time("compact", nothing, CALL(DeviceSelect::Flagged, x, keep, kept, count, LEN));
    time("sum_by_key", nothing,
         CALL(DeviceReduce::ReduceByKey, runs, out, bits, sums, count, cuda::std::plus<>(), LEN));
    time("argmin", nothing, CALL(DeviceReduce::ArgMin, x, best, LEN));
}
