use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32]) {
    let mut total = 0.0;
    #[parallel]
    for i in 0..x.len() {
        total += x[i];
    }
}

fn main() {}
