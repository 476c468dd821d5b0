use gpu_runtime::prelude::*;

#[device]
fn calls(x: &[u32], n: usize) -> usize {
    let mut calls = 0;
    x.iter().map(|_| calls += 1).zip((0..n).step_by(2)).count() + calls
}

fn main() {}
