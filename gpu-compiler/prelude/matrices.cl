// Where a factor's values lie: the index of the block's first, its steps, which wrap, and how many
// items are left in the range. A tile's lines run along whichever of the iterations and the items is
// nearer in memory, but the units take bytes only along the iterations.
bool $has_lines_of_items(bool is_by_iteration) { return is_by_iteration || $BITS == 8; }

// Whether all of a block's runs of 16 bytes exist, and are aligned.
bool $has_plain_runs(const __global $T* first, uint item_step, uint iteration_step, uint items, bool is_by_iteration) {
    uint step = is_by_iteration ? iteration_step : item_step, line = is_by_iteration ? item_step : iteration_step;
    return step == 1 && line * sizeof($T) % 16 == 0 && (size_t)first % 16 == 0 && items >= 128;
}

// The item and the iteration at which the run of this number starts, in a stage whose lines have
// `runs`. Neighbouring numbers are near in memory.
uint $item_of_run(uint number, uint runs, bool is_by_iteration) { return is_by_iteration ? number / runs : $BITS == 8 ? number % 128 : number % 16 * 8; }

uint $iteration_of_run(uint number, uint runs, bool is_by_iteration) {
    return is_by_iteration ? number % runs * (128 / $BITS) : $BITS == 8 ? number / 128 * 16 : number / 16;
}

// That run. The values that do not exist are zeros.
$INLINE uint4 $fetch_run(
    const __global $T* all, uint first, uint item_step, uint iteration_step, uint items, uint iterations,
    bool is_by_iteration, uint number, uint runs, bool is_plain
    ) {
    uint item = $item_of_run(number, runs, is_by_iteration), iteration = $iteration_of_run(number, runs, is_by_iteration);
    bool is_of_item = $has_lines_of_items(is_by_iteration), is_together = is_by_iteration == is_of_item;
    uint at = first + item * item_step + iteration * iteration_step, step = is_of_item ? iteration_step : item_step;
    uint left = item >= items || iteration >= iterations ? 0 : is_of_item ? iterations - iteration : items - item;
    if (is_together && (is_plain || (step == 1 && left >= 128 / $BITS && (size_t)(all + at) % 16 == 0))) return *(const __global uint4*)(all + at);
    uint words[4] = {0, 0, 0, 0};
    #pragma unroll
    for (uint next = 0; next < 128 / $BITS; next++) {
        uint value = is_plain || next < left ? all[at + next * step] : 0;
        words[next * $BITS / 32] |= value << next * $BITS % 32;
    }
    uint4 run;
    run.x = words[0], run.y = words[1], run.z = words[2], run.w = words[3];
    return run;
}

// A group of 256 threads adds the product of two matrices to a block of 128 x 128 sums, with the
// instructions of a warp. It stages 64 bytes of each item at a time. The tiles' lines are padded, so that
// eight lie in different banks. Places in them count bytes.
uint $place_in_tile(bool is_by_iteration, uint item, uint iteration) {
    return $has_lines_of_items(is_by_iteration) ? item * 80 + iteration * sizeof($T) : iteration * 272 + item * 2;
}

$INLINE void $stage_run(__local uchar* tile, bool is_by_iteration, uint number, uint4 run) {
    uint item = $item_of_run(number, 4, is_by_iteration), iteration = $iteration_of_run(number, 4, is_by_iteration);
    *(__local uint4*)(tile + $place_in_tile(is_by_iteration, item, iteration)) = run;
}

// Four squares of 8 lines of 16 bytes, spread over the warp. Each eight threads name the corner of one.
$INLINE uint4 $load_squares(__local uchar* tile, bool is_by_iteration, uint item, uint run) {
    uint line = (uint)get_local_id(0) % 8, iteration = run * (128 / $BITS), a, b, c, d;
    if ($has_lines_of_items(is_by_iteration)) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
            : "r"($LOCAL_ADDRESS(tile + $place_in_tile(is_by_iteration, item + line, iteration))) : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
            : "r"($LOCAL_ADDRESS(tile + $place_in_tile(is_by_iteration, item, iteration + line))) : "memory");
    }
    uint4 squares;
    squares.x = a, squares.y = b, squares.z = c, squares.w = d;
    return squares;
}

// 32 bytes of 16 rows and 8 columns, of which a thread has two columns in each of its rows. Each bit
// of `kind` says that a factor is `bf16`, or signed: first that of the columns.
$INLINE void $multiply_squares(uint* sums, uint4 rows, uint first, uint second, uint kind) {
    uint a = sums[0], b = sums[1], c = sums[16], d = sums[17];
    #define RS_MULTIPLY(bits, its_kind, shape) if ($BITS == bits && kind == its_kind) \
        asm volatile("mma.sync.aligned." shape " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
            : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(first), "r"(second));
    RS_MULTIPLY(16, 0, "m16n8k16.row.col.f32.f16.f16.f32")
    RS_MULTIPLY(16, 3, "m16n8k16.row.col.f32.bf16.bf16.f32")
    RS_MULTIPLY(8, 0, "m16n8k32.row.col.s32.u8.u8.s32")
    RS_MULTIPLY(8, 1, "m16n8k32.row.col.s32.u8.s8.s32")
    RS_MULTIPLY(8, 2, "m16n8k32.row.col.s32.s8.u8.s32")
    RS_MULTIPLY(8, 3, "m16n8k32.row.col.s32.s8.s8.s32")
    #undef RS_MULTIPLY
    sums[0] = a, sums[1] = b, sums[16] = c, sums[17] = d;
}

// A warp's share of a stage: 4 x 8 rows that lie 32 apart, and 8 x 8 columns that lie 16 apart.
$INLINE void $multiply_stage(uint* sums, __local uchar* tiles, bool is_x_by_iteration, bool is_y_by_iteration, uint kind) {
    uint warp = (uint)get_local_id(0) / 32, square = (uint)get_local_id(0) / 8 % 4;
    uint row = warp / 2 * 8 + square % 2 * 32, column = warp % 2 * 8 + square / 2 * 16;
    #pragma unroll
    for (uint run = 0; run < 4; run += 2) {
        uint4 upper = $load_squares(tiles + 10240, is_y_by_iteration, row, run + square / 2);
        uint4 lower = $load_squares(tiles + 10240, is_y_by_iteration, row + 64, run + square / 2);
        #pragma unroll
        for (uint pair = 0; pair < 4; pair++) {
            uint4 columns = $load_squares(tiles, is_x_by_iteration, column + 32 * pair, run + square % 2);
            $multiply_squares(sums + 4 * pair, upper, columns.x, columns.y, kind);
            $multiply_squares(sums + 4 * pair + 2, upper, columns.z, columns.w, kind);
            $multiply_squares(sums + 4 * pair + 32, lower, columns.x, columns.y, kind);
            $multiply_squares(sums + 4 * pair + 34, lower, columns.z, columns.w, kind);
        }
    }
}

// `all_x` has the values of the columns and `all_y` those of the rows. The sums are given as their bits.
$INLINE void $matrix_product(
    uint* sums, __local uchar* tiles, const __global void* all_x, const __global void* all_y,
    uint x_first, uint x_item_step, uint x_iteration_step, uint columns, bool is_x_by_iteration,
    uint y_first, uint y_item_step, uint y_iteration_step, uint rows, bool is_y_by_iteration,
    uint iterations, uint kind
    ) {
    const __global $T *x = (const __global $T*)all_x, *y = (const __global $T*)all_y;
    bool are_plain = $has_plain_runs(x + x_first, x_item_step, x_iteration_step, columns, is_x_by_iteration)
        && $has_plain_runs(y + y_first, y_item_step, y_iteration_step, rows, is_y_by_iteration);
    uint stage = 0, length = 512 / $BITS;
    // The plain stages have a loop of their own, with no tests in it.
    #pragma unroll
    for (uint turn = 0; turn < 2; turn++) {
        uint end = turn == 1 ? (iterations + length - 1) / length : are_plain ? iterations / length : 0;
        #pragma unroll 1
        for (; stage < end; stage++) {
            uint done = length * stage;
            uint4 x_runs[2], y_runs[2];
            #pragma unroll
            for (uint part = 0; part < 2; part++) {
                uint number = part * 256 + (uint)get_local_id(0);
                x_runs[part] = $fetch_run(x, x_first + done * x_iteration_step, x_item_step, x_iteration_step, columns, iterations - done, is_x_by_iteration, number, 4, turn == 0);
                y_runs[part] = $fetch_run(y, y_first + done * y_iteration_step, y_item_step, y_iteration_step, rows, iterations - done, is_y_by_iteration, number, 4, turn == 0);
            }
            if (stage > 0) $multiply_stage(sums, tiles + (stage - 1) % 2 * 20480, is_x_by_iteration, is_y_by_iteration, kind);
            #pragma unroll
            for (uint part = 0; part < 2; part++) {
                uint number = part * 256 + (uint)get_local_id(0);
                $stage_run(tiles + stage % 2 * 20480, is_x_by_iteration, number, x_runs[part]);
                $stage_run(tiles + stage % 2 * 20480 + 10240, is_y_by_iteration, number, y_runs[part]);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    if (stage > 0) $multiply_stage(sums, tiles + (stage - 1) % 2 * 20480, is_x_by_iteration, is_y_by_iteration, kind);
    barrier(CLK_LOCAL_MEM_FENCE);
}
