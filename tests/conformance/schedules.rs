//! Each kind of schedule gives Rust's bits at sizes that do not fill its groups. Only a GPU, Oclgrind
//! or lavapipe has them; other devices run the same launches in their usual variants.

use crate::devices::{is_simulated, is_thorough, thinning};
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};

pub fn numbers(len: usize, seed: usize) -> Vec<f32> {
    (0..len).map(|i| ((i * 7 + seed) as f32).sin()).collect()
}

type Choose<'a> = &'a dyn Fn(Launch) -> Launch;

/// Runs a test in each schedule, with the launch's numbers fixed and not, and requires that on a GPU
/// some report had `word`.
pub fn each_schedule(word: &str, test: impl Fn(&Device, Choose) -> gpu_runtime::Result<Report>) {
    each_schedule_with(&[word], test);
}

/// The same, where each of the words must be in some report.
pub fn each_schedule_with(
    words: &[&str],
    test: impl Fn(&Device, Choose) -> gpu_runtime::Result<Report>,
) {
    in_schedules(words, usize::MAX, test);
}

/// The same for many tests that are alike. A slow device gives each only its first schedules.
pub fn each_early_schedule(
    word: &str,
    test: impl Fn(&Device, Choose) -> gpu_runtime::Result<Report>,
) {
    in_schedules(&[word], if thinning() > 1 { 3 } else { usize::MAX }, test);
}

fn in_schedules(
    words: &[&str],
    most: usize,
    test: impl Fn(&Device, Choose) -> gpu_runtime::Result<Report>,
) {
    everywhere(|device| {
        if device.kind() != DeviceKind::Gpu {
            return test(device, &|launch| launch).map(drop);
        }
        // Oclgrind gets a share of them that the test's name picks. Lavapipe, like a card, gets all.
        let is_sampled = is_simulated() && !is_thorough();
        let pick = std::thread::current().name().map_or(0, str::len);
        for (fixes_numbers, every) in [(true, 4), (false, 16)] {
            let every = if is_sampled { every } else { 1 };
            let mut variants = Vec::new();
            for position in (pick % every.min(most)..most).step_by(every) {
                let force = Force::Mapped { position, fixes_numbers };
                let variant =
                    test(device, &|it| with_variant(it, force))?.variant().unwrap().to_string();
                // Past the last schedule, a variant runs whose text names none.
                let is_past = !variant.contains(',');
                variants.push(variant);
                if is_past {
                    break;
                }
            }
            for word in words.iter().filter(|_| fixes_numbers && !is_sampled) {
                assert!(
                    variants.iter().any(|it| it.contains(word)),
                    "no `{word}` in {variants:#?}"
                );
            }
        }
        Ok(())
    });
}

/// Runs a test with rows of `len`. A slow device spends time on idle lanes too, so it gives such long rows
/// only to the folds, which have few of those.
fn with_long_rows(
    len: usize,
    test: impl Fn(usize) -> gpu_runtime::Result<Report>,
) -> gpu_runtime::Result<Report> {
    match (thinning() > 1).then(|| test(259)).transpose()? {
        Some(short) if !short.to_string().contains("folded") => Ok(short),
        _ => test(len),
    }
}

#[test]
fn a_product_in_place_under_a_guard() {
    #[kernel]
    fn product(n: usize, k: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
        #[parallel]
        for at in 0..c.len() {
            let (i, j) = (at / n, at % n);
            if j + 2 >= i {
                for l in 0..k {
                    c[at] += 1.5 * a[i * k + l] * b[j * k + l];
                }
            }
        }
    }
    let (m, n, k) = (9, 17, 19);
    let (a, b, mut right) = (numbers(m * k, 1), numbers(n * k, 2), numbers(m * n, 3));
    for (i, j) in (0..m * n).map(|at| (at / n, at % n)).filter(|(i, j)| j + 2 >= *i) {
        (0..k).for_each(|l| right[i * n + j] += 1.5 * a[i * k + l] * b[j * k + l]);
    }
    each_schedule("staged", |device, choose| {
        let mut c = numbers(m * n, 3);
        choose(product(n, k, &a, &b, &mut c)).run_on(device).inspect(|_| assert!(c == right))
    });
}

#[test]
fn a_loop_that_may_never_end_can_stand_beside_a_fold() {
    #[device]
    fn collatz(mut x: u32) -> u32 {
        let mut steps = 0u32;
        while x != 1 {
            x = if x & 1 == 0 { x >> 1 } else { x.wrapping_mul(3).wrapping_add(1) };
            steps = steps.wrapping_add(1);
        }
        steps
    }
    #[kernel]
    fn sums(n: usize, x: &[u32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            let mut sum = collatz(x[i]) as f32;
            for j in 0..n {
                sum += x[i * n + j] as f32;
            }
            out[i] = sum;
        }
    }
    let x = Vec::from_iter(1..=5 * 37);
    let right =
        [0, 1, 2, 3, 4].map(|i| (collatz(x[i]) + x[i * 37..][..37].iter().sum::<u32>()) as f32);
    each_schedule("folded in order", |device, choose| {
        let mut out = [0.0; 5];
        choose(sums(37, &x, &mut out)).run_on(device).inspect(|_| assert_eq!(out, right))
    });
}

#[test]
fn a_padded_term_is_not_added() {
    #[kernel]
    fn sums(n: usize, x: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            let mut sum = -0.0;
            for j in 0..n {
                sum += x[i * n + j];
            }
            out[i] = sum;
        }
    }
    each_schedule("folded in order", |device, choose| {
        let mut out = [1.0; 5];
        let report = choose(sums(37, &[-0.0; 5 * 37], &mut out)).run_on(device)?;
        assert_eq!(out.map(f32::to_bits), [(-0.0f32).to_bits(); 5]);
        Ok(report)
    });
}

#[test]
fn rows_with_several_loops_that_read_what_the_last_wrote() {
    #[device]
    fn shares(n: usize, first: usize, x: &[f32], y: &mut [f32]) -> usize {
        let (mut top, mut place, mut sum) = (f32::NEG_INFINITY, 0, 0.0);
        for j in 0..n {
            if x[first + j] > top {
                (top, place) = (x[first + j], j);
            }
        }
        for j in 0..n {
            y[first + j] = top - x[first + j];
            sum += y[first + j];
        }
        for j in (0..n).rev() {
            y[first + j] /= sum;
        }
        place
    }
    #[kernel]
    fn rows(n: usize, x: &[f32], y: &mut [f32], places: &mut [usize]) {
        #[parallel]
        for i in 0..places.len() {
            places[i] = shares(n, i * n, x, y);
        }
    }
    let (x, mut right) = (numbers(3 * 301, 1), vec![0.0; 3 * 301]);
    let right_places = [0, 1, 2].map(|i| shares(301, i * 301, &x, &mut right));
    each_schedule("folded in order", |device, choose| {
        let (mut y, mut places) = (vec![0.0; x.len()], [0; 3]);
        let report = choose(rows(301, &x, &mut y, &mut places)).run_on(device)?;
        assert!(y == right && places == right_places);
        Ok(report)
    });
}

#[test]
fn a_clamped_window_in_batches() {
    #[device]
    fn weighed(x: &[f32], weights: &[f32], i: i32) -> f32 {
        let mut sum = 0.0;
        for k in -5..=5 {
            sum += x[(i - k).clamp(0, x.len() as i32 - 1) as usize] * weights[(k + 5) as usize];
        }
        sum
    }
    #[kernel]
    fn smooth(x: &[f32], weights: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = weighed(x, weights, i as i32);
        }
    }
    let (x, weights) = (numbers(301, 1), numbers(11, 2));
    let right: Vec<f32> = (0..301).map(|i| weighed(&x, &weights, i)).collect();
    each_schedule("staged", |device, choose| {
        let mut out = vec![0.0; x.len()];
        choose(smooth(&x, &weights, &mut out))
            .batch(3000)
            .run_on(device)
            .inspect(|_| assert!(out == right))
    });
}

#[test]
fn loads_that_are_issued_ahead_fault_in_their_turn() {
    #[kernel]
    fn gather(ends: &[u32], keys: &[u32], x: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            let mut sum = 0.0;
            for at in ends[i] as usize..ends[i + 1] as usize {
                sum += x[keys[at] as usize];
            }
            out[i] = sum;
        }
    }
    let (x, keys) = (numbers(50, 1), Vec::from_iter((0..90).map(|it| it * 7 % 50)));
    let right =
        [0..3, 3..3, 3..90].map(|row| keys[row].iter().fold(0.0, |sum, it| sum + x[*it as usize]));
    let mut bad_keys = keys.clone();
    (bad_keys[40], bad_keys[41]) = (77, 88);
    each_schedule("ahead", |device, choose| {
        let mut out = [0.0; 3];
        let outcome = choose(gather(&[0, 3, 3, 90], &bad_keys, &x, &mut out)).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["work-item 2", "the index is 77"]);
        let outcome = choose(gather(&[0, 3, 3, u32::MAX], &keys, &x, &mut out)).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["work-item 2", "the index is 90"]);
        choose(gather(&[0, 3, 3, 90], &keys, &x, &mut out))
            .run_on(device)
            .inspect(|_| assert_eq!(out, right))
    });
}

#[test]
fn a_reduced_array_that_an_outer_loop_indexes() {
    #[kernel]
    fn row_sums(n: usize, x: &[f32], #[reduce(add)] sums: &mut [f32]) {
        #[parallel]
        for i in 0..sums.len() {
            #[parallel]
            for j in 0..n {
                sums[i] += x[i * n + j];
            }
        }
    }
    each_schedule("in a tree", |device, choose| {
        with_long_rows(2101, |n| {
            let (x, mut sums) = (Vec::from_iter((0..3 * n).map(|it| (it % 11) as f32)), [1.0; 3]);
            let right = [0, 1, 2].map(|i| x[i * n..][..n].iter().fold(1.0, |sum, it| sum + it));
            choose(row_sums(n, &x, &mut sums)).run_on(device).inspect(|_| assert_eq!(sums, right))
        })
    });
}

#[kernel(reorder)]
fn dots(x: &[f32], y: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] = 2.0;
        for j in 0..y.len() {
            out[i] += x[i * y.len() + j] * y[j];
        }
    }
}

#[test]
fn reordered_sums_are_near_and_the_same_on_every_run() {
    let lengths: &[usize] = if thinning() > 1 { &[701] } else { &[701, 30_011, 300_007] };
    for &len in lengths {
        let (x, y) = (numbers(3 * len, 1), numbers(len, 1));
        let term = |i: usize, j: usize| f64::from(x[i * len + j]) * f64::from(y[j]);
        let right = [0, 1, 2].map(|i| (0..len).fold(2.0, |sum, j| sum + term(i, j)));
        everywhere(|device| {
            let mut runs = [[0.0; 3]; 4];
            for out in &mut runs {
                let variant = dots(&x, &y, out).run_on(device)?.variant().unwrap().to_string();
                assert_eq!(
                    variant.contains("in a tree"),
                    device.kind() == DeviceKind::Gpu,
                    "{variant}"
                );
                device.finish_builds();
            }
            assert_eq!(runs, [runs[0]; 4]);
            assert!(
                (0..3).all(|i| (f64::from(runs[0][i]) - right[i]).abs() < 1e-3 * len as f64),
                "{runs:?}"
            );
            Ok(())
        });
    }
}

#[test]
fn groups_that_share_a_row_lose_no_term() {
    #[kernel(reorder)]
    fn totals(n: usize, x: &[f64], out: &mut [f64]) {
        #[parallel]
        for i in 0..out.len() {
            let (mut sum, mut count) = (0.5, 0u8);
            for j in 0..n {
                sum -= x[i * n + j];
                count = count.wrapping_add(1);
            }
            out[i] = sum * f64::from(count);
        }
    }
    // The largest group has 992 producers, and each of 64 that share a row has 256. A device may
    // allow fewer, beside the 32 threads of the owners.
    let most = crate::devices::devices()[0].limits().max_group_items.min(1024);
    assert!(most == 1024 || thinning() == 1, "Oclgrind must run groups at their real size");
    let [largest, shared] =
        [most - 32, 64 * (most - 32).min(256)].map(|it| format!("tree, 1 to {it} threads"));
    each_schedule_with(&[&largest, &shared], |device, choose| {
        with_long_rows(4099, |n| {
            let (x, mut out) = (Vec::from_iter((0..2 * n).map(|it| it as f64)), [0.0; 2]);
            let right =
                [0, 1].map(|i| (0.5 - x[i * n..][..n].iter().sum::<f64>()) * f64::from(n as u8));
            choose(totals(n, &x, &mut out)).run_on(device).inspect(|_| assert_eq!(out, right))
        })
    });
}

#[test]
fn sums_in_folds_and_helpers_are_reordered_too() {
    #[device]
    fn plus(sum: f32, term: f32) -> f32 {
        let doubled = 2.0 * term;
        sum + doubled / 2.0
    }
    #[kernel(reorder)]
    fn sums(n: usize, x: &[f32], out: &mut [(f32, f32, f32, u32)]) {
        #[parallel]
        for i in 0..out.len() {
            let row = &x[i * n..][..n];
            let folded = row.iter().fold(0.0, |sum, term| sum + term);
            let (paired, count) =
                row.iter().fold((0.0, 0u32), |(a, b), it| (a + it, b.wrapping_add(1)));
            let mut helped = 0.0;
            for term in row {
                helped = plus(helped, *term);
            }
            out[i] = (folded, paired, helped, count);
        }
    }
    // In Rust's order each 1.0 is lost, as it is added to 2^24.
    let (large, mut x) = (16_777_216.0, [1.0; 701]);
    x[0] = large;
    everywhere(|device| {
        let mut out = [(0.0, 0.0, 0.0, 0)];
        sums(701, &x, &mut out).run_on(device)?;
        let kept = if device.kind() == DeviceKind::Gpu { 600.0..=800.0 } else { 0.0..=0.0 };
        let (folded, paired, helped, count) = out[0];
        assert!([folded, paired, helped].iter().all(|it| kept.contains(&(it - large))), "{out:?}");
        assert_eq!(count, 701);
        Ok(())
    });
}

#[test]
fn a_let_keeps_the_value_from_before_a_later_update() {
    #[device]
    fn tangled(row: &[u32]) -> u32 {
        let (mut a, mut b, mut c) = (1u32, 2u32, 3u32);
        for term in row {
            let with_old_b = a.wrapping_add(b);
            b ^= term;
            a = with_old_b;
            let old_c = c;
            c = c.rotate_left(3);
            c = c.wrapping_add(old_c);
            (b, c) = (c.wrapping_sub(b), b.wrapping_add(*term));
            let read_later = a.rotate_left(1);
            a = read_later;
            b ^= read_later;
        }
        a ^ b.rotate_left(7) ^ c.rotate_left(14)
    }
    #[kernel]
    fn rows(n: usize, x: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = tangled(&x[i * n..][..n]);
        }
    }
    let x = Vec::from_iter((0..3 * 40).map(|it| it * it));
    let right = Vec::from_iter(x.chunks(40).map(tangled));
    each_schedule("folded", |device, choose| {
        let mut out = [0; 3];
        choose(rows(40, &x, &mut out)).run_on(device).inspect(|_| assert_eq!(out[..], right))
    });
}

#[test]
fn a_reduced_array_leaves_the_order_of_other_sums() {
    #[kernel]
    fn shares(n: usize, x: &[f32], y: &mut [f32], #[reduce(add)] rows: &mut [u32]) {
        #[parallel]
        for i in 0..y.len() / n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += x[i * n + k];
            }
            for k in 0..n {
                y[i * n + k] = x[i * n + k] * sum;
            }
            rows[0] += 1;
        }
    }
    let (n, x) = (70, numbers(16 * 70, 1));
    let sum = |at: usize| x[at / n * n..][..n].iter().fold(0.0, |sum, it| sum + it);
    let right = Vec::from_iter((0..x.len()).map(|at| x[at] * sum(at)));
    each_schedule("folded", |device, choose| {
        let (mut y, mut rows) = (vec![0.0; x.len()], [0]);
        let report = choose(shares(n, &x, &mut y, &mut rows)).run_on(device)?;
        assert!(y == right && rows == [16]);
        Ok(report)
    });
}

#[test]
fn loops_whose_bounds_differ_between_items() {
    #[device]
    fn both(x: &[u32], i: usize) -> u32 {
        let mut mixed = 0u32;
        for k in 0..=i {
            mixed = mixed.rotate_left(3) ^ x[i * 40 + k];
        }
        // A group that shared this loop would run all the iterations between its items'.
        let first = (i as u64) << 40;
        for count in first..first + 50 {
            mixed = mixed.rotate_left(5) ^ (count as u32).wrapping_mul(77) ^ (count >> 40) as u32;
        }
        mixed
    }
    #[kernel]
    fn mix(x: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = both(x, i);
        }
    }
    let x = Vec::from_iter((0..1600).map(|it| it * it));
    let right = Vec::from_iter((0..40).map(|i| both(&x, i)));
    each_schedule("folded", |device, choose| {
        let mut out = [0; 40];
        choose(mix(&x, &mut out)).run_on(device).inspect(|_| assert_eq!(out[..], right))
    });
}

#[test]
fn with_fast_math_too_every_variant_that_keeps_the_order_has_the_same_bits() {
    #[kernel(reorder, fast_math)]
    fn fused_dots(x: &[f32], y: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            let mut sum = 0.0;
            for j in 0..y.len() {
                sum -= x[i * y.len() + j] * y[j];
            }
            out[i] = sum;
        }
    }
    let (x, y) = (numbers(9 * 40, 1), numbers(40, 2));
    each_schedule("folded in order", |device, choose| {
        let (mut first, mut out) = ([0.0; 9], [0.0; 9]);
        with_variant(fused_dots(&x, &y, &mut first), Force::Checked).run_on(device)?;
        let report = choose(fused_dots(&x, &y, &mut out)).run_on(device)?;
        let plain = |i: usize| -(0..40).map(|j| x[i * 40 + j] * y[j]).sum::<f32>();
        assert!((0..9).all(|i| (out[i] - plain(i)).abs() < 1e-4), "{out:?}");
        assert!(out == first || report.to_string().contains("in a tree"), "{report}");
        Ok(report)
    });
}

#[test]
fn totals_beside_a_loop_have_the_same_bits_in_each_schedule() {
    #[kernel]
    fn residual(
        n: usize,
        a: &[f32],
        #[reduce(add)] squares: &mut f32,
        #[reduce(min)] least: &mut (f32, usize),
    ) {
        let (row, column) = (global_id(1), global_id(0));
        let mut sum = 0.0;
        for k in 0..n {
            sum += a[(row * 3 + column) * n + k];
        }
        *squares += sum * sum;
        if column == 1 {
            return;
        }
        if (sum, row) < *least {
            *least = (sum, row);
        }
    }
    let (n, a) = (130, numbers(3 * 5 * 130, 1));
    let run = |device: &Device, choose: Choose| {
        let (mut squares, mut least) = (0.5, (f32::INFINITY, 0));
        let report = choose(residual(n, &a, &mut squares, &mut least).over([3, 5]));
        report.run_on(device).map(|report| (squares, least, report))
    };
    let (right_squares, right_least, _) = run(&Device::sequential(), &|it| it).unwrap();
    each_schedule("folded in order", |device, choose| {
        let (squares, least, report) = run(device, choose)?;
        assert!((squares / right_squares - 1.0).abs() < 1e-5 && least == right_least, "{report}");
        assert_eq!(squares, run(device, &|it| it)?.0, "{report}");
        Ok(report)
    });
}

#[test]
fn a_ragged_loop_that_updates_many_bins() {
    #[kernel]
    fn push(starts: &[u32], edges: &[u32], #[reduce(add)] ranks: &mut [f32]) {
        #[parallel]
        for from in 0..starts.len() - 1 {
            for at in starts[from]..starts[from + 1] {
                ranks[edges[at as usize] as usize] += from as f32;
            }
        }
    }
    let starts = Vec::from_iter((0..30).map(|it| it * it / 2));
    let edges = Vec::from_iter((0..starts[29]).map(|at| at * at % 50 * 260));
    let mut right = vec![1.0; 13_000];
    push(&starts, &edges, &mut right).run_on(&Device::sequential()).unwrap();
    each_schedule("ragged", |device, choose| {
        let mut ranks = vec![1.0; 13_000];
        let failed = choose(push(&starts, &[13_000; 420], &mut ranks)).run_on(device);
        assert_error(failed, ErrorKind::Fault, &["the len is 13000 but the index is 13000"]);
        ranks.fill(1.0);
        choose(push(&starts, &edges, &mut ranks))
            .run_on(device)
            .inspect(|_| assert!(ranks == right))
    });
}

#[test]
fn inner_loops_over_an_items_outputs_become_an_axis() {
    #[kernel]
    fn sparse_times_dense(width: usize, starts: &[u32], rows: &[u32], x: &[f32], out: &mut [f32]) {
        #[parallel]
        for (i, out) in out.chunks_exact_mut(width).enumerate() {
            for sum in out.iter_mut() {
                *sum = -0.0;
            }
            for at in starts[i]..starts[i + 1] {
                let (row, weight) = (rows[at as usize] as usize, at as f32);
                for j in 0..width {
                    out[j] += weight * x[row * width + j];
                }
            }
        }
    }
    let (starts, rows, x) = ([0, 3, 3, 4, 9], [4, 0, 2, 1, 1, 3, 0, 4, 2], numbers(5 * 19, 1));
    let mut right = [1.0; 4 * 19];
    sparse_times_dense(19, &starts, &rows, &x, &mut right).run_on(&Device::sequential()).unwrap();
    each_schedule("staged blocks of 16 x 16", |device, choose| {
        let mut out = [1.0; 4 * 19];
        let failed = choose(sparse_times_dense(19, &starts, &rows, &x[..90], &mut out));
        assert_error(failed.run_on(device), ErrorKind::Fault, &["is 90 but the index is 90"]);
        let report = choose(sparse_times_dense(19, &starts, &rows, &x, &mut out)).run_on(device)?;
        assert_eq!(out.map(f32::to_bits), right.map(f32::to_bits), "{report}");
        Ok(report)
    });
}

#[test]
fn an_inner_loop_whose_iterations_meet_keeps_its_order() {
    #[kernel]
    fn smear(width: usize, back: usize, x: &mut [f32]) {
        #[parallel]
        for row in x.chunks_exact_mut(width) {
            for j in 0..width - 1 {
                row[j + 1] += 0.5 * row[j + 1 - back];
            }
        }
    }
    for back in [0, 1] {
        let mut right = numbers(3 * 40, 1);
        smear(40, back, &mut right).run_on(&Device::sequential()).unwrap();
        each_schedule("blocks", |device, choose| {
            let mut x = numbers(3 * 40, 1);
            choose(smear(40, back, &mut x)).run_on(device).inspect(|_| assert!(x == right))
        });
    }
}

#[test]
fn a_product_of_rows_that_data_picks() {
    #[kernel]
    fn product(n: usize, k: usize, picks: &[u32], a: &[half::bf16], b: &[f32], c: &mut [f32]) {
        #[parallel]
        for at in 0..c.len() {
            let (row, j) = (picks[at / n] as usize, at % n);
            c[at] = (0..k).fold(0.0, |sum, l| sum + a[row * k + l].to_f32() * b[l * n + j]);
        }
    }
    let a = Vec::from_iter(numbers(4 * 19, 1).into_iter().map(half::bf16::from_f32));
    let (b, mut right) = (numbers(19 * 5, 2), [0.0; 15]);
    product(5, 19, &[3, 0, 3], &a, &b, &mut right).run_on(&Device::sequential()).unwrap();
    each_schedule("staged", |device, choose| {
        let mut c = [0.0; 15];
        let failed = choose(product(5, 19, &[3, 1 << 31, 3], &a, &b, &mut c)).run_on(device);
        assert_error(failed, ErrorKind::Fault, &["the len is 76 but the index is 40802189312"]);
        let report = choose(product(5, 19, &[3, 0, 3], &a, &b, &mut c)).run_on(device)?;
        assert_eq!(c, right, "{report}");
        Ok(report)
    });
}
