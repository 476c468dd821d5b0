use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[global_id(3)] = x[0];
}

fn main() {}
