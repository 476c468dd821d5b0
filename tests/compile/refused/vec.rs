use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let mut all = Vec::new();
    all.push(x[0]);
    out[0] = all[0];
}

fn main() {}
