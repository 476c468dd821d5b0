use gpu_runtime::prelude::*;

struct Grid;

impl Grid {
    const SIDE: u32 = 3;

    #[kernel]
    fn k(out: &mut [u32]) {
        out[0] = Self::SIDE;
    }
}

fn main() {}
