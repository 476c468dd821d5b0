// The product of `matrices.cl` for NVIDIA's Hopper, where four warps multiply two tiles together while
// their threads go on. A stage has 128 bytes of each item, and local memory holds three. A tile has
// lines of 128 bytes, whose runs are shuffled as the units expect.
uint $place_in_wide_tile(bool is_by_iteration, uint item, uint iteration) {
    bool is_of_item = $has_lines_of_items(is_by_iteration);
    uint line = is_of_item ? item : item / 64 * 64 + iteration;
    uint run = is_of_item ? iteration * sizeof($T) / 16 : item % 64 / 8;
    return line * 128 + (run ^ line % 8) * 16;
}

// Turns four runs of bytes that lie along the items into ones along the iterations.
$INLINE void $stage_transposed(__local uchar* tile, const __global $T* first, uint iteration_step) {
    uint thread = (uint)get_local_id(0), item = thread / 32 % 4 * 32 + thread % 8 * 4, iteration = (thread / 128 * 4 + thread / 8 % 4) * 16;
    uint words[4][4];
    #pragma unroll
    for (uint word = 0; word < 4; word++) {
        uint line[4];
        #pragma unroll
        for (uint next = 0; next < 4; next++) line[next] = *(const __global uint*)(first + item + (iteration + 4 * word + next) * iteration_step);
        #pragma unroll
        for (uint pair = 0; pair < 2; pair++) {
            uint low = __byte_perm(line[0], line[1], pair ? 0x7362 : 0x5140), high = __byte_perm(line[2], line[3], pair ? 0x7362 : 0x5140);
            words[2 * pair][word] = __byte_perm(low, high, 0x5410), words[2 * pair + 1][word] = __byte_perm(low, high, 0x7632);
        }
    }
    #pragma unroll
    for (uint next = 0; next < 4; next++) {
        uint4 run;
        run.x = words[next][0], run.y = words[next][1], run.z = words[next][2], run.w = words[next][3];
        *(__local uint4*)(tile + $place_in_wide_tile(false, item + next, iteration)) = run;
    }
}

// Starts to fill one factor's tile.
$INLINE void $stage_tile(
    __local uchar* tile, const __global $T* all, uint first, uint item_step, uint iteration_step, uint items,
    uint iterations, bool is_by_iteration, bool is_plain
    ) {
    if (is_plain && $BITS == 8 && !is_by_iteration) return $stage_transposed(tile, all + first, iteration_step);
    #pragma unroll
    for (uint turn = 0; turn < 2; turn++) {
        if (is_plain != (turn == 0)) continue;
        #pragma unroll
        for (uint part = 0; part < 4; part++) {
            uint number = part * 256 + (uint)get_local_id(0);
            uint item = $item_of_run(number, 8, is_by_iteration), iteration = $iteration_of_run(number, 8, is_by_iteration);
            __local uchar* into = tile + $place_in_wide_tile(is_by_iteration, item, iteration);
            if (turn == 0) $copy_aligned((__local uint*)into, (const __global uint*)(all + (first + item * item_step + iteration * iteration_step)), 16);
            else *(__local uint4*)into = $fetch_run(all, first, item_step, iteration_step, items, iterations, is_by_iteration, number, 8, false);
        }
    }
}

// Tells the units where 32 bytes of each item lie: their start, the distances between each 64 items and
// each 8 lines, and the shuffling.
ulong $describe_tile(__local uchar* tile, bool is_by_iteration, uint step) {
    uint start = $LOCAL_ADDRESS(tile) + step * ($has_lines_of_items(is_by_iteration) ? 32 : 2048);
    return start / 16 | 8192UL / 16 << 16 | 1024UL / 16 << 32 | 1UL << 62;
}

// Starts to add the product of 32 bytes of 64 rows and 128 columns.
$INLINE void $multiply_tiles(uint* sums, ulong x, ulong y, bool is_x_by_iteration, bool is_y_by_iteration, uint kind) {
    #define RS_FOUR(at) "+r"(sums[at]), "+r"(sums[at + 1]), "+r"(sums[at + 32]), "+r"(sums[at + 33])
    #define RS_SIXTEEN(at) RS_FOUR(at), RS_FOUR(at + 2), RS_FOUR(at + 4), RS_FOUR(at + 6)
    #define RS_MULTIPLY(holds, shape, options) if (holds) asm volatile("wgmma.mma_async.sync.aligned." shape " " \
            "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, " \
            "%24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, " \
            "%46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}," \
            " %64, %65, 1" options ";" : RS_SIXTEEN(0), RS_SIXTEEN(8), RS_SIXTEEN(16), RS_SIXTEEN(24) : "l"(y), "l"(x) : "memory");
    #define RS_MULTIPLY_FLOATS(holds, shape) \
        RS_MULTIPLY(holds && is_y_by_iteration && is_x_by_iteration, shape, ", 1, 1, 0, 0") \
        RS_MULTIPLY(holds && is_y_by_iteration && !is_x_by_iteration, shape, ", 1, 1, 0, 1") \
        RS_MULTIPLY(holds && !is_y_by_iteration && is_x_by_iteration, shape, ", 1, 1, 1, 0") \
        RS_MULTIPLY(holds && !is_y_by_iteration && !is_x_by_iteration, shape, ", 1, 1, 1, 1")
    RS_MULTIPLY_FLOATS($BITS == 16 && kind == 0, "m64n128k16.f32.f16.f16")
    RS_MULTIPLY_FLOATS($BITS == 16 && kind == 3, "m64n128k16.f32.bf16.bf16")
    RS_MULTIPLY($BITS == 8 && kind == 0, "m64n128k32.s32.u8.u8", "")
    RS_MULTIPLY($BITS == 8 && kind == 1, "m64n128k32.s32.u8.s8", "")
    RS_MULTIPLY($BITS == 8 && kind == 2, "m64n128k32.s32.s8.u8", "")
    RS_MULTIPLY($BITS == 8 && kind == 3, "m64n128k32.s32.s8.s8", "")
    #undef RS_MULTIPLY
}

// Keeps a compiler from touching the sums while the units have them.
$INLINE void $pin_sums(uint* sums) {
    #pragma unroll
    for (uint at = 0; at < 64; at++) asm volatile("" : "+r"(sums[at]) : : "memory");
}

$INLINE void $matrix_product(
    uint* sums, __local uchar* tiles, const __global void* all_x, const __global void* all_y,
    uint x_first, uint x_item_step, uint x_iteration_step, uint columns, bool is_x_by_iteration,
    uint y_first, uint y_item_step, uint y_iteration_step, uint rows, bool is_y_by_iteration,
    uint iterations, uint kind
    ) {
    const __global $T *x = (const __global $T*)all_x, *y = (const __global $T*)all_y;
    uint length = 1024 / $BITS, stages = (iterations + length - 1) / length;
    uint x_plain_stages = $has_plain_runs(x + x_first, x_item_step, x_iteration_step, columns, is_x_by_iteration) ? iterations / length : 0;
    uint y_plain_stages = $has_plain_runs(y + y_first, y_item_step, y_iteration_step, rows, is_y_by_iteration) ? iterations / length : 0;
    tiles += (0 - $LOCAL_ADDRESS(tiles)) % 1024;
    // Each turn starts on one stage, and multiplies the one that was started two turns earlier.
    #pragma unroll 1
    for (uint turn = 0, next = 0; turn < stages + 2; turn++, next = next == 2 ? 0 : next + 1) {
        if (turn >= 2) {
            __local uchar* ready = tiles + (next == 2 ? 0 : next + 1) * 32768;
            $await_copies(1);
            asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
            barrier(CLK_LOCAL_MEM_FENCE);
            $pin_sums(sums);
            asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
            #pragma unroll
            for (uint step = 0; step < 4; step++) {
                ulong of_y = $describe_tile(ready + 16384 + (uint)get_local_id(0) / 128 * 8192, is_y_by_iteration, step);
                $multiply_tiles(sums, $describe_tile(ready, is_x_by_iteration, step), of_y, is_x_by_iteration, is_y_by_iteration, kind);
            }
            asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
        }
        if (turn < stages) {
            uint done = turn * length;
            $stage_tile(tiles + next * 32768, x, x_first + done * x_iteration_step, x_item_step, x_iteration_step, columns, iterations - done, is_x_by_iteration, turn < x_plain_stages);
            $stage_tile(tiles + next * 32768 + 16384, y, y_first + done * y_iteration_step, y_item_step, y_iteration_step, rows, iterations - done, is_y_by_iteration, turn < y_plain_stages);
        }
        $end_copies();
        asm volatile("wgmma.wait_group.sync.aligned 0;" : : : "memory");
        $pin_sums(sums);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
