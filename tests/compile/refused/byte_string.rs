use gpu_runtime::prelude::*;

#[kernel]
fn kernel(x: &mut [u32]) {
    x[0] = b"GATC"[1] as u32;
}

fn main() {}
