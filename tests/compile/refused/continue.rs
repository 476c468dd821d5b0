use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    for i in 0..4 {
        if x[i] < 0.0 {
            continue;
        }
        out[i] = x[i];
    }
}

fn main() {}
