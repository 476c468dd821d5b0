use gpu_runtime::prelude::*;

macro_rules! unreachable {
    () => {
        0
    };
}

#[kernel]
fn k(out: &mut [u32]) {
    out[0] = if out[0] > 0 { 1 } else { unreachable!() };
}

fn main() {}
