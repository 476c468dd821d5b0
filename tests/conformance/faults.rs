//! What panics in Rust is an error, with Rust's message and the line.

use crate::{RunOn, assert_error, everywhere, plainly};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};

#[test]
fn an_index_out_of_bounds_names_its_line_and_touches_nothing_else() {
    const LINE: u32 = line!() + 4;
    #[kernel]
    fn shift(a: &[i32], out: &mut [i32]) {
        let i = global_id(0);
        out[i] = a[i + 1];
    }
    everywhere(|device| {
        let (mut out, place) = ([7; 8], format!("{}:{LINE}:", file!()));
        let outcome = shift(&[1; 4], &mut out[..4]).over(4).run_on(device);
        assert_error(
            outcome,
            ErrorKind::Fault,
            &["index out of bounds: the len is 4 but the index is 4", &place],
        );
        assert_error(
            shift(&[1; 9], &mut out[2..4]).over(8).run_on(device),
            ErrorKind::Fault,
            &["the len is 2"],
        );
        assert_error(
            shift(&[], &mut out[..0]).over(1).run_on(device),
            ErrorKind::Fault,
            &["the len is 0 but the index is 1"],
        );
        assert_eq!(out[4..], [7; 4]);
        shift(&[1, 2, 3], &mut out).over(2).run_on(device)?;
        assert_eq!(out[..2], [2, 3]);
        Ok(())
    });
}

#[device]
#[allow(clippy::all)]
fn assertion(which: i32, x: f32) -> i32 {
    match which {
        0 => assert!(x > 2.0 && [which, 1][0] < 0),
        1 => assert!(x > 2.0, "too {{small}}"),
        2 => assert_eq!(x, 0.1),
        3 => assert_ne!(-which, -3, "with a note"),
        4 => debug_assert!(which == 0),
        5 => debug_assert_eq!(which > 0, false),
        6 => panic!("gave up"),
        7 => panic!(),
        8 => unreachable!(),
        9 => unreachable!("never"),
        10 => todo!(),
        11 => for _ in (0..1).step_by(which as usize - 11) {},
        12 => return [1, 2][which as usize],
        _ => {}
    }
    which
}

#[test]
fn assertions_have_rust_s_messages() {
    everywhere(|device| {
        for which in 0..14 {
            let mut out = [0];
            let outcome = gpu!(|i| out[i] = assertion(which, 1.5)).over(1).run_on(device);
            match plainly(|| assertion(which, 1.5)) {
                Ok(value) => assert_eq!(outcome.map(|_| out)?, [value]),
                Err(message) => {
                    assert_error(outcome, ErrorKind::Fault, &[&format!(": {message}"), file!()])
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_fault_ends_the_loops_that_it_spoils() {
    #[kernel]
    fn search(x: &[u32], out: &mut [u32]) {
        let mut at = 0;
        while x[at] != 7 {
            at += 1;
        }
        for k in 0..usize::MAX {
            out[0] ^= x[k];
        }
    }
    everywhere(|device| {
        for x in [[1, 2], [1, 7]] {
            assert_error(
                search(&x, &mut [0]).over(1).run_on(device),
                ErrorKind::Fault,
                &["the len is 2 but the index is 2"],
            );
        }
        Ok(())
    });
}

#[test]
fn the_earliest_pass_is_reported_and_later_ones_do_not_hang() {
    #[kernel]
    fn steps(table: &[u32], step: &mut [u32]) {
        let mut left = 6;
        while left != 0 {
            left = u32::wrapping_sub(left, step[0]);
        }
        step[0] = table[10 * pass_id()];
    }
    everywhere(|device| {
        let outcome = steps(&[2; 11], &mut [2]).over(1).passes(5).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["the index is 20"]);
        Ok(())
    });
}

#[test]
fn the_lets_before_a_nest_fault_too_but_unreached_bounds_do_not() {
    #[kernel]
    fn rows(rows: usize, out: &mut [usize]) {
        let last = 10 % (rows ^ 1);
        #[parallel]
        for y in 0..rows {
            #[parallel]
            for x in 0..out.len() / rows {
                out[y * 2 + x] = last;
            }
        }
    }
    everywhere(|device| {
        assert_error(
            rows(1, &mut [0; 2]).run_on(device),
            ErrorKind::Fault,
            &["with a divisor of zero"],
        );
        rows(0, &mut [0; 2]).run_on(device).map(drop)
    });
}

#[test]
fn a_fault_ends_a_launch_of_endless_passes() {
    everywhere(|device| {
        let mut out = [0u8; 3];
        let launch = gpu!(|i| out[i + pass_id()] = 1).over(1).passes(usize::MAX);
        assert_error(launch.run_on(device), ErrorKind::Fault, &["the len is 3 but the index is 3"]);
        Ok(())
    });
}

#[device]
#[derive(Clone, Copy)]
struct Share(u32);

#[device]
impl std::ops::Div for Share {
    type Output = u32;

    fn div(self, other: Self) -> u32 {
        self.0 / other.0
    }
}

#[device]
impl Share {
    fn of(self, parts: u32) -> u32 {
        self / Share(parts)
    }
}

#[device]
fn sum_of_shares(parts: u32) -> u32 {
    (1..4).map(|whole| Share(whole).of(parts)).sum()
}

#[test]
fn a_fault_in_a_helper_names_the_kernel_s_call() {
    const FIRST: u32 = line!() + 4;
    #[kernel]
    #[rustfmt::skip]
    fn calls(parts: &[u32], out: &mut [u32]) {
        let ahead = sum_of_shares(parts[0]);
        #[parallel]
        for it in out.iter_mut() { *it = ahead + sum_of_shares(parts[1])
            + sum_of_shares(parts[2])
            + Share(6).of(parts[3])
            + Share(6) / Share(parts[4])
            + 6 / parts[5];
        }
    }
    everywhere(|device| {
        let mut out = Buffer::zeroed(device, 70)?;
        for (zero, line) in [0, 2, 3, 4, 5, 6].into_iter().map(|it| FIRST + it).enumerate() {
            let parts = std::array::from_fn::<_, 6, _>(|at| u32::from(at != zero));
            let parts = Buffer::from_slice(device, &parts)?;
            let place = match zero {
                5 => format!("kernel panicked at {}:{line}: ", file!()),
                _ => format!("in the call at {}:{line}: kernel panicked at", file!()),
            };
            for variant in [Force::Checked, Force::Plain, Force::Interleaved(0)] {
                let error = with_variant(calls(&parts, &mut out), variant).run().unwrap_err();
                assert!(error.to_string().contains(&place), "`{error}` lacks `{place}`");
                assert_eq!(error.to_string().contains("in the call"), zero < 5, "{error}");
            }
            calls(&parts, &mut out).enqueue()?;
            assert_error(out.to_vec(), ErrorKind::Fault, &[&place]);
        }
        Ok(())
    });
}
