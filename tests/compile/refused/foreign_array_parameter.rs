use gpu_runtime::prelude::*;

#[kernel]
fn clear(out: &mut ndarray::ArrayViewMut2<f32>) {
    out[[global_id(1), global_id(0)]] = 0.0;
}

fn main() {}
