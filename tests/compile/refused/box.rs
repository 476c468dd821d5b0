use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = *Box::new(x[0]);
}

fn main() {}
