use gpu_runtime::prelude::*;

const ROWS: std::ops::Range<usize> = 0..2;

#[kernel]
fn k(out: &mut [f32]) {
    for i in ROWS {
        out[i] = 1.0;
    }
}

fn main() {}
