use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = x[0];
}

fn main() {
    let mut v = [1.0];
    k(&v, &mut v).over(1).run().unwrap();
}
