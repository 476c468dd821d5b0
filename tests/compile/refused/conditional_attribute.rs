use gpu_runtime::prelude::*;

#[kernel]
fn k(out: &mut [u32]) {
    #[cfg_attr(all(), cfg(any()))]
    {
        out[0] = 1;
    }
}

fn main() {}
