use gpu_runtime::prelude::*;

macro_rules! assert {
    ($holds:expr) => {
        let _ = $holds;
    };
}

#[kernel]
fn k(out: &mut [u32]) {
    assert!(out[0] > 0);
}

fn main() {}
