use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..x.len() {
        out[global_id(0)] = x[i];
    }
}

fn main() {}
