use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let twice = |v: f32| 2.0 * v;
    out[0] = twice(x[0]);
}

fn main() {}
