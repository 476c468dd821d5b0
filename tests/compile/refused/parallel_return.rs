use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..x.len() {
        if x[i] < 0.0 {
            return;
        }
        out[i] = x[i];
    }
}

fn main() {}
