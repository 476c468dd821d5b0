//! Atomic parameters.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering};

macro_rules! methods {
    ($($test:ident $atomic:ident $ty:ident)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn all(cells: &[$atomic], own: &[$atomic], seen: &mut [$ty]) {
                let i = global_id(0);
                let value = (i as $ty).wrapping_sub(100);
                seen[i] = cells[0].fetch_add(1, Ordering::Relaxed);
                cells[1].fetch_sub(2, Ordering::SeqCst);
                cells[2].fetch_min(value, Ordering::Relaxed);
                cells[3].fetch_max(value, Ordering::Relaxed);
                cells[4].fetch_or(1 << (i % 20), Ordering::Relaxed);
                cells[5].fetch_and(!(1 << (i % 2)), Ordering::Relaxed);
                cells[6].fetch_xor(value, Ordering::Relaxed);
                let (mut expected, mut is_done) = (cells[7].load(Ordering::Acquire), false);
                while !is_done {
                    match cells[7].compare_exchange_weak(expected, expected + 3, Ordering::AcqRel, Ordering::Relaxed) {
                        Ok(_) => is_done = true,
                        Err(found) => expected = found,
                    }
                }
                own[i].store(6, Ordering::Release);
                let swapped = own[i].swap(12, Ordering::Relaxed) + own[i].fetch_nand(5, Ordering::Relaxed);
                assert!(own[i].compare_exchange(0, 1, Ordering::Relaxed, Ordering::Relaxed).is_err());
                assert!(own[i].compare_exchange(!4, swapped, Ordering::Relaxed, Ordering::Relaxed).is_ok());
            }
            everywhere(|device| {
                let (mut cells, mut own, mut seen) = ([0, 1000, 50, 50, 0, 15, 0, 0], [0; 300], [0; 300]);
                all(&mut cells, &mut own, &mut seen).over(300).run_on(device)?;
                let values = || (0..300).map(|i: $ty| i.wrapping_sub(100));
                let (least, greatest) = (values().min().unwrap(), values().max().unwrap());
                assert_eq!(cells, [300, 400, least, greatest, 0xF_FFFF, 12, values().fold(0, |a, b| a ^ b), 900]);
                seen.sort_unstable();
                assert!(seen.into_iter().eq(0..300) && own == [18; 300]);
                assert_error(all(&mut [0; 1], &mut own, &mut seen).over(1).run_on(device), ErrorKind::Fault, &["the len is 1 but the index is 1"]);
                Ok(())
            });
        }
    )*};
}

/// Each item reads the values of those that it sees to be ready, in other groups too.
#[test]
fn a_value_behind_a_flag_is_never_stale() {
    #[kernel]
    fn publish(values: &[AtomicU32], ready: &[AtomicU32], stale: &mut [u32]) {
        let (i, n) = (global_id(0), values.len());
        values[i].store(1, Ordering::Relaxed);
        ready[i].store(1, Ordering::Release);
        for step in 0..8 {
            let other = (i + 331 * step) % n;
            if ready[other].load(Ordering::Acquire) == 1 {
                stale[i] += 1 - values[other].load(Ordering::Relaxed);
            }
        }
    }
    everywhere(|device| {
        let n = 1 << if crate::devices::thinning() > 1 { 8 } else { 16 };
        let [mut values, mut ready, mut stale] = [0; 3].map(|_| vec![0; n]);
        publish(&mut values, &mut ready, &mut stale).over(n).run_on(device)?;
        assert!(ready.iter().all(|it| *it == 1) && stale.iter().all(|it| *it == 0));
        Ok(())
    });
}

methods!(of_u32 AtomicU32 u32 of_i32 AtomicI32 i32 of_u64 AtomicU64 u64 of_i64 AtomicI64 i64);

#[test]
fn an_index_is_checked_ahead_of_the_arguments() {
    #[kernel]
    fn add(which: u32, at: usize, terms: &[u32], sums: &[AtomicU32]) {
        if which == 0 {
            sums[at].fetch_add(terms[at + 1], Ordering::Relaxed);
        } else {
            sums[at].fetch_add(terms[at + 1..][0], Ordering::Relaxed);
        }
    }
    everywhere(|device| {
        for which in 0..2 {
            let outcome = add(which, 5, &[1; 3], &mut [0; 2]).over(1).run_on(device);
            assert_error(outcome, ErrorKind::Fault, &["the len is 2 but the index is 5"]);
            let mut sums = [0; 2];
            add(which, 1, &[1, 2, 3], &mut sums).over(2).run_on(device)?;
            assert_eq!(sums, [0, 6]);
        }
        Ok(())
    });
}
