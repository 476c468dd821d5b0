use gpu_runtime::prelude::*;

#[kernel]
async fn k(x: &[f32], out: &mut [f32]) {
    out[0] = x[0];
}

fn main() {}
