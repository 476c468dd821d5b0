use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    if x.len() > 1 {
        #[local]
        let mut tile = [0.0; 4];
        out[0] = tile[0];
    }
}

fn main() {}
