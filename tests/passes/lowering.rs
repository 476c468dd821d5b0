use crate::*;

const PLAIN: Variant = Variant::Tuned(Schedule::PLAIN);
const NARROW: Variant = Variant::Tuned(Schedule { narrow: true, ..Schedule::PLAIN });
const TWO_LANES: Variant = Variant::Tuned(Schedule { lanes: [2, 1], ..Schedule::PLAIN });

fn as_written<State>(launch: Launch<'_, State>) {
    lower(launch, Variant::AsWritten, &[]);
}

#[kernel]
fn in_groups(n: usize, v: &mut [f32]) {
    if n == 0 {
        return;
    }
    for k in 0..n {
        v[k] = 1.0;
        barrier();
    }
}

#[kernel]
fn column_sums(n: usize, x: &[f32], sums: &mut [f32]) {
    let mut sum = 0.0;
    for k in 0..n {
        sum += x[k * n + global_id(0)];
    }
    sums[global_id(0)] = sum;
}

#[kernel]
fn total(x: &[f32], #[reduce(add)] sum: &mut f32) {
    *sum += x[global_id(0)];
}

#[test]
fn remove_returns() {
    #[kernel]
    fn find(n: usize, v: &mut [f32]) {
        for k in 0..n {
            if v[k] == 0.0 {
                return;
            }
        }
        v[local_id(0)] = 1.0;
    }
    changes("remove returns", || as_written(find(0, &mut [])));
}

#[test]
fn lower_reductions() {
    #[kernel]
    fn count(x: &[u8], #[reduce(max)] top: &mut u8, #[reduce(or)] seen: &mut [u32]) {
        *top = (*top).max(x[0]);
        seen[x[0] as usize] |= 1;
    }
    changes("lower reductions", || as_written(count(&[], &mut 0, &mut [])));
}

#[test]
fn keep_endless_loops() {
    let mut v = vec![0u32];
    changes("keep endless loops", || {
        as_written(gpu!(|i| while v[i] != 0 {
            v[i] ^= 2;
        }))
    });
    leaves("keep endless loops", || {
        as_written(gpu!(|i| {
            let mut k = 0;
            while k < i {
                k += 1;
            }
            v[k] = 1;
        }))
    });
}

#[test]
fn lower_to_c_s_forms() {
    let (n, x, mut out) = data();
    changes("lower to C's forms", || {
        as_written(gpu!(|i| for k in (0..=n).rev() {
            out[i] = x[k] / x[i].sqrt();
        }))
    });
    leaves("lower to C's forms", || as_written(column_sums(0, &[], &mut [])));
}

#[test]
fn contain_faults() {
    changes("contain faults", || as_written(in_groups(0, &mut [])));
}

#[test]
fn keep_loops_rolled() {
    changes("keep loops rolled", || as_written(in_groups(0, &mut [])));
    leaves("keep loops rolled", || as_written(column_sums(0, &[], &mut [])));
}

#[test]
fn drop_proved_checks() {
    changes("drop proved checks", || lower(column_sums(0, &[], &mut []), PLAIN, &[2]));
}

#[test]
fn unroll() {
    let (_, x, mut out) = data();
    changes("unroll", || lower(column_sums(0, &[], &mut []), NARROW, &[]));
    leaves("unroll", || {
        let known_length = gpu!(|i| for k in 0..100 {
            out[i] += x[k];
        });
        lower(known_length, NARROW, &[])
    });
}

#[test]
fn interleave() {
    changes("interleave", || lower(column_sums(0, &[], &mut []), TWO_LANES, &[]));
}

#[test]
fn expand_lanes() {
    changes("expand lanes", || lower(column_sums(0, &[], &mut []), TWO_LANES, &[]));
}

#[test]
fn narrow_indices() {
    let (_, x, mut out) = data();
    changes("narrow indices", || lower(gpu!(|i| out[i] = x[i]), NARROW, &[]));
    // An index that is checked may be out of bounds, and so of any size.
    leaves("narrow indices", || lower(gpu!(|i| out[i] = x[i]), NARROW, &[0, 1]));
}

#[test]
fn add_the_entry_point() {
    let (_, x, mut out) = data();
    changes("add the entry point", || lower(gpu!(|i| out[i] = x[i]), PLAIN, &[0]));
}

#[test]
fn add_the_finisher() {
    changes("add the finisher", || lower(total(&[], &mut 0.0), PLAIN, &[]));
}
