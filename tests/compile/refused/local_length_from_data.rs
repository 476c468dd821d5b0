use gpu_runtime::prelude::*;

#[kernel]
fn k(sizes: &[usize], out: &mut [f32]) {
    #[local]
    let tile = [0.0; sizes[0]];
    out[0] = tile[0];
}

fn main() {}
