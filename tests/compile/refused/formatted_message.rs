use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    assert!(x[0] > 0.0, "x is {:?}", &x[..2]);
    out[0] = 1.0;
}

fn main() {}
