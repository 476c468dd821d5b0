// A group of 256 threads adds the product of two matrices of 16-bit floats to a block of 128 x 128
// sums. It stages 32 rounds at a time, in tiles whose lines run along whichever of the rounds and
// the items is nearer in memory. The lines are padded, so that eight lie in different banks.
uint $tile_line(bool is_by_round) { return is_by_round ? 40 : 136; }

// A thread's `part`th run of eight values in a stage. Those that do not exist are zeros.
$INLINE uint4 $fetch_run(
    const __global ushort* all, uint first, uint item_step, uint round_step, uint items, uint rounds,
    bool is_by_round, uint part
    ) {
    uint number = part * 256 + (uint)get_local_id(0), runs = is_by_round ? 4 : 16;
    uint line = number / runs, along = number % runs * 8, step = is_by_round ? round_step : item_step;
    uint at = first + line * (is_by_round ? item_step : round_step) + along * step;
    uint end = line >= (is_by_round ? items : rounds) ? 0 : is_by_round ? rounds : items;
    if (step == 1 && along + 8 <= end && (size_t)(all + at) % 16 == 0) return *(const __global uint4*)(all + at);
    uint values[8];
    #pragma unroll
    for (uint next = 0; next < 8; next++) values[next] = along + next < end ? all[at + next * step] : 0;
    uint4 run;
    run.x = values[0] | values[1] << 16, run.y = values[2] | values[3] << 16;
    run.z = values[4] | values[5] << 16, run.w = values[6] | values[7] << 16;
    return run;
}

$INLINE void $stage_run(__local ushort* tile, bool is_by_round, uint part, uint4 run) {
    uint number = part * 256 + (uint)get_local_id(0), runs = is_by_round ? 4 : 16;
    *(__local uint4*)(tile + number / runs * $tile_line(is_by_round) + number % runs * 8) = run;
}

// Four squares of 8 x 8, spread over the warp. Each eight threads name the corner of one.
$INLINE uint4 $load_squares(__local ushort* tile, bool is_by_round, uint item, uint round) {
    uint line = (is_by_round ? item : round) + (uint)get_local_id(0) % 8;
    uint from = $LOCAL_ADDRESS(tile + line * $tile_line(is_by_round) + (is_by_round ? round : item));
    uint a, b, c, d;
    if (is_by_round) {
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

// Sixteen rounds of 16 rows and 8 columns, of which a thread has two columns in each of its rows.
$INLINE void $multiply_squares(float* sums, uint4 rows, uint first, uint second, bool is_brain) {
    float a = sums[0], b = sums[1], c = sums[32], d = sums[33];
    if (is_brain) {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(a), "+f"(b), "+f"(c), "+f"(d) : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(first), "r"(second));
    } else {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(a), "+f"(b), "+f"(c), "+f"(d) : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(first), "r"(second));
    }
    sums[0] = a, sums[1] = b, sums[32] = c, sums[33] = d;
}

// `x` has the values of the columns and `y` those of the rows. Each comes with the index of the
// block's first, its steps, which wrap, and how many items are left in the range.
$INLINE void $matrix_product(
    float* sums, __local ushort* tiles, const __global ushort* x, const __global ushort* y,
    uint x_first, uint x_item_step, uint x_round_step, uint columns, bool is_x_by_round,
    uint y_first, uint y_item_step, uint y_round_step, uint rows, bool is_y_by_round,
    uint rounds, bool is_brain
    ) {
    uint warp = (uint)get_local_id(0) / 32, square = (uint)get_local_id(0) / 8 % 4, stages = (rounds + 31) / 32;
    uint4 x_runs[2], y_runs[2];
    #pragma unroll 1
    for (uint stage = 0; stage <= stages; stage++) {
        uint done = 32 * stage;
        __local ushort *next = tiles + stage % 2 * 10240, *ready = tiles + (stage + 1) % 2 * 10240;
        #pragma unroll
        for (uint part = 0; part < 2; part++) {
            if (stage == stages) continue;
            x_runs[part] = $fetch_run(x, x_first + done * x_round_step, x_item_step, x_round_step, columns, rounds - done, is_x_by_round, part);
            y_runs[part] = $fetch_run(y, y_first + done * y_round_step, y_item_step, y_round_step, rows, rounds - done, is_y_by_round, part);
        }
        #pragma unroll
        for (uint round = 0; round < 32; round += 16) {
            if (stage == 0) continue;
            uint4 own = $load_squares(ready + 5120, is_y_by_round, 8 * warp + square % 2 * 64, round + square / 2 * 8);
            #pragma unroll
            for (uint pair = 0; pair < 8; pair++) {
                uint4 shared = $load_squares(ready, is_x_by_round, 16 * pair + square / 2 * 8, round + square % 2 * 8);
                $multiply_squares(sums + 4 * pair, own, shared.x, shared.y, is_brain);
                $multiply_squares(sums + 4 * pair + 2, own, shared.z, shared.w, is_brain);
            }
        }
        #pragma unroll
        for (uint part = 0; part < 2; part++) {
            if (stage == stages) continue;
            $stage_run(next, is_x_by_round, part, x_runs[part]);
            $stage_run(next + 5120, is_y_by_round, part, y_runs[part]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
