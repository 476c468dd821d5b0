use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..x.len() {
        #[parallel]
        for j in 0..i {
            out[4 * i + j] = x[j];
        }
    }
}

fn main() {}
