use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let values = x.iter();
    out[0] = values.sum();
}

fn main() {}
