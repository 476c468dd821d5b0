use gpu_runtime::prelude::*;

mod num_traits {
    pub trait Float: Copy {
        fn sqrt(self) -> Self;
    }
}

#[kernel]
fn roots<T: num_traits::Float>(x: &mut [T]) {
    x[global_id(0)] = x[global_id(0)].sqrt();
}

fn main() {}
