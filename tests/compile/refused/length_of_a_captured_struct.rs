use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

#[device]
impl Point {
    fn len(&self) -> f32 {
        self.x.abs()
    }
}

fn main() {
    let (point, mut out) = (Point { x: 1.0 }, [0.0]);
    let _ = gpu!(|i| out[i] = point.len()).over(1).run();
}
