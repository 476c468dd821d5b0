//! Tests that need a process of their own: for its environment, its exit, or its counters.

mod algorithms;
mod allocations;
mod blur;
mod cache;
mod commands;
mod cuda;
#[cfg(feature = "timely")]
mod dataflow;
mod debugging;
#[path = "../common/devices.rs"]
mod devices;
mod driver;
mod exactness;
mod examples;
mod faults;
mod forks;
mod hand_written;
mod hooks;
mod limits;
mod load;
mod makers;
mod pieces;
#[cfg(debug_assertions)]
mod plain;
mod pretend;
mod queueing;
#[path = "../common/random.rs"]
mod random;
mod ranking;
mod reordering;
mod selection;
mod specialisation;
mod spirv;
mod vulkan;

use gpu_runtime::prelude::*;
use std::process::{Command, Output};

const CHILD: &str = "GPU_TEST_CHILD";

/// The command that runs only the current test again, where `in_child` is true.
fn child() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([
        "--exact",
        std::thread::current().name().unwrap(),
        "--nocapture",
        "--include-ignored",
    ]);
    command.env(CHILD, "1").env("GPU_RUNTIME_CACHE", "off").env_remove("GPU_RUNTIME_DEVICE");
    command
}

fn in_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

#[track_caller]
fn succeeded(output: Output) -> String {
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{}\n{out}\n{err}", output.status);
    out
}

/// Runs a child, and returns what it printed.
#[track_caller]
fn passed(command: &mut Command) -> String {
    let printed = succeeded(command.output().unwrap());
    assert!(printed.contains("1 passed"), "{printed}");
    printed
}

/// The rest of the line that first has this label.
fn after<'a>(label: &str, printed: &'a str) -> &'a str {
    let (_, rest) =
        printed.split_once(label).unwrap_or_else(|| panic!("no `{label}` in {printed}"));
    rest.lines().next().unwrap()
}

/// Runs `test` in a process of its own, with these variables.
fn alone(variables: &[(&str, &str)], test: impl FnOnce()) {
    if in_child() { test() } else { drop(passed(child().envs(variables.iter().copied()))) }
}

/// Requires an error of this kind, whose text has all these parts.
#[track_caller]
fn assert_error<T>(outcome: gpu_runtime::Result<T>, kind: ErrorKind, parts: &[&str]) {
    let Err(error) = outcome else { panic!("expected {kind:?} with {parts:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error} lacks {parts:?}");
}

#[track_caller]
fn assert_refused<T>(outcome: gpu_runtime::Result<T>, parts: &[&str]) {
    assert_error(outcome, ErrorKind::Refused, parts);
}

fn first_opencl() -> Device {
    devices::driven().into_iter().find(Device::is_opencl).unwrap()
}

#[kernel]
fn add(amount: u32, v: &mut [u32]) {
    #[parallel]
    for i in 0..v.len() {
        v[i] += amount;
    }
}
