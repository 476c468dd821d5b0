//! In a debug build an integer reduction faults if its result does not fit, and only then.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

/// Expects a result that does not fit: a fault in a debug build, and otherwise the wrapped value.
#[track_caller]
fn assert_overflows<T: PartialEq + std::fmt::Debug>(
    outcome: gpu_runtime::Result<T>,
    verb: &str,
    wrapped: T,
) {
    match cfg!(debug_assertions) {
        true => assert_error(
            outcome,
            ErrorKind::Fault,
            &[&format!("attempt to {verb} with overflow"), file!()],
        ),
        false => assert_eq!(outcome, Ok(wrapped)),
    }
}

#[kernel]
fn sum<T: Int>(x: &[T], #[reduce(add)] total: &mut T) {
    #[parallel]
    for value in x {
        *total += *value;
    }
}

#[test]
fn a_sum_must_fit_but_its_parts_need_not() {
    macro_rules! limits {
        ($device:ident: $($ty:ty)*) => {$({
            let total = |mut total: $ty, x: &[$ty]| sum(x, &mut total).run_on($device).map(|_| total);
            assert_eq!(total(<$ty>::MAX - 100, &[1; 100])?, <$ty>::MAX);
            assert_overflows(total(<$ty>::MAX - 99, &[1; 100]), "add", <$ty>::MIN);
            assert_overflows(total(0, &[<$ty>::MAX; 512]), "add", <$ty>::MAX.wrapping_mul(256u32 as $ty).wrapping_mul(2));
            if <$ty>::MIN != 0 {
                assert_eq!(total(5, &[<$ty>::MIN, <$ty>::MAX, 1].repeat(999))?, 5);
                assert_overflows(total(<$ty>::MIN, &[0, !0]), "add", <$ty>::MAX);
            }
        })*};
    }
    everywhere(|device| {
        limits!(device: i8 u32 i64 usize);
        Ok(())
    });
}

#[test]
fn bins_may_be_taken_from_and_added_to_in_any_order() {
    #[kernel]
    fn take(from: &[u8], #[reduce(add)] counts: &mut [u16]) {
        #[parallel]
        for place in from {
            counts[*place as usize] -= 300;
            counts[*place as usize ^ 1] += 300;
        }
    }
    everywhere(|device| {
        let after = |mut counts: [u16; 4], from: &[u8]| {
            take(from, &mut counts).run_on(device).map(|_| counts)
        };
        assert_eq!(after([300, 0, 65535, 9], &[0, 1].repeat(700))?, [300, 0, 65535, 9]);
        assert_overflows(after([0, 0, 299, 0], &[2]), "subtract", [0, 0, 65535, 300]);
        let mut counts = Buffer::from_slice(device, &[0u16; 4])?;
        take(&Buffer::from_slice(device, &[1])?, &mut counts).enqueue()?;
        assert_overflows(counts.to_vec(), "subtract", vec![300, 65236, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_product_must_fit() {
    #[kernel]
    fn product(x: &[i64], #[reduce(mul)] total: &mut i64) {
        #[parallel]
        for value in x {
            *total *= value;
        }
    }
    everywhere(|device| {
        let total =
            |mut total: i64, x: &[i64]| product(x, &mut total).run_on(device).map(|_| total);
        assert_eq!(total(-1, &[2; 63])?, i64::MIN);
        assert_eq!(total(7, &[&[0][..], &[i64::MAX; 40]].concat())?, 0);
        assert_overflows(total(1, &[2; 63]), "multiply", i64::MIN);
        assert_overflows(total(3, &[1 << 20; 40]), "multiply", 0);
        Ok(())
    });
}

#[test]
fn batches_passes_and_afresh_count_as_one_sum() {
    everywhere(|device| {
        let (x, mut total) = ([[-100i8; 2], [100; 2]].concat().repeat(200), 100);
        assert!(sum(&x, &mut total).batch(64).run_on(device)?.pieces().len() > 2);
        assert_eq!(total, 100);
        let mut total = -50;
        assert_overflows(
            sum(&[1i8; 178], &mut total).batch(64).run_on(device).map(|_| total),
            "add",
            -128,
        );
        let mut total = 0;
        assert_overflows(
            sum(&[64i8], &mut total).passes(2).run_on(device).map(|_| total),
            "add",
            -128,
        );
        let mut total = Buffer::from_slice(device, &[i8::MAX])?;
        sum(&[1i8, 2], &mut total).afresh().run_on(device)?;
        assert_eq!(total.to_vec()?, [3]);
        Ok(())
    });
}

#[test]
fn an_unmarked_sum_must_fit_too() {
    everywhere(|device| {
        let mut count = [9u8, 0];
        gpu!(|_i| count[1] += 1).over(255).run_on(device)?;
        assert_eq!(count, [9, 255]);
        assert_overflows(
            gpu!(|_i| count[1] += 1).over(3).run_on(device).map(|_| count),
            "add",
            [9, 2],
        );
        Ok(())
    });
}

#[test]
fn what_stands_between_parallel_loops_runs_though_the_inner_is_empty() {
    #[kernel]
    fn scaled(width: usize, factors: &[u8], out: &mut [u8]) {
        #[parallel]
        for row in 0..factors.len() {
            let offset = row as u8 + 254;
            #[parallel]
            for column in 0..width {
                out[row * width + column] = offset;
            }
        }
    }
    #[kernel]
    fn divided(width: usize, divisors: &[u8], out: &mut [u8]) {
        #[parallel]
        for (row, share) in divisors.iter().map(|it| 10 / it).enumerate() {
            #[parallel]
            for column in 0..width {
                out[row * width + column] = share;
            }
        }
    }
    everywhere(|device| {
        scaled(0, &[1; 2], &mut []).run_on(device)?;
        assert_overflows(scaled(0, &[1; 3], &mut []).run_on(device).map(drop), "add", ());
        divided(0, &[1, 2], &mut []).run_on(device)?;
        let outcome = divided(0, &Buffer::from_slice(device, &[1, 0])?, &mut []).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["attempt to divide by zero"]);
        Ok(())
    });
}
