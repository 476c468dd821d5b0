use gpu_runtime::prelude::*;

#[kernel]
fn shares(parts: &[u32], out: &mut [u32]) {
    for share in parts.iter().map(|part| 60 / part).take(2).rev() {
        out[0] = 2 * out[0] + share;
    }
}

fn main() {}
