use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..x.len() {
        out[i] = x[i];
    }
    out[0] = 0.0;
}

fn main() {}
