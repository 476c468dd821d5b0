//! Snapshots of generated programs. `INSTA_UPDATE=always` records them anew.

use gpu_runtime::prelude::*;

/// The snapshots are of the debug profile, which also checks integer overflow.
fn snapshot(name: &str, source: &str) {
    if cfg!(debug_assertions) {
        insta::assert_snapshot!(name, source);
    }
    assert!(!source.contains(['«', '$']) && !source.contains("double"));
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
