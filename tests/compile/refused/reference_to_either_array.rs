use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], y: &[f32], out: &mut [f32]) {
    let chosen = if x.len() > 1 { x } else { y };
    out[0] = chosen[0];
}

fn main() {}
