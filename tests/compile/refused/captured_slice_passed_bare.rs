use gpu_runtime::prelude::*;

#[device]
fn first(x: &[f32]) -> f32 {
    x[0]
}

fn main() {
    let (x, mut out) = (&[1.0][..], [0.0]);
    let _ = gpu!(|i| out[i] = first(x)).over(1).run();
}
