//! The timely operator, and a cluster of two processes on loopback.

use crate::examples::example;
use crate::succeeded;
use gpu_runtime::prelude::*;
use gpu_runtime::timely::MapKernel;
use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Stdio};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use timely::dataflow::operators::{Inspect, Probe};
use timely::dataflow::{InputHandleVec, ProbeHandle, StreamVec};

/// Collects a stream's records, each with its time.
fn collected<D: Clone + 'static>(
    stream: StreamVec<'_, u64, D>,
    probe: &ProbeHandle<u64>,
) -> Rc<RefCell<Vec<(u64, D)>>> {
    let all = Rc::new(RefCell::new(Vec::new()));
    let sink = Rc::clone(&all);
    let collect = stream.inspect_core(move |event| {
        if let Ok((stamp, records)) = event {
            sink.borrow_mut()
                .extend(records.iter().map(|record| (*stamp.least().unwrap(), record.clone())));
        }
    });
    collect.probe_with(probe);
    all
}

#[test]
fn a_result_may_be_larger_than_a_message() {
    timely::execute_directly(|worker| {
        let (mut input, probe) = (InputHandleVec::new(), ProbeHandle::new());
        let results = worker.dataflow(|scope| {
            let widen = |device: &Device, x: &[u8], y: &mut [Wide]| {
                gpu!(|i| y[i].0[69_999] = x[i]).over(x.len()).on(device).run()
            };
            collected(input.to_stream(scope).map_kernel(2, widen).0, &probe)
        });
        input.send(7);
        input.advance_to(1);
        worker.step_while(|| probe.less_than(input.time()));
        assert_eq!(Vec::from_iter(results.borrow().iter().map(|it| it.1.0[69_999])), [7]);
    });

    #[device]
    #[derive(Clone, Copy)]
    struct Wide([u8; 70_000]);
}

#[test]
fn every_record_comes_out_at_its_time_as_a_result_or_in_a_failure() {
    let workers = timely::execute(timely::Config::process(2), |worker| {
        let (mut input, probe, batches) =
            (InputHandleVec::new(), ProbeHandle::new(), Arc::new(Mutex::new(Vec::new())));
        let sizes = Arc::clone(&batches);
        let (results, failures) = worker.dataflow(|scope| {
            let (results, failures) =
                input.to_stream(scope).map_kernel(4, move |device, x: &[u32], y: &mut [u32]| {
                    sizes.lock().unwrap().push((x.len(), device.is_opencl()));
                    gpu!(|i| y[i] = 60 / x[i]).over(x.len()).on(device).run()
                });
            (collected(results, &probe), collected(failures, &probe))
        });
        // The first batch has two times, and the last is flushed because its time is complete.
        for (time, records) in [(1, &[1, 2, 3][..]), (2, &[4, 5, 0, 6, 6, 10])] {
            input.send_batch(&mut records.to_vec());
            input.advance_to(time);
        }
        worker.step_while(|| probe.less_than(input.time()));
        assert_eq!(*batches.lock().unwrap(), [(4, true), (4, true), (1, true)]);
        assert_eq!(*results.borrow(), [(0, 60), (0, 30), (0, 20), (1, 15), (1, 6)]);
        let [(1, failure)] = &failures.borrow()[..] else { panic!("{failures:?}") };
        let text = failure.error.to_string();
        assert!(
            text.starts_with(&format!("worker {}:", worker.index()))
                && text.ends_with("attempt to divide by zero")
        );
        assert_eq!(failure.records, [5, 0, 6, 6]);
    });
    workers.unwrap().join().into_iter().for_each(Result::unwrap);
}

#[test]
fn streams_hold_marked_types() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Reading {
        Missing,
        Celsius(f32),
    }

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Sample {
        sensor: u8,
        tenths: i64,
    }

    #[device]
    fn read(sample: Sample) -> Reading {
        if sample.sensor == 0 {
            Reading::Missing
        } else {
            Reading::Celsius(sample.tenths as f32 / 10.0)
        }
    }

    timely::execute_directly(|worker| {
        let (mut input, probe) = (InputHandleVec::new(), ProbeHandle::new());
        let results = worker.dataflow(|scope| {
            let (results, _) =
                input.to_stream(scope).map_kernel(2, |device, x: &[Sample], y: &mut [Reading]| {
                    assert!(device.is_opencl());
                    gpu!(|i| y[i] = read(x[i])).over(x.len()).on(device).run()
                });
            collected(results, &probe)
        });
        let samples =
            [(3, 215), (0, 9), (1, -40)].map(|(sensor, tenths)| Sample { sensor, tenths });
        input.send_batch(&mut samples.to_vec());
        input.advance_to(1);
        worker.step_while(|| probe.less_than(input.time()));
        assert_eq!(*results.borrow(), samples.map(|it| (0, read(it))));
    });
}

fn two_processes(folder: &Path, rounds: &str) -> [Child; 2] {
    let listeners = [0; 2].map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    std::fs::write(
        folder.join("hosts"),
        listeners.map(|it| format!("{}\n", it.local_addr().unwrap())).concat(),
    )
    .unwrap();
    [("0", "opencl"), ("1", "threads")].map(|(process, device)| {
        let mut command = example("kmeans_cluster", folder);
        command.args([
            "-n", "2", "-w", "2", "-h", "hosts", "-p", process, "--points", "20001", "--rounds",
            rounds,
        ]);
        command
            .env("GPU_RUNTIME_DEVICE", device)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    })
}

#[test]
fn two_processes_agree_with_one() {
    let centres = |printed: String| {
        printed
            .lines()
            .filter(|line| line.starts_with("centre"))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let folder = tempfile::tempdir().unwrap();
    let alone = centres(succeeded(
        example("kmeans_cluster", folder.path())
            .args(["--points", "20001", "--rounds", "5"])
            .output()
            .unwrap(),
    ));
    let [first, second] = two_processes(folder.path(), "5")
        .map(|child| centres(succeeded(child.wait_with_output().unwrap())));
    assert_eq!((alone.len(), first, second), (8, alone, Vec::new()));
}

#[test]
fn when_one_process_is_killed_the_other_ends_with_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let [mut survivor, mut victim] = two_processes(folder.path(), "1000000000");
    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("points on device")));
    victim.kill().and_then(|()| victim.wait()).unwrap();
    let has_ended = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        survivor.try_wait().unwrap().is_some()
    });
    survivor.kill().unwrap();
    let output = survivor.wait_with_output().unwrap();
    assert!(has_ended && output.status.code() == Some(1), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).starts_with("error: "));
}
