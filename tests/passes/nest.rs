use crate::*;

/// Makes the nest for a launch of 32 items.
fn nest(launch: Launch<'_, Unranged>) {
    map(launch.over(32), Teamwork::Alone { ahead: 1 });
}

#[test]
fn make_checks_sticky() {
    #[kernel(fast_math)]
    fn look_up<const ADDS: bool>(x: &[f32], out: &mut [f32]) {
        let scaled = (x[global_id(0)] - 1.0) * 3.0;
        out[global_id(0)] = x[if ADDS { scaled + 0.5 } else { scaled } as usize];
    }
    let (mut picks, (_, x, mut out)) = (vec![0usize; 32], data());
    changes("make checks sticky", || {
        nest(gpu!(|i| out[i] = x[picks[i]]));
        nest(look_up::<false>(&x, &mut out));
        // If one of these items were run again, its check might pass.
        nest(look_up::<true>(&x, &mut out));
        nest(gpu!(|i| {
            out[i] = x[picks[i]];
            picks[i] = 0;
        }))
    });
    leaves("make checks sticky", || nest(gpu!(|i| out[i] = x[i])));
}

#[test]
fn solve_checks() {
    let (ids, (_, x, mut out)) = (vec![0u32; 32], data());
    changes("solve checks", || {
        nest(gpu!(|i| for k in 0..ids[i] as usize {
            out[i] += x[ids[k] as usize * 40..][..40][i];
        }))
    });
    // The product may wrap.
    let wide = vec![0usize; 32];
    leaves("solve checks", || {
        nest(gpu!(|i| for k in 0..ids[i] as usize {
            out[i] += x[wide[k].wrapping_mul(40)];
        }))
    });
}

#[test]
fn hoist_checks() {
    let (ends, (_, x, mut out)) = (vec![0usize; 32], data());
    changes("hoist checks", || {
        nest(gpu!(|i| for k in 0..ends[i] {
            out[i] += x[k];
        }))
    });
    leaves("hoist checks", || {
        nest(gpu!(|i| for k in 0..ends[i] {
            if k % 2 == 0 {
                out[i] += x[k];
            }
        }))
    });
    leaves("hoist checks", || {
        nest(gpu!(|i| out[i] = (0..ends[i]).take_while(|k| x[*k] > 0.0).map(|k| x[k]).sum()))
    });
}

#[test]
fn copy_loops_over_windows() {
    let (starts, (_, x, mut out)) = (vec![0usize; 33], data());
    changes("copy loops over windows", || {
        nest(gpu!(|i| {
            let (row, mut k) = (&x[starts[i]..starts[i + 1]], 0);
            while row[k] > 0.0 {
                k += 2;
            }
            out[i] = row.iter().position(|it| *it < 0.0).unwrap_or(k) as f32;
        }))
    });
    leaves("copy loops over windows", || {
        nest(gpu!(|i| {
            let mut from = starts[i];
            while x[from..][..4][from % 4] > 0.0 {
                from += 1;
            }
            out[i] = x[from..starts[i + 1]].iter().sum();
        }))
    });
}

#[test]
fn stop_after_a_failure() {
    let (ends, (n, x, mut out)) = (vec![0i32; 32], data());
    changes("stop after a failure", || {
        nest(gpu!(|i| {
            for k in 0..ends[i] {
                out[i] += x[k as usize / 2];
            }
            for k in 0..1000 {
                out[i] += x[k];
            }
        }))
    });
    leaves("stop after a failure", || {
        nest(gpu!(|i| for k in 0..n {
            out[i] += x[ends[k] as usize];
        }))
    });
}

#[test]
fn take_elements_apart() {
    let (pairs, mut swapped) = (vec![(0u32, 0u32); 32], vec![(0u32, 0u32); 32]);
    changes("take elements apart", || nest(gpu!(|i| swapped[i] = (pairs[i].1, pairs[i].0))));
}

#[test]
fn specialise() {
    let (n, x, mut out) = data();
    changes("specialise", || nest(gpu!(|i| out[i] = x[x.len() - 1 - i * n])));
}

#[test]
fn turn_branches_into_values() {
    let (_, x, mut out) = data();
    changes("turn branches into values", || {
        nest(gpu!(|i| {
            let mut left = i;
            if i > 0 {
                left = i / 2;
            }
            out[i] = x[left];
        }))
    });
    leaves("turn branches into values", || {
        nest(gpu!(|i| {
            let mut left = i;
            if x[i] > 0.0 {
                left = i / 2;
            }
            out[i] = x[left];
        }))
    });
}

#[test]
fn join_updates() {
    let (n, x, mut out) = data();
    changes("join updates", || nest(gpu!(|i| out[i] = (0..n).fold(0.0, |sum, k| sum + x[k]))));
    leaves("join updates", || {
        nest(gpu!(|i| {
            let mut sum = 0.0;
            for k in 0..n {
                let used_twice = sum + x[k];
                sum = used_twice * used_twice;
            }
            out[i] = sum;
        }))
    });
}

#[test]
fn write_out_indices() {
    let (n, x, mut out) = data();
    changes("write out indices", || {
        nest(gpu!(|i| {
            let row = (i + 1) * n;
            for k in 2..n {
                if i < n {
                    out[i] += x[row + k];
                }
            }
        }))
    });
}

#[test]
fn split_axes() {
    let (_, x, mut out) = data();
    changes("split axes", || nest(gpu!(|i| out[i] = x[i % 8 * 100 + i / 8])));
    leaves("split axes", || nest(gpu!(|i| out[i] = x[i % 7 * 100 + i / 7])));
}

#[test]
fn make_axes_of_loops() {
    let (n, x, mut out) = data();
    changes("make axes of loops", || {
        nest(gpu!(|i| for k in 0..n {
            out[i * n + k] = x[i] * x[k];
        }))
    });
    leaves("make axes of loops", || {
        nest(gpu!(|i| for k in 1..n {
            out[i * n + k] = out[i * n + k - 1] * x[k];
        }))
    });
}

#[test]
fn gather_bins() {
    #[kernel]
    fn sums(step: usize, x: &[f32], #[reduce(add)] bins: &mut [f32]) {
        bins[global_id(0) * step] += x[global_id(0)];
    }
    let (_, x, mut out) = data();
    changes("gather bins", || nest(sums(0, &x, &mut out)));
    leaves("gather bins", || nest(sums(1, &x, &mut out)));
}

#[test]
fn scatter_bins() {
    #[kernel]
    fn count(#[reduce(add)] bins: &mut [f32]) {
        bins[global_id(0) * 3] += 1.0;
    }
    changes("scatter bins", || nest(count(&mut vec![0.0; 1 << 14])));
}

#[test]
fn keep_elements_in_registers() {
    let (n, x, mut out) = data();
    changes("keep elements in registers", || {
        nest(gpu!(|i| for k in 0..n {
            out[i] += x[k];
        }))
    });
    leaves("keep elements in registers", || {
        nest(gpu!(|i| for k in 0..n {
            out[i * n] += x[k];
            out[i * n + k] = 1.0;
        }))
    });
}

#[test]
fn narrow() {
    let (wide, mut out) = (vec![0u64; 32], data().2);
    changes("narrow", || nest(gpu!(|i| out[i] = (i / 7) as f32)));
    leaves("narrow", || nest(gpu!(|i| out[i] = (wide[i] / 7) as f32)));
}
