//! A debugger on the plain device, and the streams that kernels print to.

use crate::{alone, assert_error, child, devices, in_child, succeeded};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::printed;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAM: &str = "tests/process/programs/stepped.rs";

/// Builds the program with rustc alone, since the tests' own profile may have no debug information.
fn built(folder: &Path, options: &[&str]) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--example", "devices", "--message-format=json"]);
    cargo.args(cfg!(not(debug_assertions)).then_some("--release"));
    let messages = succeeded(cargo.output().unwrap());
    let mut messages = messages.lines().map(|it| it.parse::<serde_json::Value>().unwrap());
    let runtime = messages.find(|it| it["target"]["name"] == "gpu_runtime").unwrap();
    let library = Path::new(runtime["filenames"][0].as_str().unwrap());
    let (program, own) = (folder.join("stepped"), std::env::current_exe().unwrap());
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition", "2024", PROGRAM, "-o"]).arg(&program).args(options);
    rustc.arg("--extern").arg(format!("gpu_runtime={}", library.display()));
    succeeded(rustc.arg("-L").arg(own.parent().unwrap()).output().unwrap());
    program
}

#[test]
fn gdb_stops_in_a_kernel_shows_its_variables_and_steps_into_a_helper() {
    let source = std::fs::read_to_string(PROGRAM).unwrap();
    let [helper, kernel, closure] = ["helper", "kernel", "closure"].map(|place| {
        let line = source.lines().position(|it| it.ends_with(&format!("// in the {place}")));
        format!("stepped.rs:{}", line.unwrap() + 1)
    });
    let folder = tempfile::tempdir().unwrap();
    let commands = [
        &format!("break {kernel} if i == 1"),
        &format!("break {closure}"),
        "run",
        "print shifted",
        "step",
        "backtrace 2",
        "continue",
        "print offset",
        "delete",
        "continue",
    ];
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx"]).args(commands.iter().flat_map(|it| ["-ex", it]));
    gdb.arg(built(folder.path(), &["-g"])).env("GPU_RUNTIME_DEVICE", "plain");
    let session = succeeded(gdb.output().expect("this test needs gdb"));
    let has_line =
        |parts: &[&str]| session.lines().any(|it| parts.iter().all(|part| it.contains(part)));
    let expected: [&[&str]; 6] = [
        &["Breakpoint 1, stepped::shrink::shrink", &kernel],
        &["$1 = 5"],
        &["#0", "stepped::halved (value=5)", &helper],
        &["#1", "stepped::shrink::shrink", &kernel],
        &["$2 = 0.25"],
        &["plain gives [1.25, 2.75, 4.25]"],
    ];
    expected.iter().for_each(|parts| assert!(has_line(parts), "no {parts:?} in:\n{session}"));
    assert!(!session.contains("locations"), "a breakpoint is in generated code too:\n{session}");
}

#[test]
fn a_build_without_debug_assertions_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let mut program = Command::new(built(folder.path(), &["-C", "debug-assertions=off"]));
    let output = program.env("GPU_RUNTIME_DEVICE", "plain").output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && error.contains("without debug assertions"), "{error}");
}

#[test]
fn lines_reach_the_real_streams_and_a_test_s_capture() {
    if in_child() {
        for device in devices::devices() {
            let launch = gpu!(|i| {
                println!("out {i}");
                eprintln!("error {i}");
            });
            assert_eq!(launch.over(2).on(&device).run().unwrap().device(), &device);
        }
        return;
    }
    let (output, count) = (child().output().unwrap(), devices::devices().len());
    assert_eq!(String::from_utf8_lossy(&output.stderr), "error 0\nerror 1\n".repeat(count));
    assert!(succeeded(output).contains(&"out 0\nout 1\n".repeat(count)));

    let (command, mut captured) = (child(), Command::new(std::env::current_exe().unwrap()));
    captured.args(command.get_args().filter(|it| *it != "--nocapture")).env(crate::CHILD, "1");
    let shown = succeeded(captured.env_remove("RUST_TEST_NOCAPTURE").output().unwrap());
    assert!(shown.contains("1 passed") && !shown.contains("out 0"), "{shown}");
}

/// Any thread's wait for a device prints what was queued on it, so no other test may run beside this one.
#[test]
fn queued_lines_come_at_a_wait_and_end_at_a_fault() {
    #[kernel]
    fn divide(x: &mut [u32]) {
        println!("{} items", x.len());
        #[parallel]
        for v in x {
            println!("dividing by {v}");
            *v = 1 / *v;
        }
    }
    alone(&[], || {
        for device in devices::devices() {
            let mut x = Buffer::from_slice(&device, &[2]).unwrap();
            let (outcome, [out, _]) = printed(|| {
                (0..4).for_each(|_| divide(&mut x).enqueue().unwrap());
                assert_error(x.to_vec(), ErrorKind::Fault, &["divide by zero"]);
                divide(&mut x).run()
            });
            assert_error(outcome, ErrorKind::Fault, &["divide by zero"]);
            assert_eq!(out, "1 items\ndividing by 2\n1 items\ndividing by 0\n", "on {device}");

            let (outcome, [out, _]) = printed(|| {
                for n in 0..200 {
                    gpu!(|i| println!("{}", 2 * n + i)).over(2).on(&device).enqueue()?;
                }
                device.sync()
            });
            assert_eq!((outcome, out), (Ok(()), (0..400).map(|n| format!("{n}\n")).collect()));
        }
    });
}
