//! The device that names both sides of a race.

use crate::{RunOn, assert_error};
use gpu_runtime::prelude::*;

#[test]
fn a_race_names_the_array_the_index_both_items_and_both_lines() {
    const LINE: u32 = line!() + 4;
    #[kernel]
    fn smear(v: &mut [u32]) {
        let i = global_id(0);
        let next = v[i + 1];
        v[i] = next;
    }
    let read = format!("work-item 0 reads it at {}:{LINE}", file!());
    let write = format!("work-item 1 writes it at {}:{}", file!(), LINE + 1);
    let outcome = smear(&mut [0, 1, 2, 3]).over(3).run_on(&Device::racecheck());
    assert_error(outcome, ErrorKind::Race, &["`v[1]`", &read, &write]);
}

#[device]
fn put(v: &mut [(usize, bool)], at: usize, value: usize) {
    v[at] = (value, true);
}

#[test]
fn writes_in_helpers_are_seen_and_shared_reads_are_no_race() {
    let (device, mut v) = (&Device::racecheck(), [(0, false); 4]);
    let outcome = gpu!(|x, y| put(&mut v, x + y, x)).over([2, 2]).run_on(device);
    assert_error(outcome, ErrorKind::Race, &["`v[1]`", "[1, 0]", "[0, 1]"]);
    gpu!(|i| v[i].0 += v[3].0 + 1).over(3).run_on(device).unwrap();
    assert!(!Device::all().contains(device));
}
