// The part of OpenCL C that the printer and the prelude use, in CUDA's terms.
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef ushort half;
static_assert(sizeof(long) == 8, "a long must have 64 bits");

#define char signed char
#define UINT_MAX 0xffffffffu
#define ULONG_MAX 0xffffffffffffffffUL
#define __kernel extern "C" __global__
#define __global
#define __local
#define __constant
#define __private
#define restrict __restrict__
#define barrier(fences) __syncthreads()
#define mem_fence(fences) __threadfence_block()

// A local argument is the offset of its part of this.
extern __shared__ __align__(16) uchar local_arguments[];
// It is not `const`, so that the compiler cannot know it.
__constant__ uint work_dim = 3;

inline uint get_work_dim() { return work_dim; }
inline ulong along(uint3 all, int dimension) { return dimension == 0 ? all.x : dimension == 1 ? all.y : all.z; }
inline ulong get_local_id(int dimension) { return along(threadIdx, dimension); }
inline ulong get_group_id(int dimension) { return along(blockIdx, dimension); }
inline ulong get_local_size(int dimension) { return along(blockDim, dimension); }
inline ulong get_num_groups(int dimension) { return along(gridDim, dimension); }
inline ulong get_global_size(int d) { return get_num_groups(d) * get_local_size(d); }
inline ulong get_global_id(int d) { return get_group_id(d) * get_local_size(d) + get_local_id(d); }

// From Hopper on, a kernel may be started before the results of the one ahead can be seen. This
// waits for them, and is always true. A compiler cannot know that, so it moves no load of a
// `restrict` array ahead of the wait.
inline bool has_awaited_earlier_kernels() {
    ulong clock = 0;
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; mov.u64 %0, %%clock64;" : "=l"(clock) : : "memory");
#endif
    return clock != ULONG_MAX;
}

#define as_char(a) ((char)(a))
#define as_uchar(a) ((uchar)(a))
#define as_short(a) ((short)(a))
#define as_ushort(a) ((ushort)(a))
#define as_int(a) ((int)as_uint(a))
#define as_long(a) ((long)as_ulong(a))
template <class T> uint as_uint(T a) { return a; }
template <class T> ulong as_ulong(T a) { return a; }
inline uint as_uint(float a) { return __float_as_uint(a); }
inline ulong as_ulong(double a) { return __double_as_longlong(a); }
inline float as_float(uint a) { return __uint_as_float(a); }
inline double as_double(ulong a) { return __longlong_as_double(a); }

template <class T> T popcount(T a) { return sizeof(T) == 8 ? __popcll(a) : __popc(a); }
template <class T> T clz(T a) { return sizeof(T) == 8 ? __clzll(a) : __clz(a); }
template <class T> T mul_hi(T a, T b) { return (ulong)a * b >> 8 * sizeof(T); }
inline ulong mul_hi(ulong a, ulong b) { return __umul64hi(a, b); }

inline float native_divide(float a, float b) { return __fdividef(a, b); }
inline float native_rsqrt(float a) { return rsqrtf(a); }
inline float native_sqrt(float a) {
    asm("sqrt.approx.f32 %0, %0;" : "+f"(a));
    return a;
}
inline float vload_half(int at, const half* from) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(from[at]));
    return value;
}
inline void vstore_half_rte(float value, int at, half* into) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(into[at]) : "f"(value));
}

#define ATOMIC(name, function, Word) \
    template <class T, class V> T name(volatile T* at, V value) { return function((Word*)at, (Word)value); }
ATOMIC(atomic_add, atomicAdd, T)
ATOMIC(atomic_sub, atomicSub, T)
ATOMIC(atomic_min, atomicMin, T)
ATOMIC(atomic_max, atomicMax, T)
ATOMIC(atomic_and, atomicAnd, T)
ATOMIC(atomic_or, atomicOr, T)
ATOMIC(atomic_xor, atomicXor, T)
ATOMIC(atomic_xchg, atomicExch, T)
ATOMIC(atom_add, atomicAdd, unsigned long long)
ATOMIC(atom_xchg, atomicExch, unsigned long long)
template <class T, class V> T atom_sub(volatile T* at, V value) { return atom_add(at, 0 - (ulong)value); }
template <class T, class V> T atomic_cmpxchg(volatile T* at, V expected, V value) {
    return atomicCAS((T*)at, (T)expected, (T)value);
}
template <class T, class V> T atom_cmpxchg(volatile T* at, V expected, V value) {
    return atomicCAS((unsigned long long*)at, expected, value);
}
