use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Point {
    x: f32,
}

#[device]
impl Point {
    fn flatten(&mut self) {
        self.x = 0.0;
    }
}

fn main() {
    let mut points = [Point { x: 1.0 }];
    gpu!(|i| points[i].flatten()).over(1).run().unwrap();
}
