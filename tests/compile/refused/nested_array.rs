use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let grid = [[0.0; 2]; 2];
    out[0] = grid[0][1] + x[0];
}

fn main() {}
