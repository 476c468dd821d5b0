//! The workloads and their sizes.

use super::{assorted, inference, irregular, pipelines};
use crate::loops::list::Loop;

pub const WORKLOADS: [Loop; 16] = [
    ("spmv_power", irregular::spmv_power, [2_000_003, 200_003, 3001]),
    ("embed_bag", irregular::embed_bag, [50_021, 5003, 101]),
    ("deposit", irregular::deposit, [131, 51, 11]),
    ("lj_list", irregular::lj_list, [79, 31, 9]),
    ("hash_probe", irregular::hash_probe, [10_000_019, 600_011, 2503]),
    ("bfs_step", irregular::bfs_step, [4_000_037, 400_009, 3001]),
    ("q4_matvec", inference::q4_matvec, [100_008, 3000, 40]),
    ("attn_decode", inference::attn_decode, [3001, 201, 37]),
    ("swiglu", inference::swiglu, [5000, 1000, 72]),
    ("chain", pipelines::chain, [30_000_001, 2_000_003, 5003]),
    ("unsharp", pipelines::unsharp, [6001, 1501, 70]),
    ("cg", pipelines::cg, [161, 61, 11]),
    ("particles", assorted::particles, [10_000_019, 1_000_003, 3001]),
    ("fft", assorted::fft, [3001, 101, 3]),
    ("monte_carlo", assorted::monte_carlo, [1_000_003, 20_011, 3001]),
    ("wavefront", assorted::wavefront, [10_007, 301, 5]),
];
