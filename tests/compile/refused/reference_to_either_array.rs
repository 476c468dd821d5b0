use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], y: &[f32], out: &mut [f32]) {
    let mut chosen = x;
    if x.len() > 1 {
        chosen = y;
    }
    out[0] = chosen[0];
}

fn main() {}
