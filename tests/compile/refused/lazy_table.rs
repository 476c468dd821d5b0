use gpu_runtime::prelude::*;

static TABLE: std::sync::LazyLock<[f32; 2]> = std::sync::LazyLock::new(|| [1.0, 2.0]);

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = TABLE[1];
}

fn main() {}
