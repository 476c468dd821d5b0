use gpu_runtime::prelude::*;

trait Eager: Sized {
    fn any(self, _: fn(u32) -> bool) -> bool {
        true
    }
}

impl Eager for std::ops::Range<u32> {}

#[device]
fn has_zero(end: u32) -> bool {
    (1..end).any(|it| it == 0)
}

fn main() {}
