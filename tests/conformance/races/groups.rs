//! Work-group kernels have the promise between their barriers.

use super::assert_apart;
use crate::devices::thinning;
use crate::{RunOn, assert_error, everywhere_and_racecheck, on_drivers};
use gpu_runtime::prelude::*;

#[kernel]
fn reverse(waits: bool, stride: usize, v: &mut [u32]) {
    #[local]
    let mut tile = [0; local_size(0)];
    let (me, start) = (local_id(0), group_id(0) * stride);
    tile[me] = v[start + me];
    if waits {
        barrier();
    }
    v[start + me] = tile[local_size(0) - 1 - me];
}

#[test]
fn a_barrier_orders_a_group_and_nothing_else() {
    everywhere_and_racecheck(|device| {
        let mut v = [1, 2, 3, 4, 5, 6, 7, 8];
        reverse(true, 4, &mut v).over(8).group(4).passes(3).run_on(device)?;
        assert_eq!(v, [4, 3, 2, 1, 8, 7, 6, 5]);
        let overlapping = reverse(true, 3, &mut v).over(8).group(4).run_on(device);
        assert_error(overlapping, ErrorKind::Race, &["`v[3]`", "a second array"]);
        if cfg!(debug_assertions) || *device == Device::racecheck() {
            let hasty = reverse(false, 4, &mut [1, 2, 3, 4]).over(4).group(4).run_on(device);
            assert_error(hasty, ErrorKind::Race, &["`tile[", "add a `barrier()`"]);
        }
        Ok(())
    });
}

#[test]
fn one_item_of_each_group_is_proved_to_store_its_result() {
    #[kernel]
    fn group_sums(x: &[u32], sums: &mut [u32]) {
        let sum = work_group::sum(x[global_id(0)]);
        if local_id(0) == 0 {
            sums[group_id(0)] = 2 * sums[group_id(0)] + sum;
        }
    }
    everywhere_and_racecheck(|device| {
        let mut sums = [1, 2];
        assert_apart(group_sums(&[1, 2, 3, 4], &mut sums).over(4).group(2).run_on(device)?);
        assert_eq!(sums, [5, 11]);
        Ok(())
    });
}

#[test]
fn marks_outlast_any_number_of_barriers() {
    #[kernel]
    fn relay(rounds: usize, hasty_round: usize, v: &mut [usize]) {
        #[local]
        let mut tile = [0; 2];
        let (me, start) = (local_id(0), 2 * group_id(0));
        for round in 0..rounds {
            // Both elements rest for as many barriers as some counter takes to come round.
            if round % 4096 == 0 || round == hasty_round {
                let (mine, next) = ((round / 4096 + me) % 2, (round / 4096 + me + 1) % 2);
                tile[mine] += 1;
                v[start + mine] =
                    tile[mine] + if round == hasty_round { v[start + next] } else { 0 };
            }
            barrier();
        }
    }
    let rounds = if thinning() > 1 { 9 } else { 70_000 };
    everywhere_and_racecheck(|device| {
        let mut v = [0; 4];
        relay(rounds, rounds, &mut v).over(4).group(2).run_on(device)?;
        assert_eq!(v, [rounds.div_ceil(4096); 4]);
        let hasty = relay(rounds, rounds - 1, &mut v).over(4).group(2).run_on(device);
        assert_error(hasty, ErrorKind::Race, &["`v["]);
        Ok(())
    });
}

#[test]
fn many_groups_take_turns_at_the_marks_of_local_memory() {
    #[kernel]
    fn pass_on(hasty_group: usize, at: &[usize], #[reduce(max)] top: &mut usize) {
        #[local]
        let mut tile = [0usize; 2048];
        tile[at[local_id(0)]] = global_id(0) + 1;
        if group_id(0) != hasty_group {
            barrier();
        }
        *top = (*top).max(tile[at[1 - local_id(0)]]);
    }
    let (groups, at) = (2000, [5, 2047]);
    on_drivers(|device| {
        let mut top = 0;
        pass_on(groups, &at, &mut top).over(2 * groups).group(2).run_on(device)?;
        assert_eq!(top, 2 * groups);
        let hasty = pass_on(groups - 1, &at, &mut top).over(2 * groups).group(2).run_on(device);
        assert_eq!(
            hasty.err().map(|it| it.kind()),
            cfg!(debug_assertions).then_some(ErrorKind::Race)
        );
        Ok(())
    });
}
