// A group of 256 threads adds the product of two matrices of 16-bit floats to a block of 128 x 128
// sums. It stages 32 iterations at a time, in tiles whose lines run along whichever of the
// iterations and the items is nearer in memory. The lines are padded, so that eight lie in
// different banks.
uint $tile_line(bool is_by_iteration) { return is_by_iteration ? 40 : 136; }

// A thread's `part`th run of eight values in a stage. Those that do not exist are zeros. `is_plain`
// says that all exist, and that each run is 16 aligned bytes.
$INLINE uint4 $fetch_run(
    const __global ushort* all, uint first, uint item_step, uint iteration_step, uint items, uint iterations,
    bool is_by_iteration, uint part, bool is_plain
    ) {
    uint number = part * 256 + (uint)get_local_id(0), runs = is_by_iteration ? 4 : 16;
    uint line = number / runs, along = number % runs * 8, step = is_plain ? 1 : is_by_iteration ? iteration_step : item_step;
    uint at = first + line * (is_by_iteration ? item_step : iteration_step) + along * step;
    uint end = line >= (is_by_iteration ? items : iterations) ? 0 : is_by_iteration ? iterations : items;
    if (is_plain || (step == 1 && along + 8 <= end && (size_t)(all + at) % 16 == 0)) return *(const __global uint4*)(all + at);
    uint values[8];
    #pragma unroll
    for (uint next = 0; next < 8; next++) values[next] = along + next < end ? all[at + next * step] : 0;
    uint4 run;
    run.x = values[0] | values[1] << 16, run.y = values[2] | values[3] << 16;
    run.z = values[4] | values[5] << 16, run.w = values[6] | values[7] << 16;
    return run;
}

bool $has_plain_runs(const __global ushort* first, uint item_step, uint iteration_step, uint items, bool is_by_iteration) {
    uint step = is_by_iteration ? iteration_step : item_step, line = is_by_iteration ? item_step : iteration_step;
    return step == 1 && line % 8 == 0 && (size_t)first % 16 == 0 && items >= 128;
}

$INLINE void $stage_run(__local ushort* tile, bool is_by_iteration, uint part, uint4 run) {
    uint number = part * 256 + (uint)get_local_id(0), runs = is_by_iteration ? 4 : 16;
    *(__local uint4*)(tile + number / runs * $tile_line(is_by_iteration) + number % runs * 8) = run;
}

// Four squares of 8 x 8, spread over the warp. Each eight threads name the corner of one.
$INLINE uint4 $load_squares(__local ushort* tile, bool is_by_iteration, uint item, uint iteration) {
    uint line = (is_by_iteration ? item : iteration) + (uint)get_local_id(0) % 8;
    uint from = $LOCAL_ADDRESS(tile + line * $tile_line(is_by_iteration) + (is_by_iteration ? iteration : item));
    uint a, b, c, d;
    if (is_by_iteration) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
            : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(from) : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
            : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(from) : "memory");
    }
    uint4 squares;
    squares.x = a, squares.y = b, squares.z = c, squares.w = d;
    return squares;
}

// Sixteen iterations of 16 rows and 8 columns, of which a thread has two columns in each of its rows.
$INLINE void $multiply_squares(float* sums, uint4 rows, uint first, uint second, bool is_brain) {
    float a = sums[0], b = sums[1], c = sums[16], d = sums[17];
    if (is_brain) {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(a), "+f"(b), "+f"(c), "+f"(d) : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(first), "r"(second));
    } else {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(a), "+f"(b), "+f"(c), "+f"(d) : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(first), "r"(second));
    }
    sums[0] = a, sums[1] = b, sums[16] = c, sums[17] = d;
}

// A warp's share of a stage: 4 x 8 rows that lie 32 apart, and 8 x 8 columns that lie 16 apart.
$INLINE void $multiply_stage(float* sums, __local ushort* tiles, bool is_x_by_iteration, bool is_y_by_iteration, bool is_brain) {
    uint warp = (uint)get_local_id(0) / 32, square = (uint)get_local_id(0) / 8 % 4;
    uint row = warp / 2 * 8 + square % 2 * 32, column = warp % 2 * 8 + square / 2 * 16;
    #pragma unroll
    for (uint iteration = 0; iteration < 32; iteration += 16) {
        uint4 upper = $load_squares(tiles + 5120, is_y_by_iteration, row, iteration + square / 2 * 8);
        uint4 lower = $load_squares(tiles + 5120, is_y_by_iteration, row + 64, iteration + square / 2 * 8);
        #pragma unroll
        for (uint pair = 0; pair < 4; pair++) {
            uint4 columns = $load_squares(tiles, is_x_by_iteration, column + 32 * pair, iteration + square % 2 * 8);
            $multiply_squares(sums + 4 * pair, upper, columns.x, columns.y, is_brain);
            $multiply_squares(sums + 4 * pair + 2, upper, columns.z, columns.w, is_brain);
            $multiply_squares(sums + 4 * pair + 32, lower, columns.x, columns.y, is_brain);
            $multiply_squares(sums + 4 * pair + 34, lower, columns.z, columns.w, is_brain);
        }
    }
}

// `x` has the values of the columns and `y` those of the rows. Each comes with the index of the
// block's first, its steps, which wrap, and how many items are left in the range.
$INLINE void $matrix_product(
    float* sums, __local ushort* tiles, const __global ushort* x, const __global ushort* y,
    uint x_first, uint x_item_step, uint x_iteration_step, uint columns, bool is_x_by_iteration,
    uint y_first, uint y_item_step, uint y_iteration_step, uint rows, bool is_y_by_iteration,
    uint iterations, bool is_brain
    ) {
    bool are_plain = $has_plain_runs(x + x_first, x_item_step, x_iteration_step, columns, is_x_by_iteration)
        && $has_plain_runs(y + y_first, y_item_step, y_iteration_step, rows, is_y_by_iteration);
    uint stage = 0;
    // The plain stages have a loop of their own, with no tests in it.
    #pragma unroll
    for (uint kind = 0; kind < 2; kind++) {
        uint end = kind == 1 ? (iterations + 31) / 32 : are_plain ? iterations / 32 : 0;
        #pragma unroll 1
        for (; stage < end; stage++) {
            uint done = 32 * stage;
            uint4 x_runs[2], y_runs[2];
            #pragma unroll
            for (uint part = 0; part < 2; part++) {
                x_runs[part] = $fetch_run(x, x_first + done * x_iteration_step, x_item_step, x_iteration_step, columns, iterations - done, is_x_by_iteration, part, kind == 0);
                y_runs[part] = $fetch_run(y, y_first + done * y_iteration_step, y_item_step, y_iteration_step, rows, iterations - done, is_y_by_iteration, part, kind == 0);
            }
            if (stage > 0) $multiply_stage(sums, tiles + (stage - 1) % 2 * 10240, is_x_by_iteration, is_y_by_iteration, is_brain);
            #pragma unroll
            for (uint part = 0; part < 2; part++) {
                $stage_run(tiles + stage % 2 * 10240, is_x_by_iteration, part, x_runs[part]);
                $stage_run(tiles + stage % 2 * 10240 + 5120, is_y_by_iteration, part, y_runs[part]);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    if (stage > 0) $multiply_stage(sums, tiles + (stage - 1) % 2 * 10240, is_x_by_iteration, is_y_by_iteration, is_brain);
    barrier(CLK_LOCAL_MEM_FENCE);
}
