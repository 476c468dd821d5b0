//! What threads do to keep up with rayon gives Rust's results and faults. Most of it happens only in
//! a build without debug assertions.

use crate::{RunOn, assert_error, plainly};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};

const HAS_FAST_BODIES: bool = cfg!(not(debug_assertions));

fn on_threads<T: Send>(count: usize, work: impl FnOnce(&Device) -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
    pool.install(|| work(&Device::threads()))
}

fn scrambled(len: usize, end: usize) -> Vec<u32> {
    (0..len).map(|i| ((i * 2_654_435_761) % end) as u32).collect()
}

#[test]
fn an_index_that_data_guards_leaves_only_the_edges_to_the_checked_body() {
    #[device]
    fn around(n: usize, is_inner: &[bool], x: &[u32], (i, j): (usize, usize)) -> u32 {
        let mut sum = x[i * n + j];
        for k in 1..3 {
            if is_inner[i * n + j] {
                sum += x[(i + k) * n + j + 1] + x[(i * n + j).wrapping_sub(k * n)];
            }
        }
        sum
    }

    #[kernel]
    fn add(n: usize, is_inner: &[bool], x: &[u32], y: &mut [u32], #[reduce(add)] count: &mut u32) {
        #[parallel]
        for i in 0..x.len() / n {
            #[parallel]
            for j in 0..n {
                y[i * n + j] += around(n, is_inner, x, (i, j));
                *count += 1;
            }
        }
    }
    let (n, rows) = (333, 301);
    let x = scrambled(n * rows, 1000);
    let is_inner =
        Vec::from_iter((0..x.len()).map(|at| (2 * n..x.len() - 2 * n - 1).contains(&at)));
    let right =
        Vec::from_iter((0..x.len()).map(|at| 7 + around(n, &is_inner, &x, (at / n, at % n))));
    on_threads(3, |device| {
        for force in [Force::ExactChecks, Force::Plain, Force::Interleaved(1)] {
            let (mut y, mut count) = (vec![7; x.len()], 0);
            let launch = with_variant(add(n, &is_inner, &x, &mut y, &mut count), force);
            let report = launch.run_on(device).unwrap();
            assert!(y == right && count as usize == x.len(), "{force:?}");
            assert_eq!(report.variant().unwrap().is_fast(), HAS_FAST_BODIES, "{report}");
        }
        for at in [0, 2 * n - 1, x.len() - 2 * n - 1, x.len() - 1] {
            let mut is_inner = is_inner.clone();
            is_inner[at] = true;
            let panic = plainly(|| around(n, &is_inner, &x, (at / n, at % n))).unwrap_err();
            let outcome = add(n, &is_inner, &x, &mut x.clone(), &mut 0).run_on(device);
            assert_error(outcome, ErrorKind::Fault, &[&panic]);
        }
    });
}

#[test]
fn lanes_check_a_row_that_data_picks_at_its_ends() {
    #[device]
    fn pooled(ids: &[usize], table: &[u32], d: usize) -> u32 {
        ids.iter().map(|&first| table[first.wrapping_add(d)]).sum()
    }

    #[kernel]
    fn through_a_helper(ids: &[usize], table: &[u32], out: &mut [u32]) {
        out[global_id(0)] = pooled(ids, table, global_id(0));
    }

    #[kernel]
    fn written_out(ids: &[usize], table: &[u32], out: &mut [u32]) {
        let d = global_id(0);
        out[d] = ids.iter().map(|&first| table[first.wrapping_add(d)]).sum();
    }

    #[kernel]
    fn by_slices(ids: &[usize], table: &[u32], out: &mut [u32]) {
        let (d, dim) = (global_id(0), out.len());
        out[d] = ids.iter().map(|&first| table[first..][..dim][d]).sum();
    }
    let (dim, table) = (96, scrambled(1000, 1000));
    for last in [0, 904, 905, 950, 1000, usize::MAX - 5] {
        let ids = [3, 500, last];
        let right = plainly(|| Vec::from_iter((0..dim).map(|d| pooled(&ids, &table, d))));
        for (way, force) in (0..3).flat_map(|it| Force::UNMAPPED.map(|force| (it, force))) {
            let mut out = vec![0; dim];
            let launch = match way {
                0 => through_a_helper(&ids, &table, &mut out).over(dim),
                1 => written_out(&ids, &table, &mut out).over(dim),
                _ => by_slices(&ids, &table, &mut out).over(dim),
            };
            let outcome = with_variant(launch, force).run_on(&Device::threads());
            match &right {
                Ok(right) => assert!(outcome.is_ok() && out == *right, "{last} {way} {force:?}"),
                Err(_) => assert_error(outcome, ErrorKind::Fault, &["out of"]),
            }
        }
    }
}

#[kernel]
fn add_row_sums(n: usize, a: &[f32], sums: &mut [f32]) {
    #[parallel]
    for (row, sum) in a.chunks_exact(n).zip(sums) {
        *sum += row.iter().sum::<f32>();
    }
}

#[test]
fn trials_run_each_item_once_in_other_variants() {
    let (n, rows, launches) = (15, 40_003, 6);
    let a = Vec::from_iter(scrambled(n * rows, 999).into_iter().map(|it| it as f32 / 7.0));
    let repeated = |row: &[f32]| (0..launches).fold(0.0, |sum, _| sum + row.iter().sum::<f32>());
    let mut sums = vec![0.0; rows];
    let are_interleaved = on_threads(2, |device| {
        let run = |_| add_row_sums(n, &a, &mut sums).run_on(device).unwrap();
        Vec::from_iter((0..launches).map(run).map(|it| it.variant().unwrap().is_interleaved()))
    });
    assert!(sums.into_iter().eq(a.chunks(n).map(repeated)));
    assert!(are_interleaved[0] == HAS_FAST_BODIES && are_interleaved.contains(&false));
}

#[test]
fn a_few_long_items_go_to_threads_and_not_to_lanes() {
    let n = 400_000;
    for (threads, has_lanes) in [(1, HAS_FAST_BODIES), (8, false)] {
        let (a, mut sums) = (vec![1.0; 8 * n], [0.0; 8]);
        let report = on_threads(threads, |it| add_row_sums(n, &a, &mut sums).run_on(it).unwrap());
        assert_eq!((sums, report.variant().unwrap().is_interleaved()), ([n as f32; 8], has_lanes));
    }
}

#[test]
fn bins_of_any_size_get_every_term() {
    #[kernel]
    fn count(keys: &[u32], #[reduce(add)] sums: &mut [f32], #[reduce(max)] tops: &mut [i16]) {
        #[parallel]
        for (i, &key) in keys.iter().enumerate() {
            sums[key as usize] += 0.5;
            tops[key as usize / 3] = tops[key as usize / 3].max(i as i16);
        }
    }
    // A copy for each thread, in one stripe and in several; for some threads; and for none.
    for bins in [7, 20_011, 400_009, 3_000_017] {
        let keys =
            Vec::from_iter(scrambled(200_000, 50_021).iter().map(|it| it * 61 % bins as u32));
        let start = (vec![1.0; bins], vec![-5; bins]);
        let (mut right, mut given) = (start.clone(), start.clone());
        for (i, &key) in keys.iter().enumerate() {
            right.0[key as usize] += 0.5;
            right.1[key as usize / 3] = right.1[key as usize / 3].max(i as i16);
        }
        let report =
            on_threads(8, |it| count(&keys, &mut given.0, &mut given.1).run_on(it).unwrap());
        assert!(given == right, "{bins}");
        assert_eq!(report.variant().unwrap().is_fast(), HAS_FAST_BODIES, "{report}");
        // The groups of a CPU driver have copies too.
        for device in crate::devices::driven().into_iter().filter(|it| it.kind() == DeviceKind::Cpu)
        {
            given.clone_from(&start);
            count(&keys, &mut given.0, &mut given.1).run_on(&device).unwrap();
            assert!(given == right, "{bins} on {device}");
        }
    }
}

#[test]
fn each_claim_has_one_winner() {
    #[kernel]
    fn claim(keys: &[u32], owners: &[AtomicU32], lows: &[AtomicI32], left: &[AtomicI32]) {
        #[parallel]
        for (i, &key) in keys.iter().enumerate() {
            if owners[key as usize].compare_exchange(0, 1, Relaxed, Relaxed).is_ok() {
                left[0].fetch_sub(1, Relaxed);
            }
            lows[key as usize].fetch_min(5 - i as i32, Relaxed);
        }
    }
    let (keys, mut right) = (scrambled(300_000, 5003), vec![0; 5003]);
    keys.iter().zip(0..).for_each(|(&key, i)| right[key as usize] = 5 - i);
    let (mut owners, mut lows, mut left) = (vec![0; 5003], vec![0; 5003], [5003]);
    on_threads(4, |it| claim(&keys, &mut owners, &mut lows, &mut left).run_on(it).unwrap());
    assert!(owners == [1; 5003] && lows == right && left == [0]);
}

#[test]
fn a_piece_of_a_batch_may_need_none_of_an_input() {
    #[kernel]
    fn join(first: &[u32], second: &[u32], both: &mut [u32]) {
        let i = global_id(0);
        both[i] = if i < first.len() { first[i] } else { second[i - first.len()] };
    }
    let (all, mut both) = (scrambled(3000, 1000), vec![0; 3000]);
    let launch = join(&all[..1700], &all[1700..], &mut both).over(3000).batch(4000);
    launch.run_on(&Device::threads()).unwrap();
    assert!(both == all);
}

#[test]
fn a_buffer_is_filled_with_elements_of_any_size() {
    for len in [1, 2, 683, 684, 5000] {
        let mut buffer = Buffer::zeroed(&Device::threads(), len).unwrap();
        buffer.fill((1u32, 2u32, 3u32)).unwrap();
        assert!(buffer.to_vec().unwrap() == vec![(1, 2, 3); len]);
    }
}

#[test]
fn one_shared_element_among_many_is_a_race_only_if_it_changes() {
    #[kernel]
    fn step(
        at: &[u32],
        states: &mut [(u32, u32)],
        count: &[AtomicU32],
        order: &mut [u32],
        #[reduce(add)] sum: &mut u64,
    ) {
        #[parallel]
        for &place in at {
            let old = states[place as usize].1;
            states[place as usize].1 = old * 3 + states[0].0;
            order[count[0].fetch_add(1, Relaxed) as usize] = place;
            *sum += u64::from(old);
        }
    }
    let len = 100_003;
    // The two items are in one batch, on one thread, and at the ends of the range.
    let pairs = [None, Some((5, 6)), Some((5, 3000)), Some((0, len - 1))];
    for (pair, shared) in pairs.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let (mut at, mut states) = (scrambled(len, len), vec![(0, 1); len]);
        let mut right = vec![(0, 3); len];
        if let Some((one, other)) = pair {
            right[at[other] as usize].1 = 1;
            at[other] = at[one];
            (states[at[one] as usize].1, right[at[one] as usize].1) = (shared, 3 * shared);
        }
        let (mut count, mut order, mut sum) = ([0], vec![0; len], 9);
        let outcome = on_threads(4, |device| {
            step(&at, &mut states, &mut count, &mut order, &mut sum).run_on(device)
        });
        if pair.is_some() && shared == 1 {
            assert_error(outcome, ErrorKind::Race, &["data race on `states["]);
            continue;
        }
        outcome.unwrap();
        [&mut at, &mut order].into_iter().for_each(|it| it.sort_unstable());
        assert!(states == right && order == at, "{pair:?}");
        assert_eq!((count[0] as usize, sum as usize), (len, 9 + len - 2 * pair.iter().count()));
    }
}

#[test]
fn an_item_with_a_million_accesses_is_still_checked() {
    #[kernel]
    fn churn(at: &[u32], states: &mut [u32]) {
        #[parallel]
        for places in at.chunks_exact(2) {
            states[places[0] as usize] = states[places[0] as usize] * 3 + 1;
            for _ in 0..600_000 {
                states[places[1] as usize] = states[places[1] as usize] * 7 % 1001;
            }
        }
    }
    let (device, mut states) = (Device::threads(), [1; 4]);
    let churned = (0..600_000).fold(1, |it, _| it * 7 % 1001);
    churn(&[0, 1, 2, 3], &mut states).run_on(&device).unwrap();
    assert_eq!(states, [4, churned, 4, churned]);
    assert_error(
        churn(&[0, 1, 0, 3], &mut states).run_on(&device),
        ErrorKind::Race,
        &["states[0]"],
    );
}
