use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    if global_id(0) >= x.len() {
        return;
    }
    barrier();
    out[0] = x[0];
}

fn main() {}
