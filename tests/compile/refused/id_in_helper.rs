use gpu_runtime::prelude::*;

#[device]
fn me() -> usize {
    global_id(0)
}

fn main() {}
