//! Uses each of gpu-runtime's features that `.ci/install` has turned on.

use gpu_runtime::prelude::*;

#[cfg(feature = "glam")]
fn vectors() {
    let mut values = [glam::Vec3::X; 2];
    gpu!(|i| values[i] = values[i].cross(glam::vec3(0.0, 2.0, 0.0))).over(2).run().unwrap();
    assert_eq!(values, [2.0 * glam::Vec3::Z; 2]);
}

#[cfg(feature = "num-complex")]
fn complex_numbers() {
    let mut values = [num_complex::Complex32::I; 2];
    gpu!(|i| values[i] = values[i] * values[i].conj()).over(2).run().unwrap();
    assert_eq!(values, [num_complex::Complex32::ONE; 2]);
}

#[cfg(feature = "half")]
fn halves() {
    let mut values = [half::f16::ONE; 2];
    gpu!(|i| values[i] = values[i] + values[i]).over(2).run().unwrap();
    assert_eq!(values, [half::f16::from_f32(2.0); 2]);
}

#[cfg(feature = "timely")]
fn stream() {
    use gpu_runtime::timely::MapKernel;
    use timely::dataflow::operators::{Capture, ToStream, capture::Extract};

    let captured = timely::example(|scope| {
        let numbers = (1..3u32).to_stream(scope).container::<Vec<_>>();
        let (tripled, _) = numbers.map_kernel(8, |device, x: &[u32], y: &mut [u32]| {
            gpu!(|i| y[i] = 3 * x[i]).over(x.len()).on(device).run()
        });
        tripled.capture()
    });
    assert_eq!(captured.extract()[0].1, [3, 6]);
}

fn main() {
    let lacks_cuda = Device::why_no_cuda().is_some_and(|why| why.contains("without its feature"));
    assert_eq!(lacks_cuda, cfg!(not(feature = "cuda")));
    #[cfg(feature = "glam")]
    vectors();
    #[cfg(feature = "num-complex")]
    complex_numbers();
    #[cfg(feature = "half")]
    halves();
    #[cfg(feature = "timely")]
    stream();
}
