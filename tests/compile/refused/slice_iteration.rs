use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    for value in x {
        out[0] += value;
    }
}

fn main() {}
