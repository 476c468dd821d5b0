//! Large private arrays, and the copies of them that an unoptimised build makes.

use crate::{RunOn, assert_error, devices::devices};
use gpu_runtime::prelude::*;

const LEN: usize = 60_000;

macro_rules! both {
    ($($value:literal)*) => {
        #[kernel]
        fn in_a_nest(out: &mut [u32]) {
            #[parallel]
            for i in 0..out.len() {
                let mut sum = 0;
                let mut table;
                $(table = [$value; LEN]; sum += table[out[i] as usize];)*
                out[i] = sum;
            }
        }

        #[kernel]
        fn ahead_of_a_nest(at: usize, out: &mut [u32]) {
            let total = {
                let mut sum = 0;
                let mut table;
                $(table = [$value; LEN]; sum += table[at];)*
                sum
            };
            #[parallel]
            for i in 0..out.len() {
                out[i] = total;
            }
        }
    };
}

both!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);

#[test]
fn a_kernel_needs_no_room_on_its_caller_s_stack() {
    let test = || {
        let hosts = [Device::threads(), Device::sequential(), Device::racecheck()];
        for device in hosts {
            let mut out = [0; 64];
            in_a_nest(&mut out).run_on(&device).unwrap();
            assert_eq!(out, [300; 64]);
            out = [0; 64];
            ahead_of_a_nest(7, &mut out).run_on(&device).unwrap();
            assert_eq!(out, [300; 64]);
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn many_temporaries_run_or_are_refused_by_a_gpu() {
    for device in &devices() {
        let mut out = [0; 64];
        match in_a_nest(&mut out).run_on(device) {
            refused @ Err(_) if device.kind() == DeviceKind::Gpu => assert_error(
                refused,
                ErrorKind::Refused,
                &["private memory in the compiled kernel"],
            ),
            ran => assert_eq!(ran.map(|_| out), Ok([300; 64])),
        }
    }
}
