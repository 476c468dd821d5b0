use gpu_runtime::prelude::*;

#[kernel]
fn kernel(x: &mut [u32]) {
    let values = [1, 2];
    let mut pair = (0, &values[0]);
    let both = &mut pair;
    both.0 += *both.1;
    x[0] = pair.0;
}

fn main() {}
