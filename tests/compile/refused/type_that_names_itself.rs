use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Metres(f32);

#[device]
impl std::ops::Add for Metres {
    type Output = Self::Output;
    fn add(self, other: Metres) -> Self::Output {
        other
    }
}

fn main() {}
