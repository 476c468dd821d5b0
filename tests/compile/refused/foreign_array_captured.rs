use gpu_runtime::prelude::*;

struct Column(Vec<f32>);

impl std::ops::Index<usize> for Column {
    type Output = f32;

    fn index(&self, at: usize) -> &f32 {
        &self.0[at]
    }
}

fn copy(column: Column, out: &mut [f32]) {
    let _ = gpu!(|i| out[i] = column[i]);
}

fn main() {}
