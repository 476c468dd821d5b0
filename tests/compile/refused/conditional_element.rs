use gpu_runtime::prelude::*;

#[kernel]
fn kernel(x: &mut [u32]) {
    x[0] = [
        #[cfg(any())]
        1,
        2,
    ][0];
}

fn main() {}
