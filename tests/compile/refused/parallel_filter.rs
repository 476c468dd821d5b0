use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in (0..x.len()).filter(|i| i % 2 == 0) {
        out[i] = x[i];
    }
}

fn main() {}
