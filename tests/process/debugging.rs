//! The plain device, a debugger on it, and the streams that kernels print to.

use crate::{alone, child, devices, in_child, succeeded};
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
                assert!(x.to_vec().is_err());
                divide(&mut x).run()
            });
            assert!(outcome.unwrap_err().to_string().contains("divide by zero"));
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

#[cfg(debug_assertions)]
mod plain {
    use gpu_runtime::algorithms::{inclusive_sum, sort};
    use gpu_runtime::prelude::*;
    use gpu_runtime::{Error, Result};
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    fn run(launch: Launch) -> Result<()> {
        let report = launch.on(&Device::plain()).run()?;
        assert_eq!(report.device().kind(), DeviceKind::Plain);
        assert!(report.to_string().contains("as it was written"), "{report}");
        Ok(())
    }

    #[kernel]
    fn dot<T: Scalar>(x: &[T], y: &[T], #[reduce(add)] total: &mut T) {
        let len = x.len();
        assert_eq!(len, y.len(), "of {len}");
        #[parallel]
        for i in 0..len {
            *total += x[i] * y[i];
        }
    }

    #[test]
    fn it_is_found_by_name_and_is_not_listed() {
        assert_eq!(Device::find("plain"), Ok(Device::plain()));
        assert!(!Device::all().contains(&Device::plain()));
    }

    #[test]
    fn a_loop_style_kernel_is_just_the_function() -> Result<()> {
        let (x, mut total) = (Vec::from_iter((0..999).map(|it| it as f32 / 7.0)), 1.0);
        run(dot(&x, &x, &mut total).passes(2))?;
        assert_eq!(total, x.iter().chain(&x).fold(1.0, |sum, it| sum + it * it));
        let mut total = 9;
        run(dot(&[2, 3], &[4, 5], &mut total).afresh().batch(8))?;
        assert_eq!(total, 23);
        run(dot(&[], &[], &mut total))
    }

    #[test]
    fn a_work_item_has_its_ids_and_its_atomics() -> Result<()> {
        #[kernel]
        fn ids(out: &mut [(usize, usize, usize)], turns: &mut [u32], count: &[AtomicU32]) {
            let at = global_id(1) * global_size(0) + global_id(0);
            let x = group_id(0) * local_size(0) + local_id(0);
            out[at] = (x, group_id(1) * 10 + num_groups(0), out[at].2 + pass_id());
            turns[at] = count[0].fetch_add(1, Relaxed);
        }
        let (mut out, mut turns, mut count) = ([(0, 0, 0); 12], [0; 12], [0]);
        run(ids(&mut out, &mut turns, &mut count).over([6, 2]).group([2, 1]).passes(3))?;
        assert_eq!(out, std::array::from_fn(|at| (at % 6, at / 6 * 10 + 3, 3)));
        assert_eq!((turns, count), (std::array::from_fn(|at| 24 + at as u32), [36]));
        assert_eq!(pass_id(), 0);
        Ok(())
    }

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Cell {
        Empty,
        Full(u8, f32),
    }

    #[device]
    fn sum_of(row: &[u8]) -> u8 {
        row.iter().sum()
    }

    #[test]
    fn a_closure_takes_buffers_views_fields_and_enums() -> Result<()> {
        const TABLE: [f32; 2] = [0.5, 1.5];
        let (device, settings) = (Device::plain(), (2u8, vec![1u8, 2]));
        let (mut cells, old) = (Buffer::from_slice(&device, &[Cell::Empty; 4])?, [Some(7u8), None]);
        let mut view = cells.view_mut(1..3)?;
        run(gpu!(|i: usize| {
            let own = old[i].unwrap_or(settings.0) + sum_of(&settings.1);
            assert!(matches!(view[i], Cell::Empty), "{:?}", view[i]);
            view[i] = Cell::Full(own, TABLE[i]);
        })
        .over(2))?;
        gpu!(|i| cells[i] = cells[i + 2]).over(1).enqueue()?;
        let [first, second] = [Cell::Full(10, 0.5), Cell::Full(5, 1.5)];
        assert_eq!(cells.to_vec()?, [second, first, second, Cell::Empty]);
        Ok(())
    }

    #[test]
    fn plans_and_algorithms_run_on_it() -> Result<()> {
        let (device, mut graph, step) = (Device::plain(), Graph::new(), 1u32);
        let (mut x, mut sums) = (graph.input("x", vec![3u32, 1, 2]), graph.temporary("sums", 3));
        let mut total = graph.output("total", 1);
        graph.task("add", gpu!(|i| x[i] += step).over(3))?;
        graph.task("sort", sort(&mut x))?;
        graph.task("scan", inclusive_sum(&x, &mut sums))?;
        graph.task("dot", dot(&x, &sums, &mut total).afresh())?;
        let mut plan = graph.snapshot().plan();
        assert_eq!(plan.on(&device).set_scalars("step", 2u32)?.execute()?.device(), &device);
        assert_eq!(plan.host(&total)?, [3 * 3 + 4 * 7 + 5 * 12]);
        Ok(())
    }

    #[test]
    fn a_panic_is_a_panic_and_leaves_the_device_usable() -> Result<()> {
        let message = |launch: Launch| {
            *catch_unwind(AssertUnwindSafe(|| run(launch)))
                .unwrap_err()
                .downcast::<String>()
                .unwrap()
        };
        assert!(
            message(dot(&[1], &[], &mut 0)).starts_with("assertion `left == right` failed: of 1")
        );
        let mut x = Buffer::<u8>::zeroed(&Device::plain(), 2)?;
        let expected = "index out of bounds: the len is 2 but the index is 2";
        assert_eq!(message(gpu!(|i| x[i] += 1).over(3)), expected);
        run(gpu!(|i| x[i] += 1).over(2))?;
        assert_eq!(x.to_vec()?, [2, 2]);
        Ok(())
    }

    #[test]
    fn barriers_and_shares_of_a_range_are_refused() {
        #[kernel]
        fn waits(x: &mut [u32]) {
            #[local]
            let mut tile = [0; local_size(0)];
            tile[local_id(0)] = 1;
            barrier();
            x[global_id(0)] = tile[0];
        }
        let says = |error: Error, words| {
            error.kind() == ErrorKind::Refused && error.to_string().contains(words)
        };
        assert!(says(run(waits(&mut [0]).over(1).group(1)).unwrap_err(), "barriers"));
        let shared = dot(&[1], &[1], &mut 0).across(&[Device::plain()]).run();
        assert!(says(shared.unwrap_err(), "only whole launches"));
    }
}
