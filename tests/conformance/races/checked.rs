//! The loops that are checked as they run: a collision is an error, and a right loop still runs.

use super::{Body, assert_apart, is_checked};
use crate::devices::thinning;
use crate::{RunOn, assert_error, everywhere, everywhere_and_racecheck, on_drivers};
use gpu_runtime::prelude::*;

#[test]
fn a_stencil_in_place_names_the_element_the_lines_and_what_to_write() {
    const LINE: u32 = line!() + 5;
    #[kernel]
    fn smooth(a: &mut [f32]) {
        #[parallel]
        for i in 1..a.len() - 1 {
            let mean = (a[i - 1] + a[i + 1]) / 2.0;
            a[i] = mean;
        }
    }
    let [load, store] = [LINE, LINE + 1].map(|line| format!("{}:{line}", file!()));
    let rough = Vec::from_iter((0..50_000 / thinning()).map(|i| (i * i % 101) as f32));
    everywhere_and_racecheck(|device| {
        let parts = ["in `smooth`: data race on `a[", &load, &store, "a second array"];
        assert_error(smooth(&mut rough.clone()).run_on(device), ErrorKind::Race, &parts);
        let outcome = smooth(&mut [1.0, 2.0, 3.0, 9.0, 5.0][1..]).run_on(device);
        assert_error(outcome, ErrorKind::Race, &["data race on `a["]);
        // No store changes a straight line.
        assert!(is_checked(&smooth(&mut [1.0, 2.0, 3.0, 4.0, 5.0]).run_on(device)?));
        Ok(())
    });
    everywhere(|device| {
        let mut a = Buffer::from_slice(device, &rough)?;
        smooth(&mut a).enqueue()?;
        assert_error(a.to_vec(), ErrorKind::Race, &["data race on `a["]);
        let (mut graph, mut a) = (Graph::new(), Buffer::from_slice(device, &rough)?);
        graph.task("smoothing", smooth(&mut a))?;
        assert_error(graph.snapshot().plan().execute(), ErrorKind::Race, &["smoothing", "`a["]);
        Ok(())
    });
}

#[test]
fn floyd_and_warshall_run_in_place_unless_a_cycle_is_negative() {
    #[kernel]
    fn by_comparison(n: usize, k: usize, d: &mut [i32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                let via = d[i * n + k] + d[k * n + j];
                if via < d[i * n + j] {
                    d[i * n + j] = via;
                }
            }
        }
    }
    #[kernel]
    fn by_passes(n: usize, d: &mut [i32]) {
        let (i, j, k) = (global_id(1), global_id(0), pass_id());
        d[i * n + j] = d[i * n + j].min(d[i * n + k] + d[k * n + j]);
    }
    let n = if thinning() > 1 { 9 } else { 40 };
    let weights = Vec::from_iter((0..n * n).map(|at| (at * at % 97 + 1) as i32));
    let mut expected = weights.clone();
    for (k, at) in (0..n).flat_map(|k| (0..n * n).map(move |at| (k, at))) {
        expected[at] = expected[at].min(expected[at / n * n + k] + expected[k * n + at % n]);
    }
    everywhere_and_racecheck(|device| {
        let (mut one, mut other) = (weights.clone(), weights.clone());
        (0..n).try_for_each(|k| by_comparison(n, k, &mut one).run_on(device).map(drop))?;
        by_passes(n, &mut other).over([n, n]).passes(n).run_on(device)?;
        assert_eq!((&one, &other), (&expected, &expected));
        one[3 * n + 3] = -1;
        assert_error(by_comparison(n, 3, &mut one).run_on(device), ErrorKind::Race, &["`d["]);
        Ok(())
    });
}

#[kernel]
fn place(at: &[u32], from: &[Body], bodies: &mut [Body]) {
    #[parallel]
    for i in 0..at.len() {
        bodies[at[i] as usize] = from[i];
    }
}

#[test]
fn structs_are_stored_whole_or_collide() {
    let body = |i: u32| Body { place: i as f32, speed: -f64::from(i), tags: [1, 2, i as u8] };
    let at = Vec::from_iter((0..3000).map(|i| i * 7 % 500));
    let equal = Vec::from_iter(at.iter().map(|it| body(*it)));
    everywhere_and_racecheck(|device| {
        let mut bodies = vec![Body::default(); 500];
        assert!(is_checked(&place(&at, &equal, &mut bodies).run_on(device)?));
        assert_eq!(bodies, Vec::from_iter((0..500).map(body)));
        let mut from = equal.clone();
        from[2999].tags[1] = 9;
        let element = format!("`bodies[{}]`", at[2999]);
        let outcome = place(&at, &from, &mut bodies).run_on(device);
        assert_error(outcome, ErrorKind::Race, &[&element, "its own elements"]);
        // An item that goes on after its fault collides with nothing.
        let outcome = place(&[0, 500, 500], &from, &mut bodies).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["the index is 500"]);
        Ok(())
    });
}

#[test]
fn stores_to_two_arrays_are_of_one_item() {
    #[kernel]
    fn insert(slots: &[u32], keys: &mut [u32], values: &mut [f32]) {
        #[parallel]
        for (i, slot) in slots.iter().enumerate() {
            keys[*slot as usize] = i as u32;
            values[*slot as usize] = i as f32;
        }
    }
    everywhere_and_racecheck(|device| {
        let (mut keys, mut values) = ([9; 3], [9.0; 3]);
        insert(&[2, 0], &mut keys, &mut values).run_on(device)?;
        assert_eq!((keys, values), ([1, 9, 0], [1.0, 9.0, 0.0]));
        let outcome = insert(&[2, 0, 2], &mut keys, &mut values).run_on(device);
        assert_error(outcome, ErrorKind::Race, &["[2]`"]);
        Ok(())
    });
}

#[test]
fn a_row_that_a_loop_stores_is_of_one_item() {
    #[kernel]
    fn place_rows(at: &[usize], from: &[u32], rows: &mut [u32]) {
        #[parallel]
        for (place, row) in at.iter().zip(from.chunks_exact(2)) {
            rows[2 * place..][..2].copy_from_slice(row);
        }
    }
    everywhere_and_racecheck(|device| {
        let (from, mut rows) = ([1, 2, 3, 4, 1, 2], [0; 4]);
        place_rows(&[1, 0, 1], &from, &mut rows).run_on(device)?;
        assert_eq!(rows, [3, 4, 1, 2]);
        let outcome = place_rows(&[1, 1, 0], &from, &mut rows).run_on(device);
        assert_error(outcome, ErrorKind::Race, &["`rows[", "its own elements"]);
        Ok(())
    });
}

#[test]
fn a_row_is_of_one_item_however_its_index_is_spelt() {
    everywhere_and_racecheck(|device| {
        let collides = |outcome| assert_error(outcome, ErrorKind::Race, &["`rows["]);
        let (at, mut rows) = ([1usize; 3], [0usize; 8]);
        let sliced = gpu!(|i| {
            let row = &mut rows[4 * at[i]..][..4];
            for j in 0..2 {
                row[j + 1] = i;
            }
        });
        collides(sliced.over(3).run_on(device));
        let named = gpu!(|i| {
            let mut j = 0;
            while j < 4 {
                let place = 4 * at[i] + j;
                rows[place] = i;
                j += 1;
            }
        });
        collides(named.over(3).run_on(device));
        let wrapped = gpu!(|i| for j in 0..4 {
            rows[((at[i] << 2) | j) % 8] = i;
        });
        collides(wrapped.over(3).run_on(device));
        Ok(())
    });
}

#[test]
fn what_only_looks_like_a_longer_spelling_of_a_reduction_collides() {
    everywhere_and_racecheck(|device| {
        let collides = |outcome| assert_error(outcome, ErrorKind::Race, &["`a[0]`"]);
        let (mut a, mut seen, x) = ([1u32, 1], [0; 3], [3u32, 4, 5]);
        collides(gpu!(|i| a[0] = (a[0] + x[i]) * 2).over(3).run_on(device));
        collides(gpu!(|i| a[0] = if x[i] < a[0] { x[i] } else { a[0] + 1 }).over(3).run_on(device));
        let keeps = gpu!(|i| {
            let mut sum = a[0];
            sum += x[i];
            a[0] = sum;
            seen[i] = sum;
        });
        collides(keeps.over(3).run_on(device));
        let overwrites = gpu!(|i| {
            let mut sum = a[0];
            a[0] += 1;
            sum += x[i];
            a[0] = sum;
        });
        collides(overwrites.over(3).run_on(device));
        // Each of these terms is too small to count, but their sum is not.
        let (mut sums, at) = ([16777216.0f32; 2], [1usize, 0]);
        gpu!(|i| sums[at[i]] = sums[at[i]] + 1.0 + 1.0).over(2).run_on(device)?;
        assert_eq!(sums, [16777216.0; 2]);
        // A NaN would replace the greatest so far, and be replaced by the next value.
        let (mut a, x) = ([0.0f32], [1.0f32, 2.0, 3.0]);
        collides(gpu!(|i| a[0] = if a[0] > x[i] { a[0] } else { x[i] }).over(3).run_on(device));
        Ok(())
    });
}

#[test]
fn what_only_looks_like_a_reduction_collides() {
    everywhere_and_racecheck(|device| {
        let (mut a, mut seen, x) = ([1u32, 1], [0; 3], [3u32, 4, 5]);
        let collides = |outcome| assert_error(outcome, ErrorKind::Race, &["`a[0]`"]);
        collides(gpu!(|i| a[0] = x[i].wrapping_sub(a[0])).over(3).run_on(device));
        collides(gpu!(|i| a[0] += a[0] % 7 + x[i]).over(3).run_on(device));
        collides(gpu!(|i| a[0] = a[1] + x[i]).over(3).run_on(device));
        let counts = gpu!(|i| {
            let old = a[0];
            a[0] = old + 1;
            seen[i] = old;
        });
        collides(counts.over(3).run_on(device));
        let mixes = gpu!(|i| if i == 0 { a[0] += 1 } else { a[0] ^= x[i] });
        collides(mixes.over(3).run_on(device));
        let mut a = [0, 0];
        collides(
            gpu!(|i| if x[i] > a[0] {
                a[0] = x[i] + 1
            })
            .over(3)
            .run_on(device),
        );
        Ok(())
    });
}

#[test]
fn a_load_that_is_not_evaluated_touches_nothing() {
    everywhere_and_racecheck(|device| {
        let (mut next, ends) = ([1, 2, 2, 4, 4], [0usize, 3]);
        let follows = |next: &mut [usize; 5], is_nosy: bool| {
            let launch = gpu!(|i| {
                let mut at = ends[i];
                while next[at] != at && (!is_nosy || next[0] < 9) {
                    at = next[at];
                }
                next[ends[i]] = at;
            });
            launch.over(2).run_on(device)
        };
        assert!(is_checked(&follows(&mut next.clone(), false)?));
        assert_error(follows(&mut next, true), ErrorKind::Race, &["`next[0]`"]);
        Ok(())
    });
}

#[test]
fn a_helper_that_is_too_long_to_inline_is_watched() {
    macro_rules! stirring {
        ($($step:literal)*) => {
            #[device]
            fn stir(a: &mut [u32], at: usize) {
                let mut value = a[at];
                $(value = (value ^ $step).rotate_left(5).wrapping_mul(31).wrapping_add(value >> 3);)*
                a[at] = value;
            }
        };
    }
    stirring!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30);
    #[device]
    fn thrice(a: &mut [u32], at: usize) {
        stir(a, at);
        stir(a, at);
        stir(a, at);
    }
    #[kernel]
    fn stir_all(at: &[usize], a: &mut [u32], own: &mut [u32]) {
        let i = global_id(0);
        thrice(a, at[i]);
        thrice(own, i);
        thrice(a, at[i]);
        thrice(a, at[i]);
    }
    assert!(stir_all(&[], &mut [], &mut []).over(0).source().matches("_thrice(").count() > 8);
    let mut expected = [1, 2, 3];
    (0..3).for_each(|_| [0, 2].into_iter().for_each(|at| thrice(&mut expected, at)));
    everywhere_and_racecheck(|device| {
        let mut a = [1, 2, 3];
        stir_all(&[2, 0], &mut a, &mut [0; 2]).over(2).run_on(device)?;
        assert_eq!(a, expected);
        let outcome = stir_all(&[1, 1], &mut a, &mut [0; 2]).over(2).run_on(device);
        assert_error(outcome, ErrorKind::Race, &["`a[1]`"]);
        Ok(())
    });
}

#[test]
fn a_check_that_no_data_steers_answers_for_later_launches() {
    #[kernel]
    fn transpose(n: usize, a: &mut [usize]) {
        let (i, j) = (global_id(1), global_id(0));
        if j < i {
            (a[i * n + j], a[j * n + i]) = (a[j * n + i], a[i * n + j]);
        }
    }
    #[kernel]
    fn copy_if(limit: f32, a: &mut [u32]) {
        let i = global_id(0);
        a[i] = a[if (i as f32) < limit { i } else { 0 }] + 1;
    }
    #[kernel]
    fn smear(a: &mut [u32]) {
        a[global_id(0)] = a[global_id(0) + 1];
    }
    // Each device has a size of its own, since one device's answer serves all.
    let n = std::cell::Cell::new(6);
    everywhere(|device| {
        let n = n.replace(n.get() + 1);
        let mut a = Vec::from_iter(0..n * n);
        let mut launch = || transpose(n, &mut a).over([n, n]).run_on(device);
        assert!(is_checked(&launch()?));
        launch()?;
        assert_apart(launch()?);
        assert_eq!(a, Vec::from_iter((0..n * n).map(|at| at % n * n + at / n)));
        for _ in 0..3 {
            copy_if(9.0, &mut [0; 4]).over(4).run_on(device)?;
            smear(&mut [7; 4]).over(3).run_on(device)?;
        }
        assert_error(
            copy_if(2.0, &mut [0; 4]).over(4).run_on(device),
            ErrorKind::Race,
            &["`a[0]`"],
        );
        assert_error(smear(&mut [1, 2, 3, 4]).over(3).run_on(device), ErrorKind::Race, &["`a["]);
        Ok(())
    });
}

#[test]
fn items_whose_numbers_differ_only_in_high_bits_collide() {
    const FAR: usize = 1 << 28;
    #[kernel]
    fn far_apart(at: &[usize], a: &mut [u32]) {
        let i = global_id(0);
        if i % FAR == 0 {
            a[at[i / FAR]] = 2 * a[at[i / FAR]] + 1;
        }
    }
    on_drivers(|device| {
        let mut a = [1, 2];
        far_apart(&[1, 0], &mut a).over(FAR + 1).run_on(device)?;
        assert_eq!(a, [3, 5]);
        let outcome = far_apart(&[1, 1], &mut a).over(FAR + 1).run_on(device);
        assert_error(outcome, ErrorKind::Race, &["`a[1]`"]);
        Ok(())
    });
}

#[test]
fn an_element_that_a_run_of_items_reads_collides_with_a_change_by_any_of_them() {
    #[kernel]
    fn spread(
        width: usize,
        readers: (usize, usize),
        changer: usize,
        a: &mut [u32],
        seen: &mut [u32],
    ) {
        let item = global_id(0);
        if item < readers.0 {
            return;
        }
        if item < readers.1 {
            seen[item] = a[item / width];
        }
        if item == changer {
            a[item / width] += 1;
        }
    }
    everywhere_and_racecheck(|device| {
        for (start, end, changer) in
            (0..8).flat_map(|it| [(it, it + 1, it), (it, 8, 7), (0, it, 5), (it, 8, it)])
        {
            let is_rival = |it: usize| it != changer && it / 4 == changer / 4;
            let outcome =
                spread(4, (start, end), changer, &mut [0; 2], &mut [0; 8]).over(8).run_on(device);
            let expected = (start..end).any(is_rival).then_some(ErrorKind::Race);
            assert_eq!(outcome.err().map(|it| it.kind()), expected, "{start}..{end}, {changer}");
        }
        Ok(())
    });
}
