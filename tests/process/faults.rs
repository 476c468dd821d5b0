//! What a device knows of all its queued faults, and futures that nobody waits for.

use crate::devices::{devices, driven};
use crate::{add, alone, assert_error, first_opencl};
use futures_lite::future::block_on;
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, raw};

fn spoilt(device: &Device) -> Buffer<u32> {
    let mut v = Buffer::from_slice(device, &[5, 0, 2]).unwrap();
    gpu!(|i| v[i] = 10 / v[i]).over(3).enqueue().unwrap();
    v
}

#[track_caller]
fn assert_fault<T>(outcome: Result<T>, message: &str) {
    assert_error(outcome, ErrorKind::Fault, &[message]);
}

#[test]
fn sync_gives_each_fault_that_nobody_has_been_given_once() {
    alone(&[], || {
        for device in devices() {
            let (read, mut rewritten) = (spoilt(&device), spoilt(&device));
            let (x, mut later) = (Buffer::from_slice(&device, &[1, -1]).unwrap(), spoilt(&device));
            // On a device this runs on what the fault left, and has one too.
            gpu!(|i| assert!(later[i] > 99, "a consequence")).over(3).enqueue().unwrap();
            add(1, &mut later).enqueue().unwrap();
            gpu!(|i| assert!(x[i] > 0, "it writes nothing")).over(2).enqueue().unwrap();
            rewritten.fill(0).unwrap();
            assert_fault(read.to_vec(), "divide by zero");
            assert_fault(gpu!(|i| assert!(x[i] > 0, "waited for")).over(2).run(), "waited for");

            assert_fault(device.sync(), "divide by zero");
            assert_fault(block_on(device.sync_async()), "divide by zero");
            assert_fault(device.sync(), "it writes nothing");
            device.sync().unwrap();
            assert_fault(later.to_vec(), "divide by zero");
        }
    });
}

#[test]
fn a_dropped_future_has_given_nobody_its_fault() {
    alone(&[], || {
        for device in devices() {
            let v = spoilt(&device);
            let unread = (v.to_vec_async(), device.sync_async());
            // Futures end in order, so those two have their results after this.
            block_on(Buffer::<u8>::zeroed(&device, 1).unwrap().to_vec_async()).unwrap();
            drop(unread);
            assert_fault(device.sync(), "divide by zero");
            assert_fault(v.to_vec(), "divide by zero");

            assert_fault(block_on(spoilt(&device).to_vec_async()), "divide by zero");
            device.sync().unwrap();
        }
    });
}

#[test]
fn a_dropped_future_frees_its_copy() {
    alone(&[], || {
        for device in driven() {
            let frame = Buffer::<u32>::zeroed(&device, 1 << 18).unwrap();
            for _ in 0..100 {
                drop(frame.to_vec_async());
                // The waiter may be reading one.
                assert!(device.bytes_in_use() <= 2 << 20, "{}", device.bytes_in_use());
            }
            block_on(device.sync_async()).unwrap();
            assert_eq!(device.bytes_in_use(), 1 << 20);
        }
    });
}

#[test]
fn hand_written_code_gets_the_fault_every_time() {
    alone(&[], || {
        let (device, source) = (first_opencl(), "__kernel void look(__global uint* a) {}");
        let look = raw::Program::build(&device, source, "").unwrap().kernel("look").unwrap();
        let v = spoilt(&device);
        for _ in 0..2 {
            // SAFETY: the kernel does nothing.
            assert_fault(unsafe { look.over(1).buffer(&v).run() }, "divide by zero");
            assert_fault(raw::memory(&v), "divide by zero");
        }
    });
}
