use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let rows = 0..2;
    out[0] = x[rows].iter().sum();
}

fn main() {}
