use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = (x[0] as u128 >> 64) as f32;
}

fn main() {}
