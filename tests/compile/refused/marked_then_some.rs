use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Count(u32);

#[device]
impl Count {
    fn then_some(self, more: u32) -> u32 {
        self.0 + more
    }
}

#[kernel]
fn add(x: &mut [u32]) {
    let count = Count(x[global_id(0)]);
    x[global_id(0)] = count.then_some(2);
}

fn main() {}
