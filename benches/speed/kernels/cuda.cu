// Times the kernels of plain.cl in CUDA, and cuBLAS. Each line of the input asks for one:
//   name, elements of the output, three sizes, the range and the group in two dimensions, a file
// It answers with the median milliseconds, and leaves the output of one run from zeros in the file.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cublas_v2.h>
#include <map>
#include <string>
#include <vector>

typedef unsigned int uint;
#define __kernel __global__
#define __global
#define restrict __restrict__
#define LOCAL __shared__
#define atomic_add atomicAdd
#define barrier(fence) __syncthreads()
#define IN_DIMENSION(value, d) (d == 0 ? value.x : value.y)
#define get_local_id(d) IN_DIMENSION(threadIdx, d)
#define get_group_id(d) IN_DIMENSION(blockIdx, d)
#define get_global_id(d) (get_group_id(d) * IN_DIMENSION(blockDim, d) + get_local_id(d))
#define get_global_size(d) (IN_DIMENSION(gridDim, d) * IN_DIMENSION(blockDim, d))
#include "plain.cl"

const size_t LEN = 1 << 28;

__global__ void numbers(float* into, uint seed) {
    uint at = get_global_id(0), mixed = (at + seed) * 0x9E3779B1u;
    into[at] = ((mixed ^ mixed >> 15) * 0x85EBCA77u >> 8) / 16777216.0f;
}

int main() {
    std::map<std::string, void (*)(ARGUMENTS)> kernels = {
        {"saxpy", saxpy}, {"sum", sum}, {"histogram", histogram}, {"matmul", matmul}, {"blur", blur},
        {"nbody", nbody}, {"primes", primes}, {"fir", fir}, {"stencil", stencil}};
    float *a, *b, *out, one = 1, zero = 0;
    for (float** array : {&a, &b, &out}) cudaMalloc(array, LEN * sizeof(float));
    numbers<<<LEN / 256, 256>>>(a, 1);
    numbers<<<LEN / 256, 256>>>(b, 2);
    cublasHandle_t blas;
    cublasCreate(&blas);

    char name[64], file[4096];
    int len, n, m, side, width, height, group_width, group_height;
    while (scanf("%63s %d %d %d %d %d %d %d %d %4095[^\n]", name, &len, &n, &m, &side, &width, &height,
                 &group_width, &group_height, file) == 10) {
        auto run = [&] {
            auto start = std::chrono::steady_clock::now();
            dim3 groups(width / group_width, height / group_height), group(group_width, group_height);
            if (kernels.count(name)) kernels[name]<<<groups, group>>>(a, b, out, n, m, side);
            else cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, out, n);
            cudaDeviceSynchronize();
            return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
        };
        cudaMemset(out, 0, len * sizeof(float));
        run();
        std::vector<float> result(len);
        cudaMemcpy(result.data(), out, len * sizeof(float), cudaMemcpyDeviceToHost);
        FILE* saved = fopen(file, "wb");
        if (!saved || fwrite(result.data(), sizeof(float), len, saved) != len || fclose(saved)) return 1;

        std::vector<double> times(17);
        for (double& time : times) time = run();
        std::sort(times.begin() + 10, times.end());
        if (cudaGetLastError() != cudaSuccess) return 1;
        printf("%f\n", times[13]);
        fflush(stdout);
    }
}
