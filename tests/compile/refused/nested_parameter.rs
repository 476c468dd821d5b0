use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[[f32; 2]], out: &mut [f32]) {
    out[0] = x[0][1];
}

fn main() {}
