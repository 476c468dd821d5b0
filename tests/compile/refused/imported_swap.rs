use gpu_runtime::prelude::*;
use std::mem::swap;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let (mut a, mut b) = (x[0], x[1]);
    swap(&mut a, &mut b);
    out[0] = a;
}

fn main() {}
