//! Snapshots of generated programs. `INSTA_UPDATE=always` records them anew.

use gpu_runtime::prelude::*;

/// The snapshots are of the debug profile, which also checks integer overflow.
fn snapshot(name: &str, source: &str) {
    if cfg!(debug_assertions) {
        insta::assert_snapshot!(name, source);
    }
    assert_builds(source);
}

#[test]
fn a_streaming_loop() {
    #[kernel]
    fn scale(x: &[f32], y: &mut [f32]) {
        #[parallel]
        for i in 0..y.len() {
            y[i] += x[i] * 0.1;
        }
    }
    snapshot("scale", &scale(&[], &mut []).source());
}

#[test]
fn a_helper_and_a_table() {
    const STEPS: [u8; 3] = [1, 2, 4];

    #[device]
    fn split(value: i32) -> (i32, u8) {
        (value / 3, STEPS[value.rem_euclid(3) as usize])
    }

    let mut values = [0];
    let launch = gpu!(|i| while values[i] > 9 {
        let (rest, step) = split(values[i]);
        values[i] = rest ^ i32::from(step);
    });
    snapshot("closure", &launch.source());
}

/// A hole that is filled wrongly leaves no mark, only C that a driver refuses.
fn assert_builds(source: &str) {
    let device = Device::find("opencl").unwrap();
    if let Err(error) = gpu_runtime::raw::Program::build(&device, source, "") {
        panic!("{error}\n{source}");
    }
}

/// The words of a program that need a device with `f64`. In C, `0.1` is one and `0.1f` is not.
fn double_precision_words(source: &str) -> Vec<&str> {
    let is_literal = |word: &str| word.parse::<f64>().is_ok() && word.contains(['.', 'e']);
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)))
        .filter(|word| ["double", "cl_khr_fp64"].contains(word) || is_literal(word))
        .collect()
}

#[test]
fn only_a_kernel_with_f64_needs_double_precision() {
    let (mut singles, mut doubles) = ([0.0f32], [0.0f64]);
    let single = gpu!(|i| singles[i] = (singles[i] * 0.1).to_degrees().round()).source();
    let double = gpu!(|i| doubles[i] = (doubles[i] * 0.1).to_degrees().round()).source();
    assert_eq!(double_precision_words(&single), [""; 0]);
    let words = double_precision_words(&double);
    for word in ["cl_khr_fp64", "double", "0.1"] {
        assert!(words.contains(&word), "{word} is not among {words:?}");
    }
    assert_builds(&single);
    assert_builds(&double);
}
