use crate::*;
use gpu_compiler::profile::{Jam, Profile};
use gpu_compiler::schedule::Units;
use half::f16;

const ALONE: Teamwork = Teamwork::Alone { ahead: 1 };
const STAGED: Teamwork = Teamwork::Staged { kilobytes: 1 };
const FOLDED: Teamwork =
    Teamwork::Folded { producers: 32, iterations: 2, reorders: false, is_spread: false };

#[kernel]
fn copy(x: &[f32], out: &mut [f32]) {
    out[global_id(0)] = x[global_id(0)];
}

/// Each item adds up `n` elements, which start `step` after those of the item before.
#[kernel]
fn sums(n: usize, step: usize, x: &[f32], out: &mut [f32]) {
    let mut sum = 0.0;
    for k in 0..n {
        sum += x[global_id(0) * step + k];
    }
    out[global_id(0)] = sum;
}

#[test]
fn place_the_group() {
    let (_, x, mut out) = data();
    changes("place the group", || map(copy(&x, &mut out).over([30, 3]), ALONE));
}

#[test]
fn even_out_loops() {
    let (_, x, mut out) = data();
    changes("even out loops", || {
        let triangle = gpu!(|i| for k in 0..i {
            out[i] += x[k];
        });
        map(triangle.over(64), STAGED)
    });
    leaves("even out loops", || {
        let far_apart = gpu!(|i| for k in 0..i * 40 {
            out[i] += x[k];
        });
        map(far_apart.over(64), STAGED)
    });
}

#[test]
fn jam_loops() {
    /// The least of the products of an item's row with each of `count` others.
    #[kernel]
    fn least_product<const IS_CHAINED: bool>(count: usize, n: usize, x: &[f32], out: &mut [f32]) {
        let mut least = 9.0f32;
        for other in 0..count {
            let mut sum = if IS_CHAINED { least } else { 0.0 };
            for k in 0..n {
                sum += x[global_id(0) * n + k] * x[other * n + k];
            }
            least = least.min(sum);
        }
        out[global_id(0)] = least;
    }
    const IN_PAIRS: Profile =
        Profile { jam: Jam { iterations: 2, ..Profile::H200.jam }, ..Profile::H200 };
    let (_, x, mut out) = data();
    let jam = |launch: Launch<'_, Unranged>| {
        map_for(Target { profile: &IN_PAIRS, ..Target::FULL_GPU }, launch.over(32), LINE, STAGED)
    };
    changes("jam loops", || jam(least_product::<false>(5, 128, &x, &mut out)));
    leaves("jam loops", || jam(least_product::<true>(5, 128, &x, &mut out)));
    // The outer loop is too short, and then the inner one.
    leaves("jam loops", || jam(least_product::<false>(3, 128, &x, &mut out)));
    leaves("jam loops", || jam(least_product::<false>(5, 64, &x, &mut out)));
}

#[test]
fn run_alone() {
    let (_, x, mut out) = data();
    let two_lanes = [Side { lanes: 2, ..LINE[0] }, LINE[1]];
    changes("run alone", || {
        assert!(map_for(Target::FULL_GPU, copy(&x, &mut out).over(30), two_lanes, ALONE));
        assert!(map(sums(101, 1, &x, &mut out).over(30), Teamwork::Alone { ahead: 2 }));
    });
    assert!(!map(copy(&x, &mut out).over(30), Teamwork::Alone { ahead: 2 }), "it has no loop");
}

#[test]
fn stage() {
    let (_, x, mut out) = data();
    changes("stage", || assert!(map(sums(8, 0, &x, &mut out).over(30), STAGED)));
    assert!(!map(copy(&x, &mut out).over(30), STAGED), "the items share no load");
}

#[test]
fn copy_rows() {
    const ROWS: Teamwork = Teamwork::Rows { kilobytes: 1, depth: 2 };
    let (n, x, mut out) = data();
    changes("copy rows", || assert!(map(sums(n, n, &x, &mut out).over(30), ROWS)));
    assert!(!map(sums(n, 0, &x, &mut out).over(30), ROWS), "the items have no rows of their own");
}

#[test]
fn copy_records() {
    let (_, x, mut out) = data();
    changes("copy records", || {
        assert!(map(gpu!(|i| out[2 * i] = x[3 * i + 2]).over(30), Teamwork::Records));
        // The last items' records lie past 2^32.
        let guarded = gpu!(|i| if i < 16 {
            out[64 * i] = 1.0;
        });
        assert!(map(guarded.over(1 << 27), Teamwork::Records));
    });
    let overlapping = gpu!(|i| out[i] = x[2 * i] + x[2 * i + 2]);
    assert!(!map(overlapping.over(30), Teamwork::Records), "an item reads the next one's record");
}

#[test]
fn fold_ragged_loops() {
    const RAGGED: Teamwork = Teamwork::Ragged { threads: 8, iterations: 1, kilobytes: 1 };
    let (ends, (n, x, mut out)) = (vec![0u8; 30], data());
    changes("fold ragged loops", || {
        let ragged = gpu!(|i| for k in 0..ends[i] as usize {
            out[i] += x[k];
        });
        assert!(map(ragged.over(30), RAGGED))
    });
    assert!(!map(sums(n, n, &x, &mut out).over(30), RAGGED), "its loop is even");
}

#[test]
fn use_the_matrix_units() {
    #[kernel(reorder)]
    fn product(n: usize, skew: usize, a: &[f16], out: &mut [f32]) {
        let mut sum = 0.0;
        for k in 0..n {
            sum +=
                a[global_id(1) * n + k].to_f32() * a[k * n + global_id(0) + skew * k * k].to_f32();
        }
        out[global_id(1) * n + global_id(0)] = sum;
    }
    let (a, mut out) = (vec![f16::ZERO; 2048], data().2);
    let multiply = |launch: Launch<'_, Unranged>| {
        let units = Units::OfWarpGroups;
        let sides = [0, 1].map(|it| Side { axes: 1 << it, ..units.sides()[it] });
        let teamwork = Teamwork::Matrix { units, reorders: true };
        map_for(Target::HOPPER, launch.over([32, 32]), sides, teamwork)
    };
    changes("use the matrix units", || assert!(multiply(product(32, 0, &a, &mut out))));
    assert!(!multiply(product(32, 1, &a, &mut out)), "its steps are uneven");
}

#[test]
fn make_totals_of_searches() {
    #[kernel]
    fn place_of_greatest(n: usize, x: &[f32], out: &mut [f32]) {
        let (mut best, mut at) = (0.0, 0);
        for k in 0..n {
            let value = x[global_id(0) * n + k];
            if value > best {
                (best, at) = (value, k);
            }
        }
        out[global_id(0)] = at as f32;
    }
    let (n, x, mut out) = data();
    changes("make totals of searches", || map(place_of_greatest(n, &x, &mut out).over(30), FOLDED));
    leaves("make totals of searches", || map(sums(n, n, &x, &mut out).over(30), FOLDED));
}

#[test]
fn fold() {
    let (n, x, mut out) = data();
    changes("fold", || assert!(map(sums(n, n, &x, &mut out).over(30), FOLDED)));
    assert!(!map(copy(&x, &mut out).over(30), FOLDED), "it has no loop");
}

#[test]
fn add_the_groups_own_bins() {
    #[kernel]
    fn count(x: &[f32], #[reduce(add)] bins: &mut [f32]) {
        bins[x[global_id(0)] as usize % bins.len()] += 1.0;
    }
    let (_, x, mut out) = data();
    changes("add the group's own bins", || map(count(&x, &mut out[..2]).over(30), ALONE));
    leaves("add the group's own bins", || map(count(&x, &mut x.clone()).over(30), ALONE));
}

#[test]
fn skip_spoilt_data() {
    let (_, _, mut out) = data();
    changes("skip spoilt data", || {
        let open_loop = gpu!(|i| while out[i] > 1.0 {
            out[i] *= 0.5;
        });
        map(open_loop.over(32), ALONE)
    });
}

#[test]
fn loosen_widenings() {
    let (halves, mut out) = ([f16::ONE; 64], [0.0; 64]);
    changes("loosen widenings", || {
        map(gpu!(|i| out[i] = halves[i].to_f32() * 3.0).over(64), ALONE)
    });
    leaves("loosen widenings", || {
        let kept = gpu!(|i| {
            let wide = halves[i].to_f32();
            out[i] = if wide * 3.0 < 1.0 { 0.0 } else { wide };
        });
        map(kept.over(64), ALONE)
    });
}

#[test]
fn raise_by_choices() {
    let (places, (_, x, mut out)) = ([0usize; 64], data());
    changes("raise by choices", || map(gpu!(|i| out[i] = x[places[i]]).over(64), ALONE));
    leaves("raise by choices", || map(gpu!(|i| out[i] = x[i] * 2.0).over(64), ALONE));
}
