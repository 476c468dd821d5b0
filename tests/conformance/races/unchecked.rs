//! The loops that need no check: those proved apart, those that accumulate, and those that only store.

use super::{Body, assert_apart, is_checked};
use crate::devices::thinning;
use crate::{RunOn, assert_error, everywhere, everywhere_and_racecheck};
use gpu_runtime::prelude::*;

#[track_caller]
fn assert_reduced(report: Report) {
    assert!(report.to_string().contains("so it is reduced") && !is_checked(&report), "{report}");
}

#[test]
fn an_unmarked_sum_and_scatter_lose_no_update() {
    #[kernel]
    fn total<T: Number>(x: &[T], sum: &mut [T]) {
        #[parallel]
        for i in 0..x.len() {
            sum[0] += x[i];
        }
    }
    #[kernel]
    fn scatter(at: &[u32], values: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..values.len() {
            out[at[i] as usize] += values[i];
        }
    }
    let n = (1 << 18) / thinning();
    let at = Vec::from_iter((0..n as u32).map(|i| i % 61));
    everywhere(|device| {
        let (mut count, mut sum, mut out) = ([5u32], [0.5, 9.0], vec![1.0; 64]);
        assert_reduced(total(&vec![1; n], &mut count).run_on(device)?);
        assert_reduced(total(&vec![1.0f32; n], &mut sum).passes(2).run_on(device)?);
        assert_reduced(scatter(&at, &vec![2.0; n], &mut out).run_on(device)?);
        assert_eq!((count, sum), ([5 + n as u32], [0.5 + 2.0 * n as f32, 9.0]));
        let hits = |bin| at.iter().filter(|it| **it == bin).count() as f32;
        assert_eq!(out, Vec::from_iter((0..64).map(|bin| 1.0 + 2.0 * hits(bin))));
        let outside = scatter(&[0, 64], &[1.0; 2], &mut out).run_on(device);
        assert_error(outside, ErrorKind::Fault, &["the len is 64 but the index is 64"]);
        Ok(())
    });
}

#[device]
fn spread(key: u32) -> usize {
    (key.wrapping_mul(2654435761) >> 29) as usize
}

#[device]
fn count_into(counts: &mut [u8], key: u32) {
    counts[spread(key)] = counts[spread(key)].wrapping_add(1);
}

#[device]
fn larger(a: u32, b: u32) -> u32 {
    if a > b { a } else { b }
}

#[test]
#[allow(clippy::assign_op_pattern)]
fn every_form_of_a_reduction_is_found() {
    macro_rules! forms {
        ($($name:ident: $ty:ty = $start:expr),*; |$key:ident, $k:ident| $body:block) => {{
            #[kernel]
            fn update(keys: &[u32], $($name: &mut [$ty]),*) {
                #[parallel]
                for i in 0..keys.len() {
                    let ($key, $k) = (keys[i], 2 + keys[i] as usize % 5);
                    $body
                }
            }
            let keys = Vec::from_iter((0..3000u32).map(|i| i * i % 1009));
            $(let $name: &mut [$ty] = &mut [$start; 8];)*
            for &$key in &keys {
                let $k = 2 + $key as usize % 5;
                $body
            }
            let expected = ($($name.to_vec(),)*);
            everywhere_and_racecheck(|device| {
                $(let mut $name: Vec<$ty> = vec![$start; 8];)*
                assert_reduced(update(&keys, $(&mut $name),*).run_on(device)?);
                assert_eq!(($($name,)*), expected);
                Ok(())
            });
        }};
    }
    forms!(a: i64 = 7, b: u32 = 1 << 20, c: u16 = 3, d: u32 = !0, e: bool = false, f: i8 = 5; |key, k| {
        a[k] = i64::from(key) + a[k];
        b[k] -= key % 7;
        c[k] = c[k].wrapping_mul(key as u16 | 1);
        d[k] &= !(1 << (key % 20));
        e[k] |= key == 1;
        let flipped = &mut f[1..][k];
        *flipped ^= key as i8;
    });
    forms!(a: f32 = 50.0, b: u32 = 0, c: f32 = -1.0, d: i32 = 900, e: u8 = 250; |key, k| {
        a[k] = a[k].min(key as f32 + 3.0);
        b[k] = b[k].max(spread(key) as u32 * key);
        if key as f32 > c[k] {
            c[k] = key as f32;
        }
        if d[spread(key)] > key as i32 {
            d[spread(key)] = key as i32;
        }
        count_into(e, key);
    });
    forms!(a: u32 = 5, b: i64 = 7, c: bool = false, d: bool = true, e: bool = false; |key, k| {
        a[k] = 3 + (a[k] + key - key / 2);
        let mut sum = b[k];
        sum += i64::from(key);
        sum -= 600;
        b[k] = sum;
        c[k] = c[k] || key == 1;
        d[k] = key != 4 && d[k];
        if key < 2 && !e[k] {
            e[k] = true;
        }
    });
    forms!(a: u32 = 0, b: i16 = 900, c: f32 = -1.0, d: u32 = 3, e: f32 = 800.0; |key, k| {
        if key < 500 && key >= a[k] {
            a[k] = key;
        }
        b[k] = if b[k] <= key as i16 { b[k] } else { key as i16 };
        let value = key as f32;
        let capped = if value > 700.0 { 700.0 } else { value };
        c[k] = if capped > c[k] { capped } else { c[k] };
        d[k] = larger(d[k], key);
        e[k] = e[k].min(value + 9.0).min(capped * 2.0);
    });
}

#[test]
fn sums_of_rows_work_in_batches_on_buffers_and_beside_afresh() {
    #[kernel]
    fn row_sums(width: usize, x: &[u32], rows: &mut [u32], #[reduce(max)] top: &mut u32) {
        #[parallel]
        for row in 0..rows.len() {
            #[parallel]
            for column in 0..width {
                rows[row] += x[row * width + column];
                *top = (*top).max(x[row * width + column]);
            }
        }
    }
    let x = Vec::from_iter(0..40 * 50);
    let expected = Vec::from_iter(x.chunks(50).map(|row| 1 + row.iter().sum::<u32>()));
    everywhere(|device| {
        let (mut rows, mut top) = (vec![1; 40], 0);
        let report = row_sums(50, &x, &mut rows, &mut top).batch(2000).run_on(device)?;
        assert!(report.pieces().len() > 2);
        assert_eq!((&rows, top), (&expected, 1999));
        let [x, mut rows, mut top] =
            [&x[..], &[1; 40], &[9999]].map(|it| Buffer::from_slice(device, it).unwrap());
        row_sums(50, &x, &mut rows, &mut top).afresh().enqueue()?;
        assert_eq!((&rows.to_vec()?, top.to_vec()?), (&expected, vec![1999]));
        Ok(())
    });
}

#[test]
fn one_of_several_stores_stays() {
    #[kernel]
    fn claim(at: &[u32], reset: Body, who: &mut [usize], bodies: &mut [Body], seen: &mut [bool]) {
        #[parallel]
        for (i, place) in at.iter().enumerate() {
            who[*place as usize] = i;
            bodies[*place as usize] = reset;
            seen[*place as usize] = true;
            seen[0] = true;
        }
    }
    let at = Vec::from_iter((0..2000).map(|i| 1 + i % 3));
    everywhere_and_racecheck(|device| {
        let reset = Body { place: 1.0, speed: 2.0, tags: [3; 3] };
        let (mut who, mut bodies, mut seen) = ([0; 5], [Body::default(); 5], [false; 5]);
        let report = claim(&at, reset, &mut who, &mut bodies, &mut seen).run_on(device)?;
        assert!(!is_checked(&report) && report.to_string().contains("any one stays"), "{report}");
        assert!((1..4).all(|place| at[who[place]] == place as u32 && bodies[place] == reset));
        assert_eq!((seen, bodies[4]), ([true, true, true, true, false], Body::default()));
        Ok(())
    });
}

#[test]
fn the_usual_loops_in_place_are_proved_apart() {
    #[kernel]
    fn eliminate(n: usize, k: usize, a: &mut [i32]) {
        #[parallel]
        for i in k + 1..n {
            #[parallel]
            for j in k + 1..n {
                a[i * n + j] -= a[i * n + k] * a[k * n + j];
            }
        }
    }
    #[kernel]
    fn diagonal(n: usize, sum: usize, a: &mut [i32]) {
        #[parallel]
        for i in 1..sum {
            let at = i * n + sum - i;
            a[at] = a[at - 1] + a[at - n] - a[at - n - 1];
        }
    }
    #[kernel]
    fn butterflies(half: usize, a: &mut [i32]) {
        #[parallel]
        for i in 0..a.len() / 2 {
            let low = i / half * 2 * half + i % half;
            (a[low], a[low + half]) = (a[low] + a[low + half], a[low] - a[low + half]);
        }
    }
    #[kernel]
    fn attract(bodies: &mut [Body], count: &mut [usize]) {
        #[parallel]
        for i in 0..bodies.len() {
            for j in 0..bodies.len() {
                bodies[i].speed += f64::from(bodies[j].place - bodies[i].place);
            }
            if i == 0 {
                count[0] = 2 * count[0] + bodies.len();
            }
        }
    }
    let (n, start) = (16, Vec::from_iter((0..256).map(|i| i * i % 7)));
    let mut expected = start.clone();
    for (i, j) in (4..n).flat_map(|i| (4..n).map(move |j| (i, j))) {
        expected[i * n + j] -= expected[i * n + 3] * expected[3 * n + j];
    }
    for at in (1..12).map(|i| i * n + 12 - i) {
        expected[at] = expected[at - 1] + expected[at - n] - expected[at - n - 1];
    }
    for low in (0..256).filter(|it| it & 8 == 0) {
        let (a, b) = (expected[low], expected[low + 8]);
        (expected[low], expected[low + 8]) = (a + b, a - b);
    }
    (0..127).for_each(|i| expected[2 * i + 1] += expected[2 * i] - expected[2 * i + 2]);
    everywhere_and_racecheck(|device| {
        let mut a = start.clone();
        assert_apart(eliminate(n, 3, &mut a).run_on(device)?);
        assert_apart(diagonal(n, 12, &mut a).run_on(device)?);
        assert_apart(butterflies(8, &mut a).run_on(device)?);
        assert_apart(gpu!(|i| a[2 * i + 1] += a[2 * i] - a[2 * i + 2]).over(127).run_on(device)?);
        assert_eq!(a, expected);
        let mut bodies = [0.0, 1.0, 5.0].map(|place| Body { place, ..Body::default() });
        let mut count = [1];
        assert_apart(attract(&mut bodies, &mut count).run_on(device)?);
        assert_eq!((bodies.map(|it| it.speed), count), ([6.0, 3.0, -9.0], [5]));
        Ok(())
    });
}

#[test]
fn an_item_keeps_to_its_own_row_whatever_its_index() {
    #[device]
    fn shuffle(row: &mut [u8]) {
        for at in (0..row.len()).rev() {
            row[at] = row[at].wrapping_mul(5) % 24;
        }
        for next in 1..row.len() {
            let mut at = next;
            while at > 0 && row[at - 1] > row[at] {
                row.swap(at - 1, at);
                at -= 1;
            }
        }
    }
    #[kernel]
    fn rows(picks: &[u32], all: &mut [u8]) {
        #[parallel]
        for (row, pick) in all.chunks_mut(32).zip(picks) {
            shuffle(row);
            row[*pick as usize] = row[row[9] as usize];
        }
    }
    // The last row is short.
    let start = Vec::from_iter((0..32 * 40 - 5).map(|at| (at * at / 7) as u8));
    let (mut right, picks) = (start.clone(), Vec::from_iter((0..40).map(|it| it % 27)));
    for (row, pick) in right.chunks_mut(32).zip(&picks) {
        shuffle(row);
        row[*pick as usize] = row[row[9] as usize];
    }
    crate::schedules::each_early_schedule("", |device, choose| {
        for (row, pick) in [(39, 27), (3, 32), (0, u32::MAX)] {
            let (mut all, mut picks) = ([&start[..], &[77; 9]].concat(), picks.clone());
            picks[row] = pick;
            let outcome = choose(rows(&picks, &mut all[..start.len()])).run_on(device);
            assert_error(outcome, ErrorKind::Fault, &[&format!("the index is {pick}")]);
            assert_eq!(all[start.len()..], [77; 9]);
        }
        let mut all = start.clone();
        let report = choose(rows(&picks, &mut all)).run_on(device)?;
        assert_eq!(all, right);
        assert_apart(report.clone());
        Ok(report)
    });
}

#[test]
fn allow_races_leaves_a_collision_to_chance() {
    #[kernel(allow_races)]
    fn smear(v: &mut [u32]) {
        let i = global_id(0);
        v[i] = v[i + 1];
    }
    let n = 1_000_000 / thinning() as u32 / thinning() as u32;
    everywhere(|device| {
        let mut v = Vec::from_iter(0..=n);
        assert!(!is_checked(&smear(&mut v).over(n as usize).run_on(device)?));
        assert!(v.iter().zip(0..n).all(|(value, at)| (at + 1..=n).contains(value)));
        Ok(())
    });
    let outcome = smear(&mut [0, 1, 2]).over(2).run_on(&Device::racecheck());
    assert_error(outcome, ErrorKind::Race, &["`v[1]`"]);
}

#[test]
fn one_of_the_stores_stays_where_a_loop_takes_its_places_from_data() {
    #[kernel]
    fn adopt(starts: &[usize], children: &[usize], parents: &mut [usize]) {
        #[parallel]
        for node in 0..starts.len() - 1 {
            for edge in starts[node]..starts[node + 1] {
                parents[children[edge]] = node;
            }
        }
    }
    everywhere_and_racecheck(|device| {
        let mut parents = [9; 4];
        adopt(&[0, 2, 4], &[0, 1, 1, 2], &mut parents).run_on(device)?;
        assert!(matches!(parents, [0, 0 | 1, 1, 9]), "{parents:?}");
        Ok(())
    });
}

#[test]
fn floats_that_each_item_has_to_itself_keep_their_bits() {
    #[kernel]
    fn add_rows(at: &[usize], terms: &[f32], sums: &mut [f32]) {
        #[parallel]
        for place in at {
            for term in terms {
                sums[*place] += term;
            }
        }
    }
    // Each term is too small to count, but their sum is not.
    let (at, terms) = (Vec::from_iter((0..1000).rev()), vec![1.0; 2000 / thinning()]);
    everywhere_and_racecheck(|device| {
        for (start, end) in [(16_777_216.0, 16_777_216.0), (0.0, terms.len() as f32)] {
            let mut sums = vec![start; at.len()];
            add_rows(&at, &terms, &mut sums).run_on(device)?;
            assert_eq!(sums, vec![end; at.len()]);
        }
        Ok(())
    });
}
