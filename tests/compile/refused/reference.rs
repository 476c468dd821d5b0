use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let first = &mut out[0];
    *first = x[0];
}

fn main() {}
