//! The numbers of NVIDIA's H200.

use super::*;

impl Profile {
    /// Tuned on NVIDIA's H200 with the benchmark's loops. Every device uses it until it has its own.
    pub const H200: Self = Self {
        warp_threads: 32,
        sector_bytes: 32,
        most_registers: 128,
        most_weight: 10_000,
        least_repeats: 8.0,
        most_rarity: 16.0,
        copied_bin_bytes: 16 << 10,
        accesses_per_bin: 4.0,
        interleaved: INTERLEAVED,
        alone: ALONE,
        staged: STAGED,
        folded: FOLDED,
        ragged: RAGGED,
        rows: ROWS,
        jam: Jam { iterations: 8, least_iterations: 4, most_kept_iterations: 96, most_nodes: 80 },
        launches: LAUNCHES,
        reordering: REORDERING,
    };
}

const INTERLEAVED: Interleaved = Interleaved {
    most_private_bytes: 64,
    small_body_variables: 32,
    gpu_stride: 32,
    most_streamed_bytes: 8,
    streaming: [4, 1],
    reducing: [8, 1],
    small_reducing: [16, 1],
    line: [8, 1],
    cpu_block: [8, 4],
    block: [4, 4],
    small_block: [8, 8],
    wide_block: [1, 4],
};

const ALONE: Alone = Alone {
    looping: &[
        AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 16 },
        // A warp of 8 x 4 is for items that go their own ways.
        AloneShape { width: 8, lanes: [1, 1], run: 1, ahead: 1 },
        AloneShape { width: 32, lanes: [1, 4], run: 1, ahead: 1 },
        AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 4 },
        AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 1 },
    ],
    ragged: &[
        (64, AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 16 }),
        (256, AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 4 }),
        (64, AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 4 }),
        (256, AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 1 }),
    ],
    first: AloneShape { width: 32, lanes: [1, 1], run: 1, ahead: 1 },
    most_first_weight: 2500,
    binning: &[
        AloneShape { width: 256, lanes: [32, 1], run: 1, ahead: 1 },
        AloneShape { width: 256, lanes: [16, 1], run: 1, ahead: 1 },
        AloneShape { width: 256, lanes: [4, 1], run: 1, ahead: 1 },
    ],
    narrow: &[
        AloneShape { width: 128, lanes: [1, 4], run: 1, ahead: 1 },
        AloneShape { width: 32, lanes: [4, 4], run: 1, ahead: 1 },
        AloneShape { width: 32, lanes: [4, 4], run: 4, ahead: 1 },
        AloneShape { width: 64, lanes: [1, 8], run: 1, ahead: 1 },
        AloneShape { width: 256, lanes: [1, 1], run: 1, ahead: 1 },
    ],
    streaming: &[
        AloneShape { width: 128, lanes: [1, 4], run: 1, ahead: 1 },
        AloneShape { width: 256, lanes: [1, 2], run: 1, ahead: 1 },
        AloneShape { width: 64, lanes: [1, 8], run: 1, ahead: 1 },
        AloneShape { width: 256, lanes: [1, 1], run: 1, ahead: 1 },
        AloneShape { width: 32, lanes: [4, 1], run: 1, ahead: 1 },
    ],
    looping_repeats: 32.0,
    narrow_bytes: 2,
    items_per_idle_thread: 14,
    threads: 256,
    few_threads: 64,
    few_items_per_unit: 1024,
    least_threads_per_unit: 128,
};

const STAGED: Staged = Staged {
    blocks: &[
        StagedShape { threads: [16, 16], lanes: [8, 8] },
        StagedShape { threads: [16, 16], lanes: [4, 8] },
        StagedShape { threads: [8, 8], lanes: [8, 8] },
        StagedShape { threads: [16, 8], lanes: [4, 8] },
        StagedShape { threads: [16, 16], lanes: [4, 4] },
        StagedShape { threads: [8, 16], lanes: [4, 4] },
        StagedShape { threads: [16, 16], lanes: [2, 2] },
        StagedShape { threads: [16, 16], lanes: [1, 1] },
        StagedShape { threads: [64, 4], lanes: [2, 16] },
        StagedShape { threads: [4, 64], lanes: [4, 2] },
        StagedShape { threads: [32, 4], lanes: [1, 1] },
    ],
    windows: &[
        StagedShape { threads: [32, 8], lanes: [4, 4] },
        StagedShape { threads: [16, 16], lanes: [8, 1] },
        StagedShape { threads: [32, 8], lanes: [1, 8] },
        StagedShape { threads: [32, 8], lanes: [4, 2] },
        StagedShape { threads: [16, 16], lanes: [1, 1] },
    ],
    lines: &[
        StagedShape { threads: [128, 1], lanes: [2, 1] },
        StagedShape { threads: [128, 1], lanes: [8, 1] },
        StagedShape { threads: [128, 1], lanes: [1, 1] },
        StagedShape { threads: [128, 1], lanes: [4, 1] },
    ],
    transposes: &[
        StagedShape { threads: [64, 4], lanes: [1, 16] },
        StagedShape { threads: [32, 8], lanes: [1, 4] },
        StagedShape { threads: [32, 8], lanes: [2, 8] },
    ],
    window_run: 8,
    vector_bytes: 16,
    block_iterations: 16,
    block_padding: 8,
    least_kilobytes: 9,
    most_kilobytes: 22,
    cost: BlockCost { operation: 2.0, fetch: 10.0, waiting_threads: 150.0 },
};

const FOLDED: Folded = Folded {
    columns: &[
        FoldedShape { items: 32, producers: 512, iterations: 10 },
        FoldedShape { items: 16, producers: 256, iterations: 8 },
        FoldedShape { items: 8, producers: 256, iterations: 8 },
        FoldedShape { items: 8, producers: 512, iterations: 8 },
    ],
    rows: &[
        FoldedShape { items: 8, producers: 256, iterations: 8 },
        FoldedShape { items: 16, producers: 512, iterations: 8 },
        FoldedShape { items: 8, producers: 256, iterations: 16 },
        FoldedShape { items: 4, producers: 256, iterations: 16 },
        FoldedShape { items: 2, producers: 128, iterations: 4 },
    ],
    few_rows: &[
        FoldedShape { items: 4, producers: 128, iterations: 8 },
        FoldedShape { items: 8, producers: 256, iterations: 8 },
        FoldedShape { items: 4, producers: 256, iterations: 6 },
        FoldedShape { items: 4, producers: 256, iterations: 16 },
    ],
    short_rows: &[
        FoldedShape { items: 32, producers: 256, iterations: 8 },
        FoldedShape { items: 16, producers: 256, iterations: 8 },
        FoldedShape { items: 32, producers: 128, iterations: 16 },
        FoldedShape { items: 8, producers: 256, iterations: 8 },
    ],
    many_rows: &[
        FoldedShape { items: 8, producers: 256, iterations: 8 },
        FoldedShape { items: 8, producers: 128, iterations: 8 },
        FoldedShape { items: 8, producers: 256, iterations: 16 },
        FoldedShape { items: 4, producers: 256, iterations: 16 },
        FoldedShape { items: 2, producers: 128, iterations: 4 },
    ],
    trees: &[
        FoldedShape { items: 4, producers: 256, iterations: 12 },
        FoldedShape { items: 2, producers: 256, iterations: 12 },
        FoldedShape { items: 1, producers: 992, iterations: 8 },
    ],
    spread_tree: FoldedShape { items: 1, producers: 256, iterations: 16 },
    lone_row: FoldedShape { items: 1, producers: 992, iterations: 8 },
    long_row_repeats: 8192.0,
    column_bytes: 16,
    busy_columns_per_unit: 512,
    busy_items_per_unit: 64,
    few_rows_per_unit: 16,
    many_rows_per_unit: 48,
    short_row_repeats: 256.0,
    most_share_percent: 125,
};

const RAGGED: Ragged = Ragged {
    shapes: &[
        FoldedShape { items: 128, producers: 256, iterations: 4 },
        FoldedShape { items: 64, producers: 256, iterations: 4 },
        FoldedShape { items: 16, producers: 256, iterations: 8 },
    ],
    kilobytes: 32,
};

const ROWS: Rows = Rows {
    few: &[
        RowsShape { rows: 32, lanes: 1, depth: 4, kilobytes: 11 },
        RowsShape { rows: 32, lanes: 4, depth: 4, kilobytes: 11 },
        RowsShape { rows: 16, lanes: 1, depth: 4, kilobytes: 11 },
    ],
    many: &[
        RowsShape { rows: 64, lanes: 4, depth: 2, kilobytes: 12 },
        RowsShape { rows: 128, lanes: 4, depth: 2, kilobytes: 22 },
        RowsShape { rows: 32, lanes: 4, depth: 3, kilobytes: 8 },
    ],
    least_rows_per_unit: 16,
    few_rows_per_unit: 256,
    most_vectors: 8,
    least_side: 256,
    record_threads: &[256, 64],
    least_record_bytes: 12,
    most_record_bytes: 256,
};

const LAUNCHES: Launches = Launches {
    least_tuned_work: 2e7,
    least_long_item: 500.0,
    shortlist: 6,
    build_seconds: 0.3,
    work_per_second: 1e11,
    bin_work_per_second: 1e9,
    seconds_per_lone_work: 4e-9,
    busy_threads: 128.0,
    busy_cpu_threads: 16.0,
    group: 256,
    other_group: 128,
    small_group: 64,
    few_items_per_unit: 8192.0,
    cpu_group: 16,
};

const REORDERING: Reordering = Reordering {
    least_tree_item: 6e3,
    least_lone_item: 48e3,
    least_spread_item: 768e3,
    busy_items_per_unit: 64.0,
    few_items_per_unit: 7.0,
    lone_items_per_unit: 2.0,
    most_units_per_block: 16.0,
    most_places_per_item: 16.0,
};
