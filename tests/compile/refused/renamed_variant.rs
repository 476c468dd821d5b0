use gpu_runtime::prelude::*;

use std::result::Result::Err as Ok;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[kernel]
fn k(flags: &[AtomicU32], out: &mut [u32]) {
    if let Ok(earlier) = flags[0].compare_exchange(0, 1, Relaxed, Relaxed) {
        out[0] = earlier;
    }
}

fn main() {}
