use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = x[0] * 2.0;
    let count: u32 = x[1];
    out[count as usize] = 1.0;
}

fn main() {}
