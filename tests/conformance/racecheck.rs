//! The device that looks for data races.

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
    let (read, write) = (
        format!("work-item 0 reads it at {}:{LINE}", file!()),
        format!("work-item 1 writes it at {}:{}", file!(), LINE + 1),
    );
    assert_error(
        smear(&mut [0; 4]).over(3).run_on(&Device::racecheck()),
        ErrorKind::Race,
        &["`v[1]`", &read, &write],
    );
    // The same race is no undefined behaviour on threads.
    let mut v: Vec<u32> = (0..1_000_001).collect();
    smear(&mut v).over(1_000_000).run_on(&Device::threads()).unwrap();
    assert!(v.iter().zip(0..).all(|(value, at)| (at..=1_000_000).contains(value)));
}

#[kernel]
fn reverse(waits: bool, stride: usize, v: &mut [u32]) {
    #[local]
    let mut tile = [0; 4];
    let (me, start) = (local_id(0), group_id(0) * stride);
    tile[me] = v[start + me];
    if waits {
        barrier();
    }
    v[start + me] = tile[3 - me];
}

#[test]
fn a_barrier_orders_a_group_and_nothing_else() {
    let (device, mut v) = (&Device::racecheck(), [1, 2, 3, 4, 5, 6, 7, 8]);
    reverse(true, 4, &mut v).over(8).group(4).passes(3).run_on(device).unwrap();
    assert_eq!(v, [4, 3, 2, 1, 8, 7, 6, 5]);
    assert_error(
        reverse(false, 4, &mut v).over(8).group(4).run_on(device),
        ErrorKind::Race,
        &["`tile["],
    );
    assert_error(
        reverse(true, 3, &mut v).over(8).group(4).run_on(device),
        ErrorKind::Race,
        &["`v[3]`", "work-item 3", "work-item 4"],
    );
}

#[device]
fn put(v: &mut [usize], at: usize) {
    v[at] = at;
}

#[test]
fn writes_in_helpers_are_seen_and_shared_reads_are_no_race() {
    let (device, mut v) = (&Device::racecheck(), [0; 4]);
    let outcome = gpu!(|x, y| put(&mut v, x + y)).over([2, 2]).run_on(device);
    assert_error(outcome, ErrorKind::Race, &["`v[1]`", "[1, 0]", "[0, 1]"]);
    gpu!(|i| v[i] += v[3]).over(3).run_on(device).unwrap();
    assert!(!Device::all().contains(device));
}
