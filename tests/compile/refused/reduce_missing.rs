use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], total: &mut f32) {
    #[parallel]
    for i in 0..x.len() {
        *total += x[i];
    }
}

fn main() {}
