use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let first = out[0];
    #[parallel]
    for i in 0..x.len() {
        out[i] = x[i] + first;
    }
}

fn main() {}
