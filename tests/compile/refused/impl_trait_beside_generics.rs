use gpu_runtime::prelude::*;

#[device]
fn converted<T: Float>(x: impl Float) -> T {
    x.cast()
}

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = converted(x[0]);
}

fn main() {}
