use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], #[reduce(min)] best: &mut (u32, f32)) {
    if (0, x[0]) < *best {
        *best = (0, x[0]);
    }
}

fn main() {}
