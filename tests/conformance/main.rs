//! The conformance suite: each test runs on every device, with plain Rust as the oracle.
#![forbid(unsafe_code)]

#[cfg(not(feature = "lean"))]
mod algorithms;
mod atomics;
mod buffers;
mod callbacks;
mod cards;
mod closures;
mod collectives;
#[cfg(not(feature = "lean"))]
mod complex;
mod control_flow;
#[path = "../common/devices.rs"]
mod devices;
mod elements;
mod everyday;
mod expressions;
mod faults;
mod float_functions;
mod floats;
mod fusion;
mod graphs;
mod groups;
mod halves;
mod helpers;
mod integers;
mod irregular;
mod iterators;
mod joined_calls;
mod lanes;
mod launching;
mod lending;
mod library;
mod marked;
mod matrices;
mod names;
mod nests;
mod overflows;
mod own_arrays;
#[path = "../common/plainly.rs"]
mod plainly;
mod plans;
mod printing;
mod queues;
mod races;
#[path = "../common/random.rs"]
mod random;
mod reduced_records;
mod reductions;
mod repeats;
mod replays;
mod reports;
#[cfg(not(feature = "lean"))]
mod rewritten;
#[cfg(not(feature = "lean"))]
mod scans;
mod scheduled_atomics;
mod schedules;
mod searches;
mod setups;
mod sharing;
mod slices;
mod splitting;
mod spoilt;
mod stacks;
mod standard;
mod tables;
mod threads;
mod variants;
#[cfg(not(feature = "lean"))]
mod vectors;
mod views;

use gpu_runtime::prelude::*;
use plainly::plainly;

fn on_each(devices: Vec<Device>, test: impl Fn(&Device) -> gpu_runtime::Result<()>) {
    for device in devices {
        println!("on {device}");
        test(&device).unwrap();
    }
}

/// Runs a test on each device.
fn everywhere(test: impl Fn(&Device) -> gpu_runtime::Result<()>) {
    on_each(devices::devices(), test);
}

/// Runs a test on each device, and on the race checker.
fn everywhere_and_racecheck(test: impl Fn(&Device) -> gpu_runtime::Result<()>) {
    on_each([devices::devices(), vec![Device::racecheck()]].concat(), test);
}

/// Runs a test on each device that has a driver. There is none under `GPU_TEST_OPENCL=none`.
fn on_drivers(test: impl Fn(&Device) -> gpu_runtime::Result<()>) {
    on_each(devices::driven(), test);
}

/// In a debug build the host's devices have only the checked variant.
fn has_fast_variants(device: &Device) -> bool {
    devices::has_driver(device) || cfg!(not(debug_assertions))
}

trait RunOn {
    /// Runs, and asserts that this device did the work.
    fn run_on(self, device: &Device) -> gpu_runtime::Result<Report>;
}

impl RunOn for Launch<'_> {
    fn run_on(self, device: &Device) -> gpu_runtime::Result<Report> {
        self.on(device).run().inspect(|report| assert_eq!(report.device(), device))
    }
}

#[track_caller]
fn assert_error<T>(outcome: gpu_runtime::Result<T>, kind: ErrorKind, parts: &[&str]) {
    let Err(error) = outcome else { panic!("expected an error with {parts:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    for part in parts {
        assert!(error.to_string().contains(part), "`{error}` lacks `{part}`");
    }
}

/// Declares a test that runs a body as a kernel for each input, and compares with plain Rust.
macro_rules! same_as_rust {
    ($test:ident, $inputs:expr, |$x:ident: $from:ty| -> $to:ty $body:block) => {
        #[test]
        #[allow(unused, clippy::all)]
        fn $test() {
            #[kernel]
            fn each(inputs: &[$from], outputs: &mut [$to]) {
                #[parallel]
                for i in 0..inputs.len() {
                    let $x = inputs[i];
                    outputs[i] = $body;
                }
            }
            let inputs: Vec<$from> = $inputs.into_iter().collect();
            let expected: Vec<$to> = inputs.iter().map(|&$x| $body).collect();
            $crate::everywhere(|device| {
                let mut outputs = vec![<$to>::default(); inputs.len()];
                $crate::RunOn::run_on(each(&inputs, &mut outputs), device)?;
                assert_eq!(format!("{outputs:?}"), format!("{expected:?}"));
                Ok(())
            });
        }
    };
}
use same_as_rust;

/// As [`same_as_rust`], with a launch for each input, which must fault where plain Rust panics. A block
/// after `as` is run as plain Rust in place of the body.
macro_rules! faults_as_rust {
    ($test:ident, $inputs:expr, |$x:ident: $from:ty| -> $to:ty $body:block) => {
        $crate::faults_as_rust!($test, $inputs, |$x: $from| -> $to $body as $body);
    };
    ($test:ident, $inputs:expr, |$x:ident: $from:ty| -> $to:ty $body:block as $plain:block) => {
        #[test]
        #[allow(unused, clippy::all)]
        fn $test() {
            #[kernel]
            fn one($x: $from, output: &mut [$to]) {
                output[0] = $body;
            }
            $crate::everywhere(|device| {
                for $x in $inputs {
                    let mut output = [<$to>::default()];
                    let outcome = $crate::RunOn::run_on(one($x, &mut output).over(1), device);
                    match $crate::plainly(|| -> $to { $plain }) {
                        Ok(expected) => assert_eq!(outcome.map(|_| output[0])?, expected),
                        Err(panic) => $crate::assert_error(outcome, ErrorKind::Fault, &[&panic]),
                    }
                }
                Ok(())
            });
        }
    };
}
use faults_as_rust;

/// Declares a test that runs some `let`s and a loop over 6 rows of 5 as a kernel and as plain Rust, on
/// host arrays and on buffers. It must fault if that panics. `picks` are below 30.
macro_rules! loop_as_rust {
    ($test:ident, |$a:ident, $picks:ident, $out:ident, $width:ident| { $($setup:tt)* } for $y:ident $body:block) => {
        #[test]
        #[allow(unused, clippy::all)]
        fn $test() {
            #[kernel]
            fn rows($a: &[f32], $picks: &[u32], $out: &mut [f32], $width: usize) {
                $($setup)*
                #[parallel]
                for $y in 0..$a.len() / $width $body
            }
            let $a: &[f32] = &Vec::from_iter((0..30).map(|it| (it * 7 % 11) as f32 * 0.3 - 1.0));
            let ($picks, $width): (&[u32], usize) = (&Vec::from_iter((0..30).map(|it| it * 13 % 30)), 5);
            let expected = $crate::plainly(|| {
                let mut all = vec![0.5f32; 30];
                let $out = &mut all[..];
                $($setup)*
                for $y in 0..$a.len() / $width $body
                all
            });
            $crate::everywhere(|device| {
                let mut found = vec![0.5; 30];
                let mut buffer = Buffer::from_slice(device, &found)?;
                let (a, picks) = (Buffer::from_slice(device, $a)?, Buffer::from_slice(device, $picks)?);
                let on_host = $crate::RunOn::run_on(rows($a, $picks, &mut found, $width), device).map(|_| found);
                let queued = rows(&a, &picks, &mut buffer, $width).enqueue().and_then(|_| buffer.to_vec());
                for outcome in [on_host, queued] {
                    match &expected {
                        Ok(expected) => assert_eq!(&outcome?, expected),
                        Err(panic) => $crate::assert_error(outcome, ErrorKind::Fault, &[panic]),
                    }
                }
                Ok(())
            });
        }
    };
}
use loop_as_rust;
