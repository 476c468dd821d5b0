//! Branches, matches, loops and `return`.

use crate::{RunOn, everywhere, same_as_rust};
use gpu_runtime::prelude::*;

const LIMIT: i32 = 40;

same_as_rust!(matches, -3..45, |x: i32| -> i32 {
    let kind = match x {
        i32::MIN..0 => -1,
        0 | 2 | LIMIT => 0,
        n @ (3..=9 | 20..=29)
            if {
                let half = n / 2;
                half % 2 == 0
            } =>
        {
            n
        }
        n if n > 41 => 1000 + n,
        _ => 5,
    };
    let pair = match (x % 2 == 0, x % 3) {
        (true, 0) => 1,
        (false, -2..=-1) => 2,
        (_, rest) => 10 * rest,
    };
    let tested = if let 1..5 = x {
        7
    } else if x == 9 {
        8
    } else {
        9
    };
    kind * 1000 + pair * 10 + tested
});

same_as_rust!(ranges_reach_the_ends_of_their_types, [0u8, 1, 100, 254, 255], |x: u8| -> u64 {
    let mut hash = 0u64;
    for i in x..=255 {
        hash = hash.wrapping_mul(3) ^ i as u64;
    }
    for i in (0..x).step_by(100) {
        hash = hash.wrapping_mul(5) ^ i as u64;
    }
    for i in (0..=x).rev().step_by(77) {
        hash = hash.wrapping_mul(7) ^ i as u64;
    }
    for i in (1..x).step_by(60).rev() {
        hash = hash.wrapping_mul(9) ^ i as u64;
    }
    for i in (i8::MIN..x as i8).rev() {
        hash = hash.wrapping_mul(11) ^ i as u64;
    }
    for i in (i64::MIN..=i64::MAX).step_by(usize::MAX / 3) {
        hash = hash.wrapping_mul(13) ^ i as u64;
    }
    hash
});

same_as_rust!(a_loop_s_bounds_are_read_once, 0..4, |x: i32| -> i32 {
    let (mut n, mut rounds) = (x, 0);
    for mut i in 0..n {
        n -= 1;
        i += 10;
        rounds += i;
    }
    while {
        n += 2;
        n < 7
    } {
        rounds += 100;
    }
    let later;
    if x > 1 {
        later = 1
    } else {
        later = 2
    }
    rounds * 10 + later
});

#[test]
fn return_leaves_nested_loops_and_keeps_unwritten_elements() {
    #[kernel]
    fn first_factor(out: &mut [u32]) {
        let i = global_id(0);
        if i == 0 || i >= out.len() {
            return;
        }
        let mut a = 2;
        loop {
            for b in 2..=i {
                if a * b == i {
                    out[i] = a as u32;
                    return;
                }
            }
            a += 1;
            if a > i {
                return;
            }
        }
    }
    everywhere(|device| {
        let mut out = [9; 10];
        first_factor(&mut out).over(16).run_on(device)?;
        assert_eq!(out, [9, 9, 9, 9, 2, 9, 2, 9, 2, 3]);
        Ok(())
    });
}

#[test]
fn parallel_nests_take_any_integer_range() {
    #[kernel]
    fn nest(low: i8, depth: u64, out: &mut [i32]) {
        assert!(depth < 10);
        let (width, weights) = (out.len() / 6, [100, 10, low as i32]);
        let top = low + 2;
        #[parallel]
        for z in 1..depth {
            #[parallel]
            for y in low..=top {
                #[parallel]
                for x in 0..width {
                    let at = ((z as usize - 1) * 3 + (y - low) as usize) * width + x;
                    out[at] = z as i32 * weights[0] + y as i32 * weights[1] + x as i32 * weights[2];
                }
            }
        }
    }
    everywhere(|device| {
        for low in [-128, -1, 125] {
            let mut out = vec![0; 30];
            nest(low, 3, &mut out).run_on(device)?;
            let low = i32::from(low);
            let row = |z: i32, y: i32| (0..5).map(move |x| z * 100 + y * 10 + x * low);
            let expected: Vec<i32> =
                (1..3).flat_map(|z| (low..=low + 2).flat_map(move |y| row(z, y))).collect();
            assert_eq!(out, expected);
        }
        Ok(())
    });
}

#[test]
fn the_lets_before_a_nest_can_read_buffers_and_the_pass() {
    #[kernel]
    fn fill(counts: &[u32], out: &mut [u32]) {
        let count = counts[5000 + pass_id()];
        #[parallel]
        for i in 0..count {
            out[i as usize] += count;
        }
    }
    everywhere(|device| {
        let counts = [vec![0; 5000], vec![0, 3, 1]].concat();
        let (mut from_host, mut from_buffer) = ([0; 4], [0; 4]);
        fill(&counts, &mut from_host).passes(3).run_on(device)?;
        fill(&Buffer::from_slice(device, &counts)?, &mut from_buffer).passes(3).run_on(device)?;
        assert_eq!([from_host, from_buffer], [[4, 3, 3, 0]; 2]);
        Ok(())
    });
}

same_as_rust!(ref_mut_changes_an_item_or_an_argument, 0..4, |x: u32| -> (u32, u32) {
    let mut sum = 0;
    for (ref mut at, value) in [x, 5].iter().enumerate() {
        *at += 1;
        sum += *at as u32 * value;
    }
    let next = |ref mut value: u32| {
        *value += 1;
        *value
    };
    (sum, next(x))
});

same_as_rust!(an_arm_binds_what_an_earlier_guard_has_left, 0..4, |x: u32| -> u32 {
    let mut state = (x, 10);
    match state {
        (0, _) => 0,
        (1 | 2, _)
            if {
                state.1 += 1;
                x == 1
            } =>
        {
            1
        }
        (_, count) => count,
    }
});
