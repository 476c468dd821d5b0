//! Loops whose bounds, indices or elements come from data give Rust's bits, and Rust's panics, in
//! each schedule.

use crate::schedules::{each_schedule, each_schedule_with, numbers};
use crate::{RunOn, assert_error};
use gpu_compiler::proof::Proof;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, ask, kernel_of, with_variant};

#[kernel]
fn sparse_product(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for row in 0..y.len() {
        let mut sum = -0.0;
        for at in starts[row] as usize..starts[row + 1] as usize {
            sum += values[at] * x[columns[at] as usize];
        }
        y[row] = sum;
    }
}

/// Rows that are empty, short and longer than a group's stage, and the columns of their entries.
fn sparse_rows(width: usize) -> (Vec<u32>, Vec<u32>) {
    let lengths = (0..70).map(|row| if row == 41 { 1100 } else { row * row % 7 });
    let mut starts = vec![0];
    lengths.for_each(|len| starts.push(starts[starts.len() - 1] + len));
    let columns = (0..starts[70]).map(|at| at * 31 % width as u32).collect();
    (starts, columns)
}

#[test]
fn a_sparse_product_with_empty_and_long_rows() {
    let ((starts, columns), x) = (sparse_rows(53), numbers(53, 1));
    let values = numbers(columns.len(), 2);
    let row = |ends: &[u32]| {
        let terms =
            (ends[0] as usize..ends[1] as usize).map(|at| values[at] * x[columns[at] as usize]);
        terms.fold(-0.0, |sum, term| sum + term).to_bits()
    };
    let right = Vec::from_iter(starts.windows(2).map(row));
    each_schedule_with(&["ragged", "ahead"], |device, choose| {
        let mut y = vec![1.0; right.len()];
        let report =
            choose(sparse_product(&starts, &columns, &values, &x, &mut y)).run_on(device)?;
        assert_eq!(Vec::from_iter(y.iter().map(|it| it.to_bits())), right, "{report}");
        Ok(report)
    });
}

#[test]
fn a_bad_column_or_bound_is_the_fault_that_rust_has() {
    let ((starts, columns), x) = (sparse_rows(53), numbers(53, 1));
    let values = numbers(columns.len(), 2);
    let (mut bad_starts, mut bad_columns) = (starts.clone(), columns.clone());
    (bad_starts[70], bad_columns[starts[41] as usize + 700]) = (u32::MAX, 4_000_000_000);
    let past_the_end = format!("the len is {0} but the index is {0}", columns.len());
    each_schedule("ragged", |device, choose| {
        let mut y = [0.0; 70];
        let mut run = |starts: &[u32], columns: &[u32]| {
            choose(sparse_product(starts, columns, &values, &x, &mut y)).run_on(device)
        };
        let parts = ["the len is 53 but the index is 4000000000", "work-item 41:"];
        assert_error(run(&starts, &bad_columns), ErrorKind::Fault, &parts);
        let parts = [past_the_end.as_str(), "work-item 69:"];
        assert_error(run(&bad_starts, &columns), ErrorKind::Fault, &parts);
        run(&starts, &columns)
    });
}

#[test]
fn rows_whose_bounds_cross_or_overlap() {
    #[kernel]
    fn largest(from: &[i32], to: &[i32], x: &[i16], out: &mut [i16]) {
        #[parallel]
        for row in 0..out.len() {
            let mut most = i16::MIN;
            for at in from[row]..to[row] {
                most = most.max(x[(at + 5) as usize]);
            }
            out[row] = most;
        }
    }
    let x = Vec::from_iter((0..300).map(|at| (at * 7919 % 1013 - 500) as i16));
    let [from, to] = [37, 91].map(|step| Vec::from_iter((0..45).map(|row| row * step % 290 - 5)));
    let row = |(from, to): (&i32, &i32)| (*from..*to).map(|at| x[(at + 5) as usize]).max();
    let right = Vec::from_iter(from.iter().zip(&to).map(row).map(|it| it.unwrap_or(i16::MIN)));
    each_schedule("ragged", |device, choose| {
        let mut out = vec![0; right.len()];
        let report = choose(largest(&from, &to, &x, &mut out)).run_on(device)?;
        assert_eq!(out, right, "{report}");
        Ok(report)
    });
}

#[test]
fn bags_of_rows_that_data_picks() {
    #[kernel]
    fn bags(width: usize, size: usize, picks: &[u32], table: &[f32], out: &mut [f32]) {
        #[parallel]
        for at in 0..out.len() {
            let (bag, column) = (at / width, at % width);
            let mut sum = 0.0;
            for pick in 0..size {
                sum += table[picks[bag * size + pick] as usize * width + column];
            }
            out[at] = sum;
        }
    }
    let (width, size, table) = (20, 11, numbers(20 * 13, 1));
    let picks = Vec::from_iter((0..7 * 11).map(|at| at * 5 % 13));
    let right = Vec::from_iter((0..7 * width).map(|at| {
        let rows = &picks[at / width * size..][..size];
        rows.iter().fold(0.0, |sum, row| sum + table[*row as usize * width + at % width])
    }));
    each_schedule("ahead", |device, choose| {
        let (mut out, mut bad) = (vec![0.0; right.len()], picks.clone());
        bad[40] = 13;
        let failed = choose(bags(width, size, &bad, &table, &mut out)).run_on(device);
        assert_error(failed, ErrorKind::Fault, &["the len is 260 but the index is 2"]);
        let report = choose(bags(width, size, &picks, &table, &mut out)).run_on(device)?;
        assert!(out == right, "{report}");
        Ok(report)
    });
}

#[test]
fn rows_of_packed_blocks() {
    #[derive(Clone, Copy)]
    #[device]
    struct Block {
        scale: f32,
        pairs: [u8; 6],
        bias: i16,
    }
    #[kernel]
    fn product(per_row: usize, blocks: &[Block], x: &[f32], y: &mut [f32]) {
        #[parallel]
        for row in 0..y.len() {
            let mut sum = 0.0;
            for at in 0..per_row {
                let block = blocks[row * per_row + at];
                for k in 0..6 {
                    let (low, high) = ((block.pairs[k] & 15) as f32, (block.pairs[k] >> 4) as f32);
                    sum += block.scale * (low * x[at * 12 + k] + high * x[at * 12 + k + 6]);
                }
                sum += block.bias as f32;
            }
            y[row] = sum;
        }
    }
    let (rows, per_row, x) = (37, 45, numbers(45 * 12, 1));
    let blocks = Vec::from_iter((0..rows * per_row).map(|at| Block {
        scale: (at as f32).cos(),
        pairs: std::array::from_fn(|k| (at * 13 + k * 41) as u8),
        bias: (at % 9) as i16 - 4,
    }));
    let mut right = vec![0.0; rows];
    product(per_row, &blocks, &x, &mut right).run_on(&Device::sequential()).unwrap();
    each_schedule("rows copied", |device, choose| {
        let mut y = vec![0.0; rows];
        let report = choose(product(per_row, &blocks, &x, &mut y)).run_on(device)?;
        assert!(y == right, "{report}");
        Ok(report)
    });
}

#[test]
fn rows_of_bytes_that_start_anywhere() {
    #[kernel]
    fn dots(len: usize, a: &[i8], x: &[i8], y: &mut [i32]) {
        #[parallel]
        for row in 0..y.len() {
            let mut sum = 0i32;
            for at in 0..len {
                sum = sum.wrapping_mul(3).wrapping_add(a[row * len + at] as i32 * x[at] as i32);
            }
            y[row] = sum;
        }
    }
    for len in [203, 208] {
        let a = Vec::from_iter((0..35 * len).map(|at| (at * 37) as i8));
        let dot = |row: &[i8]| {
            let terms = row.iter().zip(&a).map(|(a, x)| *a as i32 * *x as i32);
            terms.fold(0i32, |sum, term| sum.wrapping_mul(3).wrapping_add(term))
        };
        let right = Vec::from_iter(a.chunks(len).map(dot));
        each_schedule("rows copied", |device, choose| {
            let mut y = vec![0; right.len()];
            let report = choose(dots(len, &a, &a[..len], &mut y)).run_on(device)?;
            assert_eq!(y, right, "{report}");
            Ok(report)
        });
    }
}

#[test]
fn records_that_are_changed_in_part() {
    #[derive(Clone, Copy, PartialEq, Debug)]
    #[device]
    struct Particle {
        place: [f32; 3],
        speed: [f32; 3],
        bounces: u32,
    }
    #[kernel]
    fn step(particles: &mut [Particle], colours: &mut [u8]) {
        #[parallel]
        for i in 2..particles.len() {
            for k in 0..3 {
                particles[i].place[k] += particles[i].speed[k];
            }
            if particles[i].place[1] < 0.0 {
                particles[i].bounces ^= 8;
                colours[3 * i + 1] = 7;
            }
        }
    }
    let values = numbers(6 * 301, 1);
    let particles = Vec::from_iter(values.chunks(6).map(|it| Particle {
        place: [it[0], it[1], it[2]],
        speed: [it[3], it[4], it[5]],
        bounces: 3,
    }));
    let (mut right, mut right_colours) = (particles.clone(), [1; 3 * 301]);
    step(&mut right, &mut right_colours).run_on(&Device::sequential()).unwrap();
    each_schedule("records", |device, choose| {
        let (mut moved, mut colours) = (particles.clone(), [1; 3 * 301]);
        let report = choose(step(&mut moved, &mut colours)).run_on(device)?;
        assert!(moved == right && colours == right_colours, "{report}");
        Ok(report)
    });
}

/// Requires in each schedule that `item` faults with `message`, and that the sound data passes.
pub fn assert_fault_in_each_schedule(
    word: &str,
    item: usize,
    message: &str,
    launch: impl for<'a> Fn(bool, &'a mut [u32]) -> Launch<'a>,
) {
    let mut right = [0; 40];
    launch(false, &mut right).run_on(&Device::sequential()).unwrap();
    each_schedule(word, |device, choose| {
        let failed = choose(launch(true, &mut [0; 40])).run_on(device);
        assert_error(failed, ErrorKind::Fault, &[&format!("work-item {item}:"), message]);
        let mut out = [0; 40];
        let report = choose(launch(false, &mut out)).run_on(device)?;
        assert_eq!(out, right, "{report}");
        Ok(report)
    });
}

/// Three for each work-item, but for the one that is given `value`.
pub fn threes_but<T: Copy + From<u8>>(item: usize, value: Option<T>) -> &'static [T] {
    let mut all = vec![T::from(3); 40];
    all[item] = value.unwrap_or(all[item]);
    all.leak()
}

#[test]
fn a_failed_item_leaves_a_loop_that_its_data_makes_huge() {
    #[kernel]
    fn halves(ends: &[i32], x: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            for k in 0..ends[i] {
                out[i] = out[i].rotate_left(3) ^ x[k as usize / 2];
            }
        }
    }
    assert_fault_in_each_schedule("blocks", 17, "the index is 2", |is_bad, out| {
        halves(threes_but(17, is_bad.then_some(i32::MAX)), &[5, 6], out)
    });
}

#[test]
fn a_row_that_starts_just_below_zero_is_not_read() {
    #[kernel]
    fn hashes(starts: &[u32], x: &[i16], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            let (start, mut hash) = (starts[i] as usize, 0u32);
            for k in 0..100 {
                hash = hash.rotate_left(3) ^ x[start + k] as u32;
            }
            out[i] = hash;
        }
    }
    let x = &*Vec::from_iter(0..120).leak();
    assert_fault_in_each_schedule("rows copied", 17, "4294967295", |is_bad, out| {
        hashes(threes_but(17, is_bad.then_some(u32::MAX)), x, out)
    });
}

#[test]
fn a_failed_item_enters_no_loop_that_its_zeros_keep_going() {
    #[kernel]
    fn count(picks: &[u32], sizes: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            let (size, mut place) = (sizes[picks[i] as usize], 0u32);
            while place < 20 {
                place = place.wrapping_add(size);
            }
            for k in 0..(size as u64).wrapping_sub(1) {
                place = place.rotate_left(1) ^ sizes[k as usize % 4];
            }
            out[i] = place;
        }
    }
    assert_fault_in_each_schedule("blocks", 23, "the index is 4", |is_bad, out| {
        count(threes_but(23, is_bad.then_some(4)), &[1, 2, 3, 7], out)
    });
}

#[test]
fn a_loop_that_is_left_early_has_no_fault_past_that_point() {
    #[kernel]
    fn find(wanted: &[u32], x: &[u32], out: &mut [u32]) {
        let i = global_id(0);
        for k in 0..1000 {
            if x[k] == wanted[i] {
                return;
            }
            out[i] ^= x[k];
        }
    }
    assert_fault_in_each_schedule("blocks", 31, "the index is 5", |is_bad, out| {
        find(threes_but(31, is_bad.then_some(9)), &[8, 4, 2, 3, 1], out).over(40)
    });
}

#[test]
fn loops_that_end_at_any_time_stay_in_their_rows() {
    #[device]
    fn compare(row: &[u32], other: &[u32], reach: usize) -> (u32, usize) {
        let (mut at, mut other_at, mut shared) = (0, 0, 0);
        while at < row.len() && other_at < other.len() + reach {
            let (own, their) = (row[at], other[other_at]);
            shared += u32::from(own == their);
            (at, other_at) = (at + usize::from(own <= their), other_at + usize::from(their <= own));
        }
        (shared, row.iter().position(|it| it % 5 == 4).unwrap_or(99))
    }
    #[kernel]
    fn merge(reach: usize, rows: &[(u32, u32)], all: &[u32], out: &mut [(u32, usize)]) {
        #[parallel]
        for (pair, out) in rows.windows(2).zip(out) {
            let [(from, to), (other_from, other_to)] = [pair[0], pair[1]];
            let row = &all[from as usize..to as usize];
            *out = compare(row, &all[other_from as usize..other_to as usize], reach);
        }
    }
    let all = Vec::from_iter((0..200).map(|at| at % 20 * (1 + at / 20 % 3)));
    // Some rows are empty, and those end where the array does.
    let rows = Vec::from_iter((0..41).map(|at| (at * 20 % 220, (at * 20 % 220 + 20).min(200))));
    let row = |(from, to): (u32, u32)| &all[from as usize..to as usize];
    let right = Vec::from_iter(rows.windows(2).map(|it| compare(row(it[0]), row(it[1]), 0)));
    each_schedule("blocks", |device, choose| {
        let mut out = vec![(7, 7); right.len()];
        let mut run =
            |reach, rows: &[(u32, u32)]| choose(merge(reach, rows, &all, &mut out)).run_on(device);
        for (reach, last, message) in [
            (1, (200, 200), "the len is 0 but the index is 0"),
            (1, (0, 3), "the len is 3 but the index is 3"),
            (0, (190, 4_000_000_000), "4000000000 out of range"),
            (0, (30, 20), "starts at 30 but ends at 20"),
        ] {
            let bad = [&[(0, 0); 39][..], &[(20, 40), last]].concat();
            assert_error(run(reach, &bad), ErrorKind::Fault, &[message, "work-item 39:"]);
        }
        let report = run(0, &rows)?;
        assert_eq!(out, right, "{report}");
        Ok(report)
    });
}

#[test]
fn an_index_that_wraps_back_into_its_array_has_failed_on_the_way() {
    #[kernel]
    fn strided(ends: &[u32], x: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            for k in 2..ends[i] {
                out[i] ^= x[k.wrapping_sub(2).wrapping_mul(1 << 30) as usize];
            }
        }
    }
    assert_fault_in_each_schedule("ragged", 38, "the index is 1073741824", |is_bad, out| {
        strided(threes_but(38, is_bad.then_some(7)), &[5], out)
    });
}

#[test]
fn a_fault_that_depends_on_a_struct_argument_and_a_local_array() {
    #[derive(Clone, Copy)]
    #[device]
    struct Layout {
        pitch: usize,
        shifts: [usize; 2],
    }
    #[kernel]
    fn corners(layout: Layout, rows: &[u8], x: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            let (Layout { pitch, mut shifts }, row) = (layout, rows[i] as usize);
            shifts[i % 2] += 1;
            for k in 0..row {
                out[i] ^= x[row * pitch + shifts[k % 2]];
            }
        }
    }
    assert_fault_in_each_schedule("blocks", 26, "the index is 19", |is_bad, out| {
        let layout = Layout { pitch: 2, shifts: [0, 1] };
        corners(layout, threes_but(26, is_bad.then_some(9)), &[1, 2, 4, 8, 16, 32, 64, 7, 9], out)
    });
}

#[test]
fn a_record_of_which_only_a_bool_is_changed_keeps_its_other_bytes() {
    #[derive(Clone, Copy, PartialEq, Debug)]
    #[device]
    struct Lamp {
        is_on: bool,
        level: u8,
        bits: u32,
    }
    #[kernel]
    fn toggle(lamps: &mut [Lamp]) {
        #[parallel]
        for i in 0..lamps.len() {
            lamps[i].is_on = !lamps[i].is_on;
        }
    }
    let lamp = |at: u32, is_on| Lamp { is_on, level: at as u8, bits: 0x7f80_0001 + at * 0x0101 };
    let all = |odd| Vec::from_iter((0..150).map(|at| lamp(at, at % 2 == odd)));
    each_schedule("records", |device, choose| {
        let mut lamps = Buffer::from_slice(device, &all(0))?;
        let report = choose(toggle(&mut lamps.view_mut(3..140)?)).run_on(device)?;
        let right = [&all(0)[..3], &all(1)[3..140], &all(0)[140..]].concat();
        assert_eq!(lamps.to_vec()?, right, "{report}");
        Ok(report)
    });
}

#[test]
fn a_float_that_one_item_updates_through_an_index_keeps_its_order() {
    #[kernel]
    fn scatter(places: &[u8], ends: &[u8], n: usize, x: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..places.len() {
            for k in 0..ends[i] as usize {
                out[places[i] as usize] += x[i + k];
            }
            for k in 0..n {
                out[places[i] as usize] += x[i * n + k];
            }
        }
    }
    let (places, ends, x) = ([3, 0, 4, 1, 2], [90, 7, 0, 150, 33], numbers(5 * 70, 1));
    let mut right = [0.3f32; 5];
    for (i, (place, end)) in places.into_iter().zip(ends).enumerate() {
        let terms = x[i..][..end as usize].iter().chain(&x[i * 70..][..70]);
        terms.for_each(|term| right[place as usize] += term);
    }
    each_schedule("blocks", |device, choose| {
        let mut out = [0.3; 5];
        let report = choose(scatter(&places, &ends, 70, &x, &mut out)).run_on(device)?;
        assert_eq!(out, right, "{report}");
        Ok(report)
    });
}

#[test]
fn a_float_that_only_the_chosen_item_updates_keeps_its_order() {
    #[kernel]
    fn add_chosen(chosen: &[bool], x: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..chosen.len() {
            if chosen[i] {
                out[1] += x[i];
                out[1] += x[i + 1];
            }
        }
    }
    let chosen = Vec::from_iter((0..20).map(|at| at == 7));
    each_schedule("blocks", |device, choose| {
        let mut out = [0.0; 20];
        choose(add_chosen(&chosen, &[1.0; 21], &mut out)).run_on(device)?;
        assert_eq!(out[..3], [0.0, 2.0, 0.0]);
        // Here each term is too small to count, but their sum is not.
        out.fill(16_777_216.0);
        let report = choose(add_chosen(&chosen, &[1.0; 21], &mut out)).run_on(device)?;
        assert_eq!(out, [16_777_216.0; 20], "{report}");
        Ok(report)
    });
}

#[test]
fn iterations_on_both_sides_of_zero_that_share_an_element() {
    #[kernel]
    fn wrapped(ends: &[i8], x: &[u32], out: &mut [u32]) {
        for k in ends[0]..ends[1] {
            let at = k.wrapping_mul(2) as u8 as usize;
            out[at] = out[at].wrapping_mul(3).wrapping_add(x[k as u8 as usize]);
        }
    }
    let (ends, x, mut right) = ([-120, 120], Vec::from_iter(0..256), [1; 256]);
    wrapped(&ends, &x, &mut right).over(1).run_on(&Device::sequential()).unwrap();
    each_schedule("ragged", |device, choose| {
        let mut out = [1; 256];
        let report = choose(wrapped(&ends, &x, &mut out).over(1)).run_on(device)?;
        assert_eq!(out, right, "{report}");
        Ok(report)
    });
}

#[test]
fn a_bin_that_is_updated_after_a_shared_loop() {
    #[kernel]
    fn count_sums(ends: &[u8], x: &[u8], #[reduce(add)] counts: &mut [f64]) {
        #[parallel]
        for i in 0..ends.len() {
            let mut sum = 0;
            for k in 0..ends[i] as usize {
                sum ^= x[k] as usize;
            }
            counts[sum * 25] += 1.0;
        }
    }
    let (ends, x) = ([9, 0, 255, 9, 70], Vec::from_iter((0..255).map(|at| (at * 37) as u8)));
    let mut right = vec![0.0; 256 * 25];
    count_sums(&ends, &x, &mut right).run_on(&Device::sequential()).unwrap();
    each_schedule("ragged", |device, choose| {
        let mut counts = vec![0.0; right.len()];
        let report = choose(count_sums(&ends, &x, &mut counts)).run_on(device)?;
        assert!(counts == right, "{report}");
        Ok(report)
    });
}

#[test]
fn an_index_that_is_negative_where_an_earlier_check_fails_is_not_used() {
    #[kernel]
    fn back(first: usize, ends: &[u8], ids: &[u8], x: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            for k in 0..ends[i] as usize {
                let end = 2 * ids[i + k] as usize;
                out[i] = out[i].rotate_left(3) ^ x[x[first..end].len()];
            }
        }
    }
    assert_fault_in_each_schedule("blocks", 39, "starts at 5 but ends at 0", |is_bad, out| {
        let mut ids = vec![3; 42];
        ids[41] = if is_bad { 0 } else { 3 };
        back(5, threes_but(0, None), ids.leak(), &[1, 2, 3, 4, 5, 6, 7], out)
    });
}

/// NVIDIA's compiler ends this loop after one iteration if the index's check is `a + n < a`.
#[test]
fn a_loop_that_stops_after_a_failure_runs_to_its_end_without_one() {
    #[kernel]
    fn sums(from: &[i32], to: &[i32], x: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            for n in 0..to[i].saturating_sub(from[i]) {
                out[i] += x[(from[i] + 5) as usize + n as usize];
            }
        }
    }
    let x = Vec::from_iter((0..9u8).map(f32::from));
    each_schedule("blocks", |device, choose| {
        let mut out = [0.0; 3];
        let report = choose(sums(&[-5, 2, 0], &[-1, 0, 4], &x, &mut out)).run_on(device)?;
        assert_eq!(out, [6.0, 0.0, 26.0], "{report}");
        Ok(report)
    });
}

#[test]
fn a_helper_that_takes_a_part_and_a_whole_faults_within_what_is_uploaded() {
    #[device]
    fn set(all: &mut [u32], at: usize) {
        all[at] = 7;
    }
    #[kernel]
    fn both(at: &[u8], part: &mut [u32], whole: &mut [u32]) {
        #[parallel]
        for i in 0..1 {
            set(&mut part[i..i + 4], at[0] as usize);
            set(whole, 900 + at[1] as usize);
        }
    }
    crate::everywhere(|device| {
        let (mut part, mut whole) = ([0; 4], [0; 1000]);
        let launch = with_variant(both(&[0, 200], &mut part, &mut whole), Force::Checked);
        // As it is written, the index that fails becomes zero.
        let proof = ask(&launch, |question| Proof::new(kernel_of(&launch), question))?;
        assert_eq!(proof.footprints[2].window, 0..1000);
        assert_error(launch.run_on(device), ErrorKind::Fault, &["the index is 1100"]);
        Ok(())
    });
}
