//! Closures: bound by `let`, passed to helpers, and made by `device_fn!`.

use crate::{RunOn, assert_error, everywhere, faults_as_rust, loop_as_rust, same_as_rust};
use gpu_runtime::DeviceFn;
use gpu_runtime::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[device]
fn midpoint<T: Float>(y: T, h: T, slope: impl Fn(T) -> T) -> T {
    y + h * slope(y + h * slope(y))
}

#[device]
fn each_near(at: usize, len: usize, mut visit: impl FnMut(usize)) {
    for other in at.saturating_sub(1)..(at + 2).min(len) {
        visit(other);
    }
}

#[device]
fn each_near_twice<F>(at: usize, len: usize, visit: &mut F)
where
    F: FnMut(usize),
{
    each_near(at, len, &mut *visit);
    each_near(len - 1 - at, len, |other| visit(len - 1 - other));
}

#[device]
fn best_row(all: &[f32], width: usize, score: impl Fn(&[f32], &f32) -> f32) -> f32 {
    all.chunks(width).map(|row| score(row, &row[0])).fold(f32::MIN, f32::max)
}

#[device]
fn halved(x: f32) -> f32 {
    x * 0.5
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Tally {
    sum: f32,
    counts: [u32; 2],
}

#[device]
impl Tally {
    fn change(&mut self, how: impl Fn(&mut f32, u32)) {
        how(&mut self.sum, self.counts[0]);
    }

    fn made(how: impl FnOnce() -> f32) -> Self {
        Self { sum: how(), counts: [1, 2] }
    }
}

loop_as_rust!(a_named_closure_borrows_arrays_and_changes_locals, |a, picks, out, width| {
    let at = |y: usize, x: isize| a[y * width + x.clamp(0, width as isize - 1) as usize];
} for y {
    let mut calls = 0.0;
    let mut put = |x, value: f32| {
        calls += 1.0;
        out[y * width + x] = value + calls;
    };
    put(0, at(y, -1) - at(y, 7));
    put(1, at(5 - y, 2));
    let total = |row: &[f32]| row.iter().sum::<f32>();
    let picked = |x| a[picks[y * width + x] as usize];
    out[y * width + 2] = total(&a[y..]) + total(&[calls, 2.0]) + (0..3).map(picked).sum::<f32>();
});

same_as_rust!(a_move_closure_keeps_its_copy, 0..3, |x: i32| -> i32 {
    let mut k = x;
    let scaled = move |v: i32| v * k;
    k += 10;
    let k = scaled(2) + k;
    let twice = |v| scaled(scaled(v));
    twice(k)
});

loop_as_rust!(helpers_take_closures, |a, picks, out, width| {
    let k = a[3];
} for y {
    let (mut sum, mut seen, mut tally) = (0.0, [0.0f32; 6], Tally::made(|| k));
    each_near(y, 6, |other| sum += a[other] * k);
    let mut note = |other: usize| {
        seen[other] += 1.0;
        tally.counts[other % 2] += 1;
        out[y * width] += a[picks[other] as usize];
    };
    each_near_twice(y, 6, &mut note);
    note(2);
    tally.change(|sum, count| *sum += count as f32);
    out[y * width + 1] = sum + seen[2] * tally.sum + tally.counts[1] as f32;
    out[y * width + 2] = midpoint(a[y], 0.1, |v| -k * v) + midpoint(a[y], 0.5, halved);
    out[y * width + 3] = best_row(&a[y..], width, |row, first| row[row.len() - 1] - *first);
    out[y * width + 4] = midpoint(1.0, 0.5, |v| midpoint(v, k, |w| w * v + sum));
});

faults_as_rust!(a_message_has_values_after_a_closure_is_passed, [0, 2, 3], |at: usize| -> usize {
    let mut sum = 0;
    each_near(at, 9, |other| sum += other);
    assert_ne!(sum, 6, "beside {at}");
    sum
});

faults_as_rust!(a_closure_faults_inside_a_helper, [0, 2, 3], |at: usize| -> u8 {
    let (table, mut sum) = ([1u8, 2, 3], 0);
    each_near(at, 9, |other| sum += table[other]);
    sum
});

loop_as_rust!(a_closure_captures_one_array, |a, picks, out, width| {} for y {
    out[y + 8] = midpoint(1.0, 0.5, |v| a[v as usize % 4]);
    if y == 0 {
        each_near(1, 3, |other| out[other] = 7.0);
    }
});

#[test]
fn a_closure_reaches_ids_atomics_and_local_memory() {
    #[kernel]
    fn count(hits: &[AtomicU32], out: &mut [usize]) {
        #[local]
        let mut tile = [0usize; 4];
        let mut own = 0;
        each_near(local_id(0), 4, |other| {
            own += other;
            hits[other].fetch_add(1, Relaxed);
        });
        let mut put = |value: usize| tile[local_id(0)] = value;
        put(own);
        let (scale, mut sum) = (local_id(0) + 1, 0);
        let mut add = |value: usize| sum += value * scale;
        add(100);
        barrier();
        each_near(local_id(0), 4, |other| add(tile[other]));
        barrier();
        out[global_id(0)] = sum / scale - 100;
    }
    everywhere(|device| {
        let (mut hits, mut out) = ([0; 4], [0; 8]);
        count(&mut hits, &mut out).over(8).group(4).run_on(device)?;
        assert_eq!((hits, out), ([4, 6, 6, 4], [4, 10, 14, 11, 4, 10, 14, 11]));
        Ok(())
    });
}

#[kernel]
fn map<T: Copy, U: Copy, F: Fn(T) -> U>(f: F, x: &[T], out: &mut [U]) {
    #[parallel]
    for (x, out) in x.iter().zip(out) {
        *out = f(*x);
    }
}

#[kernel]
fn step(slope: impl Fn(f32) -> f32, keep: impl Fn(&Tally) -> bool, y: &mut [f32]) {
    let first = slope(1.0);
    #[parallel]
    for y in y.iter_mut() {
        if keep(&Tally { sum: *y, counts: [0; 2] }) {
            *y = midpoint(*y, first, &slope);
        }
    }
}

fn mapped<F: DeviceFn<Closure: Fn(f32) -> f32>>(
    f: F,
    x: &[f32],
    device: &Device,
) -> gpu_runtime::Result<Vec<f32>> {
    let mut out = vec![0.0; x.len()];
    map(f, x, &mut out).run_on(device)?;
    assert_eq!(out, Vec::from_iter(x.iter().map(|it| f(*it))));
    Ok(out)
}

#[test]
fn a_kernel_takes_its_caller_s_closure() {
    struct Settings {
        scale: f32,
        _name: String,
    }
    const SHIFT: f32 = 0.25;
    let (settings, weights) = (&Settings { scale: 3.0, _name: String::new() }, [1.0f32, 2.0]);
    everywhere(|device| {
        let x = [1.0, 2.0, -3.0];
        for k in [2.0f32, 5.0] {
            assert_eq!(
                mapped(device_fn!(move |v: f32| v * k + 1.0), &x, device)?[1],
                2.0 * k + 1.0
            );
        }
        mapped(
            device_fn!(|v: f32| halved(v) * settings.scale + weights[usize::from(v < 0.0)] + SHIFT),
            &x,
            device,
        )?;
        mapped(device_fn!(|v| midpoint(v, 0.5, |w| w * v)), &x, device)?;

        let (mut pairs, mut y) = ([(0, false); 3], x);
        map(device_fn!(|v: f32| (v as i32, v > 1.0)), &x, &mut pairs).run_on(device)?;
        assert_eq!(pairs, [(1, false), (2, true), (-3, false)]);
        step(device_fn!(|v: f32| -v), device_fn!(|it: &Tally| it.sum > 0.0), &mut y)
            .run_on(device)?;
        assert_eq!(y, x.map(|v| if v > 0.0 { midpoint(v, -1.0, |v| -v) } else { v }));

        let outcome = map(device_fn!(|v: f32| weights[v as usize]), &x, &mut y).run_on(device);
        assert_error(
            outcome,
            ErrorKind::Fault,
            &["the len is 2 but the index is 2", "callbacks.rs"],
        );
        Ok(())
    });
}
