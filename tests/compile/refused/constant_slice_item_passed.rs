use gpu_runtime::prelude::*;

const WEIGHTS: &[f32] = &[1.0];

#[device]
fn halved(x: &f32) -> f32 {
    x / 2.0
}

#[kernel]
fn k(out: &mut [f32]) {
    for weight in WEIGHTS {
        out[0] += halved(weight);
    }
}

fn main() {}
