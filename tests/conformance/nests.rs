//! The forms that `#[parallel]` loops and the updates of reductions can take.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

/// Declares a test that runs loops in parallel for each `n`, and compares with plain Rust.
macro_rules! nest {
    ($test:ident, |$n:ident, $x:ident, $out:ident| { $($nest:tt)* }) => {
        #[test]
        #[allow(unused, clippy::all)]
        fn $test() {
            nest!(@both [$n $x $out] [] [] $($nest)*);
            let x: Vec<u32> = (0..200).map(|it| it * 7 % 31).collect();
            everywhere(|device| {
                for n in [0, 1, 5, 13] {
                    let (mut out, mut expected) = (vec![1; 200], vec![1; 200]);
                    plain(n, &x, &mut expected);
                    parallel(n, &x, &mut out).run_on(device)?;
                    assert_eq!(out, expected, "with n = {n}");
                }
                Ok(())
            });
        }
    };
    (@both [$n:ident $x:ident $out:ident] [] [] $([$($head:tt)*])* $body:block) => {
        nest!(@wrap [$n $x $out] [$body] [$body] [] $([$($head)*])*);
    };
    (@wrap $names:tt $marked:tt $plain:tt [$($outer:tt)*] $head:tt $($rest:tt)*) => {
        nest!(@wrap $names $marked $plain [$head $($outer)*] $($rest)*);
    };
    (@wrap $names:tt [$($marked:tt)*] [$($plain:tt)*] [[$({ $($lets:tt)* })? for $($head:tt)*] $($outer:tt)*]) => {
        nest!(@wrap $names
            [$($($lets)*)? #[parallel] for $($head)* { $($marked)* }]
            [$($($lets)*)? for $($head)* { $($plain)* }]
            [$($outer)*]);
    };
    (@wrap [$n:ident $x:ident $out:ident] [$($marked:tt)*] [$($plain:tt)*] []) => {
        #[kernel]
        fn parallel($n: usize, $x: &[u32], $out: &mut [u32]) { $($marked)* }
        fn plain($n: usize, $x: &[u32], $out: &mut [u32]) { $($plain)* }
    };
}

nest!(over_steps, |n, x, out| { [for i in (n..150).step_by(n + 1)] { out[i] += x[i] } });

nest!(over_zipped_elements, |n, x, out| {
    [for (i, (to, from)) in out.iter_mut().zip(&x[n..]).enumerate()] { *to += from + i as u32 }
});

nest!(over_chunks_of_which_the_last_is_short, |n, x, out| {
    [for (to, from) in out.chunks_mut(n + 1).zip(x.chunks(n + 2))] {
        to[to.len() - 1] += from.iter().sum::<u32>()
    }
});

nest!(over_rows_and_then_their_elements, |n, x, out| {
    [for (r, row) in out.chunks_exact_mut(n + 1).enumerate()]
    [{ let scale = x[r] + 1; } for (c, to) in row.iter_mut().enumerate()]
    { *to += scale * x[c] }
});

nest!(over_the_elements_of_uneven_rows, |n, x, out| {
    [for (r, row) in out.chunks_mut(n + 2).enumerate()] [for to in row] { *to += x[r] }
});

nest!(over_a_triangle, |n, x, out| {
    [for r in 0..n] [{ let first = r * n; } for c in r / 2..=r] { out[first + c] += x[r] * x[c] }
});

nest!(over_bounds_that_are_data, |n, x, out| {
    [for r in 0..n] [for c in 0..x[r] as usize % 13] { out[r * 13 + c] += 1 + c as u32 }
});

nest!(after_a_let_that_reads_what_the_loop_writes, |n, x, out| {
    [for r in 0..n] [{ let old = out[r * 13]; } for c in 0..13] { out[r * 13 + c] += old }
});

#[device]
#[derive(Clone, Copy)]
struct Cursor<'a> {
    data: &'a [u32],
    at: usize,
}

#[device]
impl Cursor<'_> {
    fn read(&mut self) -> u32 {
        self.at += 1;
        self.data[self.at]
    }
}

#[device]
struct Counts<'a>(&'a mut [u32]);

#[device]
impl Counts<'_> {
    fn count(&mut self, at: usize) -> u32 {
        self.0[at] += 1;
        1
    }

    fn width(&self) -> usize {
        self.0.len() / 15
    }

    fn row_mut(&mut self, row: usize) -> &mut [u32] {
        &mut self.0[row * 13..][..13]
    }
}

#[device]
fn element(all: &mut [u32], at: usize) -> &mut u32 {
    &mut all[at]
}

nest!(after_a_let_of_a_view_that_the_loop_changes, |n, x, out| {
    [{ let all = Cursor { data: x, at: 0 }; } for r in 0..n]
    [{ let mut row = all; } for c in 0..13]
    { out[r * 13 + c] = row.read() }
});

nest!(after_a_let_that_lends_a_variable_to_the_loop, |n, x, out| {
    [for r in 0..n] [{ let mut sums = [0; 2]; let sum = element(&mut sums, 1); } for c in 0..13] {
        *sum += x[c];
        out[r * 13 + c] = *sum
    }
});

nest!(after_a_let_that_writes_through_a_view, |n, x, out| {
    [{ let mut counts = Counts(out); } for r in 0..n]
    [{ let one = counts.count(r); } for c in 0..13]
    { assert!(x[c] + one < 40) }
});

nest!(after_a_let_that_reads_through_a_view_what_the_loop_writes, |n, x, out| {
    [{ let mut counts = Counts(out); } for r in 0..n]
    [{ let old = counts.0[r * 13]; } for c in 0..13]
    { counts.0[r * 13 + c] += old }
});

nest!(over_the_elements_of_a_view, |n, x, out| {
    [{ let mut counts = Counts(out); } for r in 0..n]
    [for to in counts.row_mut(r).iter_mut()]
    { *to += x[r] }
});

nest!(over_bounds_that_a_view_gives, |n, x, out| {
    [{ let mut counts = Counts(out); } for r in 0..n]
    [for c in 0..counts.width()]
    { counts.0[r * 13 + c] += x[c] }
});

#[test]
fn inner_bounds_cannot_change_an_outer_view() {
    #[kernel]
    fn rows(data: &[u32], out: &mut [u32]) {
        let mut lengths = Cursor { data, at: 0 };
        #[parallel]
        for r in 0..2 {
            #[parallel]
            for c in 0..lengths.read() as usize {
                out[r * 13 + c] = 1;
            }
        }
    }
    everywhere(|device| {
        let outcome = rows(&[1, 2, 3], &mut [0; 26]).run_on(device);
        assert_error(outcome, ErrorKind::Refused, &["declare it inside the loop"]);
        Ok(())
    });
}

nest!(four_deep, |n, x, out| {
    [for a in 0..3] [for b in 1..n % 4 + 1] [for c in 0..2] [for d in 0..n / 2]
    { out[((a * 4 + b) * 2 + c) * 7 + d] += x[a + b * c + d] }
});

#[test]
fn a_let_faults_even_where_the_inner_loop_is_empty() {
    #[kernel]
    fn rows(n: usize, x: &[u32], out: &mut [u32]) {
        #[parallel]
        for r in 0..3 {
            let scale = x[r];
            #[parallel]
            for c in 0..n {
                out[r * n + c] = scale;
            }
        }
    }
    everywhere(|device| {
        let outcome = rows(0, &[1, 2], &mut [0; 3]).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["the len is 2 but the index is 2"]);
        Ok(())
    });
}

#[kernel]
fn extremes(
    x: &[f32],
    #[reduce(max)] swapped: &mut f32,
    #[reduce(max)] compared: &mut f32,
    #[reduce(min)] nearest: &mut (f32, usize),
    #[reduce(max)] farthest: &mut (u32, u8, usize),
) {
    #[parallel]
    for (i, &value) in x.iter().enumerate() {
        *swapped = value.max(*swapped);
        if value > *compared {
            *compared = value;
        }
        if (value, i) < *nearest {
            *nearest = (value, i);
        }
        *farthest = (*farthest).max((value as u32, (i % 3) as u8, i));
    }
}

#[test]
fn extremes_by_comparison_and_of_tuples() {
    let waves = |len: usize| (0..len).map(|i| (i * 37 % 101) as f32 - 9.0).collect::<Vec<_>>();
    let zeros = |first: f32| {
        (0..3000)
            .map(|i| {
                if i < 700 {
                    -1.0
                } else if i == 700 {
                    first
                } else {
                    -first
                }
            })
            .collect()
    };
    let cases =
        [waves(0), waves(1), waves(5000), zeros(0.0), zeros(-0.0), vec![f32::NAN, 3.0, f32::NAN]];
    everywhere(|device| {
        for (x, start) in cases.iter().flat_map(|x| [(x, -5.0), (x, f32::NAN)]) {
            let mut found = (start, start, (-start, 9), (0, 0, 0));
            let mut expected = found;
            for (i, &value) in x.iter().enumerate() {
                expected.0 = value.max(expected.0);
                expected.1 = if value > expected.1 { value } else { expected.1 };
                expected.2 = if (value, i) < expected.2 { (value, i) } else { expected.2 };
                expected.3 = expected.3.max((value as u32, (i % 3) as u8, i));
            }
            extremes(x, &mut found.0, &mut found.1, &mut found.2, &mut found.3).run_on(device)?;
            // `f32::max` may give either zero.
            (found.0, expected.0) = (found.0 + 0.0, expected.0 + 0.0);
            assert_eq!(format!("{found:?}"), format!("{expected:?}"), "of {} values", x.len());
        }
        Ok(())
    });
}

#[test]
fn a_tuple_is_reduced_in_batches_and_into_a_buffer() {
    #[kernel]
    fn nearest(to: i32, x: &[i32], #[reduce(min)] best: &mut (u32, usize)) {
        #[parallel]
        for i in 0..x.len() {
            *best = (*best).min((x[i].abs_diff(to), i));
        }
    }
    let x: Vec<i32> = (0..9000).map(|it| it * 7919 % 1000).collect();
    let expected = x.iter().map(|it| it.abs_diff(500)).zip(0..).min().unwrap();
    everywhere(|device| {
        let mut best = (u32::MAX, 0);
        let mut kept = Buffer::from_slice(device, &[best])?;
        nearest(500, &x, &mut best).batch(4096).run_on(device)?;
        nearest(500, &Buffer::from_slice(device, &x)?, &mut kept).enqueue()?;
        assert_eq!([best, kept.to_vec()?[0]], [expected; 2]);
        Ok(())
    });
}
