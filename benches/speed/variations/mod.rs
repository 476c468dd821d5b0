//! 15 workloads of the applications' families, with other formats, sizes and operators.
//!
//! They stand for code that a user wrote, so their text and sizes are not to be changed for speed.

mod graphs;
mod pooling;
mod quantised;
mod sequences;

use crate::Outcome;
use crate::loops::list::Loop;
use crate::loops::suite::Suite;
use crate::options::Options;
use crate::table::Table;
use gpu_runtime::prelude::*;

const WORKLOADS: [Loop; 15] = [
    ("csr_columns", graphs::csr_columns, [1_000_003, 100_003, 1001]),
    ("pagerank", graphs::pagerank, [2_000_003, 200_003, 3001]),
    ("ell_product", graphs::ell_product, [1_500_007, 150_001, 3001]),
    ("relax", graphs::relax, [3_000_017, 400_009, 3001]),
    ("springs", graphs::springs, [1_000_003, 60_013, 1001]),
    ("segment_max", pooling::segment_max, [500_009, 40_009, 301]),
    ("max_bag", pooling::max_bag, [100_003, 5003, 101]),
    ("cluster_sums", pooling::cluster_sums, [3_000_017, 60_013, 3001]),
    ("weighted_bins", pooling::weighted_bins, [24_000_001, 3_000_017, 30_011]),
    ("q5_matvec", quantised::q5_matvec, [60_000, 3000, 40]),
    ("q8_matvec", quantised::q8_matvec, [60_000, 6000, 40]),
    ("int8_batch", quantised::int8_batch, [48_000, 3000, 40]),
    ("row_argmax", sequences::row_argmax, [2_000_003, 500_009, 3001]),
    ("edit_distance", sequences::edit_distance, [30_011, 3001, 37]),
    ("search_join", sequences::search_join, [8_000_009, 300_007, 3001]),
];

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    table.summarise(crate::applications::summary(device));
    Suite { loops: &WORKLOADS, tolerance: |_, _| 1e-4 }.run(table, device, options);
    Ok(())
}
