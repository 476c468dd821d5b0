use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let mut n = 0;
    if x[0] > 0.0 {
        n = 2;
    }
    for _ in 0..n {
        barrier();
    }
    out[0] = 1.0;
}

fn main() {}
