//! When the variants that reorder sums are built.

use crate::pretend::{self, Persona};
use crate::{alone, hooks};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{builds, sabotage};

/// A row that is too short for a tree, and one that is long enough.
const SHORT: usize = 8;
const LONG: usize = 701;
/// In Rust's order each 1.0 that is added to this is lost.
const LARGE: f32 = 16_777_216.0;

#[kernel(reorder)]
fn row_sums(n: usize, x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] = x[i * n..][..n].iter().sum();
    }
}

fn row(len: usize) -> Vec<f32> {
    std::iter::once(LARGE).chain(vec![1.0; len - 1]).collect()
}

/// Whether the sum of one row was reordered.
fn is_reordered(device: &Device, len: usize) -> gpu_runtime::Result<bool> {
    let mut out = [0.0];
    let report = row_sums(len, &row(len), &mut out).on(device).run()?;
    assert_eq!(report.to_string().contains("in a tree"), out != [LARGE], "{report}: {out:?}");
    Ok(out != [LARGE])
}

/// A GPU that has the kernel's first program.
fn prepared_device() -> Device {
    let device = pretend::device(Persona::gpu("a"));
    assert!(!is_reordered(&device, SHORT).unwrap());
    device
}

#[test]
fn a_launch_builds_only_the_tree_that_it_needs_and_once() {
    alone(&[], || {
        let (device, before) = (prepared_device(), builds());
        for _ in 0..2 {
            assert!(is_reordered(&device, LONG).unwrap());
            device.finish_builds();
            assert_eq!(builds(), before + 1);
        }
    });
}

#[test]
fn warming_a_plan_up_builds_its_tree() {
    alone(&[], || {
        let mut graph = Graph::new();
        let (x, mut out) = (graph.input("x", row(LONG)), graph.output("out", 1));
        graph.task("sums", row_sums(LONG, &x, &mut out)).unwrap();
        let mut plan = graph.snapshot().plan();
        plan.on(&pretend::device(Persona::gpu("a"))).warm_up().unwrap();
        let before = builds();
        plan.execute().unwrap();
        assert_eq!(builds(), before);
        assert!(plan.download(&out, ..).unwrap()[0] > LARGE);
    });
}

#[test]
fn a_tree_that_fails_to_build_is_an_error_or_a_reported_fallback() {
    alone(&[], || {
        let device = prepared_device();
        hooks::break_builds();
        assert_eq!(is_reordered(&device, LONG).unwrap_err().kind(), ErrorKind::Build);

        let (x, mut out) = (row(LONG), [0.0]);
        let report = row_sums(LONG, &x, &mut out).run().unwrap();
        assert_eq!((out, report.device()), ([LARGE], &Device::threads()));
        assert_eq!(report.skipped()[0].device(), &device);

        let x = Buffer::from_slice(&device, &x).unwrap();
        let mut out = Buffer::zeroed(&device, 1).unwrap();
        let error = row_sums(LONG, &x, &mut out).enqueue().unwrap_err();
        assert!(error.to_string().contains("a variant of `row_sums` that reorders"), "{error}");
        assert!(!is_reordered(&device, SHORT).unwrap());
    });
}

#[test]
fn a_passing_lack_of_memory_is_an_error_and_not_other_bits() {
    alone(&[], || {
        let device = prepared_device();
        hooks::fail("clBuildProgram", cl3::error_codes::CL_OUT_OF_HOST_MEMORY);
        assert_eq!(is_reordered(&device, LONG).unwrap_err().kind(), ErrorKind::OutOfMemory);
        sabotage(None);
        assert!(is_reordered(&device, LONG).unwrap());
    });
}
