use gpu_runtime::prelude::*;

const WEIGHTS: [f32; 1] = [1.0];

#[kernel]
fn k(out: &mut [f32]) {
    for weight in WEIGHTS {
        out[0] += *weight;
    }
}

fn main() {}
