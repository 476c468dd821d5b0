use gpu_runtime::device;

trait Lazy: Sized {
    fn abs(self) -> Self {
        self
    }
}

impl Lazy for i32 {}

#[device]
fn size() -> i32 {
    let x = -2;
    x.abs()
}

fn main() {}
