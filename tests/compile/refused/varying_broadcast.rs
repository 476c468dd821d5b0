use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &mut [f32]) {
    x[global_id(0)] = work_group::broadcast(x[global_id(0)], local_id(0) ^ 1);
}

fn main() {}
