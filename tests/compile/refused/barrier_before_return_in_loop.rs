use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    for k in 0..4 {
        barrier();
        if x[k] > 0.0 {
            return;
        }
    }
    out[0] = 1.0;
}

fn main() {}
