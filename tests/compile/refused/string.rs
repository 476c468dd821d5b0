use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let name = String::new();
    out[name.len()] = x[0];
}

fn main() {}
