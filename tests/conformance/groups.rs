//! Work-groups, local memory and barriers.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};

#[test]
fn ids_and_sizes() {
    #[kernel]
    fn ids(out: &mut [usize]) {
        let at = (global_id(2) * global_size(1) + global_id(1)) * global_size(0) + global_id(0);
        let x = 1000 * group_id(0) + 100 * local_id(0) + 10 * num_groups(0) + local_size(0);
        out[at] = x + 10_000
            * (group_id(1)
                + 2 * local_id(1)
                + 6 * group_id(2)
                + 100 * num_groups(1) * num_groups(2));
    }
    everywhere(|device| {
        let mut out = vec![0; 6 * 4 * 2];
        ids(&mut out).over([6, 4, 2]).group([3, 2, 1]).run_on(device)?;
        for (at, found) in out.iter().enumerate() {
            let (x, y, z) = (at % 6, at / 6 % 4, at / 24);
            assert_eq!(
                *found,
                1000 * (x / 3) + 100 * (x % 3) + 23 + 10_000 * (y / 2 + 2 * (y % 2) + 6 * z + 400)
            );
        }
        assert_error(ids(&mut out).over(6).run_on(device), ErrorKind::Refused, &[".group("]);
        assert_error(
            ids(&mut out).over(7).group(3).run_on(device),
            ErrorKind::Refused,
            &["multiple"],
        );
        Ok(())
    });
}

#[kernel]
fn group_sums(x: &[u32], at: &[u32], sums: &mut [u32], #[reduce(max)] largest: &mut u32) {
    #[local]
    let mut tile = [1u32; 64];
    let me = local_id(0);
    tile[me] += x[at[global_id(0)] as usize];
    let mut gap = local_size(0) / 2;
    while gap > 0 {
        barrier();
        if me < gap {
            tile[me] += tile[me + gap];
        }
        gap /= 2;
    }
    if me != 0 {
        return;
    }
    sums[group_id(0)] += tile[0];
    *largest = (*largest).max(tile[0]);
}

#[test]
fn a_tree_sum_starts_from_the_constant_in_each_group_and_pass() {
    everywhere(|device| {
        let (x, mut sums, mut largest): (Vec<u32>, _, _) = ((0..64 * 20).collect(), [0; 20], 0);
        group_sums(&x, &x, &mut sums, &mut largest)
            .over(x.len())
            .group(64)
            .passes(2)
            .run_on(device)?;
        let right: Vec<u32> =
            x.chunks(64).map(|group| 2 * (64 + group.iter().sum::<u32>())).collect();
        assert_eq!((&sums[..], largest), (&right[..], right[19] / 2));
        Ok(())
    });
}

#[test]
fn a_fault_ahead_of_a_barrier_is_an_error_and_no_hang() {
    #[kernel]
    fn spoilt_count(x: &[u32], out: &mut [u32]) {
        let mut rounds = 0;
        for _ in 0..3 {
            out[global_id(0)] += x[local_id(0)];
            rounds += 1;
        }
        for _ in 0..rounds {
            if rounds > 2 {
                barrier();
            }
        }
    }
    everywhere(|device| {
        let at: Vec<u32> = (0..64).map(|i| if i == 0 { 999 } else { i }).collect();
        let outcome = group_sums(&[1; 64], &at, &mut [0], &mut 0).over(64).group(64).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["the index is 999"]);
        assert_error(
            spoilt_count(&[1; 63], &mut [0; 64]).over(64).group(64).run_on(device),
            ErrorKind::Fault,
            &["the index is 63"],
        );
        spoilt_count(&[1; 64], &mut [0; 64]).over(64).group(64).run_on(device).map(drop)
    });
}

#[test]
fn barriers_order_the_arguments_too_and_may_follow_a_uniform_return() {
    #[kernel]
    fn rotate(skipped: usize, v: &mut [u32]) {
        #[local]
        let steps = [1, 0, 2, 9];
        let (start, me) = (group_id(0) * 4, local_id(0));
        let mut mine = [0; 2];
        for round in 0..steps.len() {
            if group_id(0) == skipped || round == 3 {
                return;
            }
            mine[round % 2] = v[start + (me + steps[round]) % 4];
            barrier();
            v[start + me] = mine[round % 2];
            barrier();
        }
    }
    everywhere(|device| {
        let mut v = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
        rotate(1, &mut v).over(12).group(4).run_on(device)?;
        assert_eq!(v, [4, 1, 2, 3, 5, 6, 7, 8, 12, 9, 10, 11]);
        Ok(())
    });
}

#[test]
fn too_much_memory_is_refused_with_both_amounts() {
    #[kernel]
    fn local<const N: usize>(out: &mut [u32]) {
        #[local]
        let mut tile = [0u32; N];
        tile[local_id(0)] = 1;
        out[0] = tile[0];
    }
    #[kernel]
    fn private<const N: usize>(out: &mut [u32]) {
        let mut own = [0u32; N];
        let i = global_id(0);
        own[out[i] as usize] = 5;
        out[i] = own[i];
    }
    everywhere(|device| {
        let outcome = local::<{ 1 << 24 }>(&mut [0]).over(1).group(1).run_on(device);
        assert_error(
            outcome,
            ErrorKind::Refused,
            &["local memory", "67108864 bytes are asked for", "are allowed"],
        );
        let outcome = private::<{ 1 << 24 }>(&mut [0]).over(1).run_on(device);
        assert_error(
            outcome,
            ErrorKind::Refused,
            &["private memory", "67108864 bytes are asked for", "262144 are allowed"],
        );
        let mut out = vec![0; 600 / crate::devices::thinning().pow(2) + 1];
        let len = out.len();
        // Through Vulkan, these makers' drivers allow less than the runtime does.
        let may_refuse =
            device.is_vulkan() && ["NVIDIA", "Intel"].iter().any(|it| device.vendor().contains(it));
        match private::<16384>(&mut out).over(len).run_on(device) {
            refused @ Err(_) if may_refuse => {
                assert_error(refused, ErrorKind::Refused, &["private memory", "12 KiB"]);
                private::<2048>(&mut out).over(len).run_on(device)?
            }
            outcome => outcome?,
        };
        assert_eq!(out[..2], [5, 0]);
        Ok(())
    });
}

/// Kernels that textbooks write with barriers, each beside what it computes for one group.
macro_rules! classics {
    ($($test:ident |$tile:ident, $me:ident, $size:ident| $work:block => |$group:ident| $plain:block)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn classic(v: &mut [u32]) {
                #[local]
                let mut $tile = [0u32; 64];
                let ($me, $size) = (local_id(0), local_size(0));
                $tile[$me] = v[global_id(0)];
                barrier();
                $work
                v[global_id(0)] = $tile[$me];
            }
            #[kernel]
            fn counted(v: &mut [u32], #[reduce(add)] items: &mut u32) {
                #[local]
                let mut $tile = [0u32; 64];
                let ($me, $size) = (local_id(0), local_size(0));
                $tile[$me] = if global_id(0) < v.len() { v[global_id(0)] } else { 0 };
                barrier();
                $work
                if global_id(0) < v.len() {
                    v[global_id(0)] = $tile[$me];
                    *items += 1;
                }
            }
            let start: Vec<u32> = (0..64 * 19).map(|i| i * 37 % 101).collect();
            let mut right = start.clone();
            right.chunks_mut(64).for_each(|$group| $plain);
            everywhere(|device| {
                for variant in [Force::Checked, Force::Plain, Force::Interleaved(0)] {
                    let (mut one, mut other, mut items) = (start.clone(), start.clone(), 0);
                    with_variant(classic(&mut one).over(start.len()).group(64), variant).run_on(device)?;
                    with_variant(counted(&mut other, &mut items).over(start.len()).group(64), variant).run_on(device)?;
                    assert_eq!((one == right, other == right, items), (true, true, 64 * 19), "{variant:?}");
                }
                Ok(())
            });
        }
    )*};
}

classics! {
    a_scan |tile, me, size| {
        let mut gap = 1;
        while gap < size {
            let mut earlier = 0;
            if me >= gap {
                earlier = tile[me - gap];
            }
            barrier();
            tile[me] += earlier;
            barrier();
            gap *= 2;
        }
    } => |group| { (1..64).for_each(|at| group[at] += group[at - 1]) }

    a_tree_sum |tile, me, size| {
        for level in (0..size.ilog2()).rev() {
            if me < 1 << level {
                tile[me] += tile[me + (1 << level)];
            }
            barrier();
        }
        if me > 0 {
            tile[me] = 0;
        }
    } => |group| { group[0] = group.iter().sum(); group[1..].fill(0) }

    a_bitonic_sort |tile, me, size| {
        let mut run = 2;
        while run <= size {
            let mut gap = run / 2;
            while gap > 0 {
                let other = me ^ gap;
                if other > me && (tile[me] > tile[other]) == (me & run == 0) {
                    (tile[me], tile[other]) = (tile[other], tile[me]);
                }
                barrier();
                gap /= 2;
            }
            run *= 2;
        }
    } => |group| { group.sort_unstable() }

    barriers_on_both_sides_of_a_branch |tile, me, size| {
        for round in 0..3 {
            let mut mine = tile[size - 1 - me];
            if round % 2 == 0 {
                barrier();
                if me % 2 == 0 {
                    mine += 1;
                }
                tile[me] = mine;
            } else if size > 8 {
                barrier();
                while mine > 50 {
                    mine -= 7;
                }
                tile[me] = mine;
            }
            barrier();
        }
    } => |group| {
        for round in 0..3 {
            group.reverse();
            for (at, value) in group.iter_mut().enumerate() {
                *value += u32::from(round != 1 && at % 2 == 0);
                while round == 1 && *value > 50 {
                    *value -= 7;
                }
            }
        }
    }
}

#[test]
fn the_largest_group_keeps_its_private_arrays_across_a_barrier() {
    #[kernel]
    fn keep(out: &mut [usize]) {
        let mine = [local_id(0); 16];
        barrier();
        out[global_id(0)] = mine[local_id(0) % 16];
    }
    everywhere(|device| {
        let items = device.limits().max_group_items.min(4096);
        let mut out = vec![0; items];
        keep(&mut out).over(items).group(items).run_on(device)?;
        assert!(out.iter().copied().eq(0..items));
        gpu!(|i| out[i] += 1).over(items).group(items).run_on(device)?;
        assert!(out.into_iter().eq(1..=items));
        Ok(())
    });
}

/// Intel's vectoriser gets these wrong if one counter numbers the lanes of a whole group.
#[test]
fn each_item_takes_the_value_of_the_next() {
    #[kernel]
    fn add_and_take(v: &mut [u32]) {
        #[local]
        let mut tile = [3u32; 8];
        tile[local_id(0)] += v[global_id(0)];
        barrier();
        v[global_id(0)] = tile[(local_id(0) + 1) % local_size(0)];
    }
    #[kernel]
    fn take_and_add(v: &mut [u32]) {
        #[local]
        let mut tile = [3u32; 8];
        tile[local_id(0)] = v[global_id(0)];
        barrier();
        v[global_id(0)] = tile[(local_id(0) + 1) % local_size(0)] + group_id(0) as u32;
    }
    everywhere(|device| {
        let mut v: [u32; 16] = std::array::from_fn(|i| i as u32);
        add_and_take(&mut v).over(16).group(8).run_on(device)?;
        assert_eq!(v, [4, 5, 6, 7, 8, 9, 10, 3, 12, 13, 14, 15, 16, 17, 18, 11]);
        take_and_add(&mut v).over(16).group(8).run_on(device)?;
        assert_eq!(v, [5, 6, 7, 8, 9, 10, 3, 4, 14, 15, 16, 17, 18, 19, 12, 13]);
        Ok(())
    });
}

#[test]
fn a_group_does_not_limit_the_private_memory_of_an_ordinary_kernel() {
    #[kernel]
    fn look_up(out: &mut [usize]) {
        let mut own = [0; 1024];
        own[global_id(0)] = 7;
        out[global_id(0)] = own[1];
    }
    everywhere(|device| {
        let mut out = [1; 3];
        look_up(&mut out).over(3).group(256).run_on(device)?;
        assert_eq!(out, [0, 7, 0]);
        Ok(())
    });
}

/// With its own barriers, PoCL 3 takes the first item's way through the inner `if`.
#[test]
fn items_go_their_own_ways_between_the_barriers_of_a_branch() {
    #[kernel]
    fn look_up(table: &[u32], rounds: usize, out: &mut [u32]) {
        let (i, mut found) = (global_id(0), 0);
        if rounds > 0 {
            barrier();
            for _ in 0..rounds {
                found = if i as i32 >= table.len() as i32 { 9 } else { table[i] };
            }
        } else {
            barrier();
            while found < 4 {
                found += table[i % table.len()];
            }
        }
        barrier();
        out[i] = found;
    }
    everywhere(|device| {
        for variant in [Force::Checked, Force::Plain] {
            let mut out = [0; 9];
            let launch = look_up(&[1, 2, 3, 4, 5], 3, &mut out).over(9).group(9);
            with_variant(launch, variant).run_on(device)?;
            assert_eq!(out, [1, 2, 3, 4, 5, 9, 9, 9, 9]);
        }
        Ok(())
    });
}

/// With its own barriers, PoCL 3 gets this wrong where it has overflow checks.
#[test]
fn items_go_their_own_ways_in_nested_loops_of_barriers() {
    #[kernel]
    fn scale(rounds: i32, v: &mut [u8]) {
        let (mut value, mut others) = (v[global_id(0)], [1, 2]);
        for _ in 0..rounds {
            barrier();
            for _ in 0..rounds {
                if value < 20 {
                    value *= 3;
                } else {
                    others[1] ^= value >> 1;
                }
                barrier();
            }
            barrier();
        }
        v[global_id(0)] = value ^ others[1];
    }
    everywhere(|device| {
        let mut v = [0, 1, 40, 3, 19, 20];
        scale(2, &mut v).over(6).group(3).run_on(device)?;
        assert_eq!(v, [2, 27 ^ 2 ^ 13, 40 ^ 2, 27 ^ 2, 57 ^ 2 ^ 28, 20 ^ 2]);
        Ok(())
    });
}

/// With its own barriers, Intel's runtime gives all items one item's negated float.
#[test]
fn a_negated_float_is_kept_across_a_barrier() {
    #[kernel]
    fn negate(v: &mut [f32], #[reduce(max)] top: &mut f32, #[reduce(min)] low: &mut f32) {
        let mine = -v[global_id(0)];
        barrier();
        v[global_id(0)] = mine;
        *top = (*top).max(mine);
        *low = (*low).min(-mine);
    }
    everywhere(|device| {
        let (mut v, mut top, mut low) = ([3.0, 1.0, 4.0, 2.0], f32::MIN, f32::MAX);
        negate(&mut v, &mut top, &mut low).over(4).group(4).run_on(device)?;
        assert_eq!((v, top, low), ([-3.0, -1.0, -4.0, -2.0], -1.0, 1.0));
        Ok(())
    });
}
