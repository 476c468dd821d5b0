use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = x.iter().copied().collect::<Vec<f32>>()[0];
}

fn main() {}
