use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    if x[global_id(0)] > 0.0 {
        out[group_id(0)] = work_group::sum(x[global_id(0)]);
    }
}

fn main() {}
