use gpu_runtime::prelude::*;

#[kernel]
fn k(n: &[u32], out: &mut [f32]) {
    out[0] = n[0].cmp(&1).then(n[1].cmp(&2)) as i8 as f32;
}

fn main() {}
