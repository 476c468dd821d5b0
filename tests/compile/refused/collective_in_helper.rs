use gpu_runtime::prelude::*;

#[device]
fn total(x: f32) -> f32 {
    work_group::sum(x)
}

fn main() {}
