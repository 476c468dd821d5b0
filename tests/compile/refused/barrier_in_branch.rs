use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    if local_id(0) < 4 {
        barrier();
        barrier();
    }
    out[0] = x[0];
}

fn main() {}
