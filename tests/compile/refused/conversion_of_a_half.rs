use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[half::f16], out: &mut [f32]) {
    out[0] = f32::from(x[0]);
}

fn main() {}
