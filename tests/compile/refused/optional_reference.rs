use gpu_runtime::prelude::*;

#[device]
fn or_zero(x: Option<&f32>) -> f32 {
    *x.unwrap_or(&0.0)
}

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = or_zero(x.first());
}

fn main() {}
