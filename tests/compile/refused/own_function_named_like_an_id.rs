use gpu_runtime::prelude::*;

#[device]
fn pass_id() -> usize {
    7
}

#[kernel]
fn k(out: &mut [usize]) {
    out[0] = pass_id();
}

fn main() {}
