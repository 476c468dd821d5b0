use gpu_runtime::prelude::*;

trait Stepped {
    fn step_by(self, step: usize) -> Vec<f32>;
}

impl Stepped for std::ops::Range<f32> {
    fn step_by(self, _: usize) -> Vec<f32> {
        vec![self.start]
    }
}

#[kernel]
fn k(out: &mut [f32]) {
    for x in (0.0..4.0).step_by(2) {
        out[0] += x;
    }
}

fn main() {}
