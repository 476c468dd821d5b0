use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    use std::ops::Add;
    out[0] = x[0].add(1.0);
}

fn main() {}
