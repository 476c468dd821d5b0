use gpu_runtime::prelude::*;

fn clear(mut out: ndarray::ArrayViewMut2<f32>) {
    let _ = gpu!(|x, y| out[[y, x]] = 0.0);
}

fn main() {}
