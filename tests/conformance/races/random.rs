//! Random loads and stores. Every device, the race checker and a model of the rule must agree on
//! whether they collide, and without a collision on the result. `RACE_CASES` sets how many are tried.

use super::is_checked;
use crate::devices::thinning;
use crate::random::Random;
use crate::{RunOn, everywhere_and_racecheck};
use gpu_runtime::prelude::*;
use std::cell::Cell;
use std::collections::BTreeMap;

/// One load or store of a scalar, as the model sees it.
#[derive(Clone, Copy)]
struct Touch {
    item: usize,
    group: usize,
    phase: usize,
    stored: Option<u64>,
    /// What the scalar held when the items ran in order.
    found: u64,
}

/// Memory that remembers its touches.
struct Model {
    scalars: Vec<u64>,
    touches: BTreeMap<usize, Vec<Touch>>,
}

impl Model {
    fn new(scalars: impl IntoIterator<Item = u64>) -> Self {
        Self { scalars: scalars.into_iter().collect(), touches: BTreeMap::new() }
    }

    fn touch(&mut self, [item, group, phase]: [usize; 3], at: usize, stored: Option<u64>) -> u64 {
        let found = self.scalars[at];
        self.touches.entry(at).or_default().push(Touch { item, group, phase, stored, found });
        self.scalars[at] = stored.unwrap_or(found);
        found
    }

    /// A scalar may be shared only if all that is stored to it, and all that it held if it is read, is one value.
    fn collides(&self) -> bool {
        let is_spoilt = |touches: &[Touch], toucher: fn(&Touch) -> usize| {
            let start = touches.iter().any(|it| it.stored.is_none()).then_some(touches[0].found);
            let mut values = start.into_iter().chain(touches.iter().filter_map(|it| it.stored));
            let first = values.next();
            touches.iter().any(|it| toucher(it) != toucher(&touches[0]))
                && values.any(|it| Some(it) != first)
        };
        self.touches.values().any(|all| {
            let mut phases = all.chunk_by(|a, b| (a.group, a.phase) == (b.group, b.phase));
            is_spoilt(all, |it| it.group) || phases.any(|it| is_spoilt(it, |it| it.item))
        })
    }
}

/// Runs cases, each of which says whether the model collides, and gives a launch's outcome.
fn compare(case: impl Fn(&mut Random, &Device) -> (bool, gpu_runtime::Result<Report>)) {
    let count =
        std::env::var("RACE_CASES").map_or(300 / thinning() as u64, |it| it.parse().unwrap());
    let (collisions, cleared) = (Cell::new(0), Cell::new(0));
    everywhere_and_racecheck(|device| {
        for seed in 0..count {
            println!("seed {seed}");
            let (collides, outcome) = case(&mut Random(seed), device);
            assert_eq!(
                outcome.as_ref().err().map(|it| it.kind()),
                collides.then_some(ErrorKind::Race),
                "{outcome:?}"
            );
            collisions.update(|it| it + u64::from(collides));
            cleared.update(|it| it + u64::from(outcome.is_ok_and(|it| is_checked(&it))));
        }
        Ok(())
    });
    assert!(
        collisions.get() > count / 4 && cleared.get() > count / 4,
        "{collisions:?}, {cleared:?}"
    );
}

/// An index made of multiples, and the columns that use it.
#[device]
#[derive(Clone, Copy)]
struct Walk {
    start: usize,
    steps: (usize, usize, usize, usize),
    columns: (usize, usize),
}

#[device]
impl Walk {
    fn at(self, (x, y, round): (usize, usize, usize), divisor: usize) -> usize {
        let (across, down, blocks, rounds) = self.steps;
        self.start + across * x + down * y + blocks * (x / divisor) + rounds * round
    }
}

#[kernel]
fn walk(
    size: (usize, usize, usize),
    divisor: usize,
    mask: u32,
    walks: (Walk, Walk, Walk, Walk),
    a: &mut [u32],
    sums: &mut [u32],
) {
    #[parallel]
    for y in 0..size.1 {
        #[parallel]
        for x in 0..size.0 {
            let (one, other, third, fourth) = walks;
            for round in 0..size.2 {
                let value = (x + 3 * y + round) as u32 & mask;
                if x >= one.columns.0 && x < one.columns.1 {
                    sums[y * size.0 + x] += a[one.at((x, y, round), divisor)];
                }
                if x >= other.columns.0 && x < other.columns.1 {
                    a[other.at((x, y, round), divisor)] = value;
                }
                if x >= third.columns.0 && x < third.columns.1 {
                    sums[y * size.0 + x] += a[third.at((x, y, round), divisor)];
                }
                if x >= fourth.columns.0 && x < fourth.columns.1 {
                    a[fourth.at((x, y, round), divisor)] = value;
                }
            }
        }
    }
}

#[test]
fn indices_that_the_prover_follows() {
    compare(|random, device| {
        let (width, height) = random.pick(&[(2, 1), (5, 1), (8, 3), (6, 6), (48, 24 / thinning())]);
        let (rounds, divisor, mask) =
            (random.pick(&[1, 1, 2]), random.pick(&[2, 4]), random.pick(&[0, 1, !0]));
        let (across, blocks) = (random.pick(&[1, 1, 2, 3]), random.pick(&[0, 0, divisor]));
        let down = (across + 1) * width;
        let walks = [0; 4].map(|_| {
            let mut varied = |usual: usize, others: &[usize]| {
                if random.one_in(5) { random.pick(others) } else { usual }
            };
            let steps = (
                varied(across, &[0, 2, down]),
                varied(down, &[0, 1]),
                varied(blocks, &[0, 1]),
                varied(0, &[1, down * height]),
            );
            let columns = (varied(0, &[1, width - 1, width]), varied(width, &[0, 1, width / 2]));
            Walk { start: varied(0, &[1, 2, divisor, width, down, down * height]), steps, columns }
        });
        let len = walks.iter().map(|it| it.at((width, height, rounds), divisor) + 1).max().unwrap();
        let mut a = Vec::from_iter((0..len).map(|_| random.below(100) as u32 & mask));
        let (mut model, mut sums) =
            (Model::new(a.iter().map(|it| u64::from(*it))), vec![0; width * height]);
        let mut expected = sums.clone();
        for (item, round) in
            (0..width * height).flat_map(|item| (0..rounds).map(move |round| (item, round)))
        {
            let (x, y) = (item % width, item / width);
            for (number, it) in
                walks.iter().enumerate().filter(|(_, it)| (it.columns.0..it.columns.1).contains(&x))
            {
                let stored =
                    (number % 2 == 1).then_some((x + 3 * y + round) as u64 & u64::from(mask));
                let found = model.touch([item, item, 0], it.at((x, y, round), divisor), stored);
                expected[item] += if stored.is_none() { found as u32 } else { 0 };
            }
        }
        let outcome = walk((width, height, rounds), divisor, mask, walks.into(), &mut a, &mut sums)
            .run_on(device);
        assert!(
            outcome.is_err()
                || (sums == expected
                    && a.iter().map(|it| u64::from(*it)).eq(model.scalars.clone()))
        );
        (model.collides(), outcome)
    });
}

/// What to do, where, and with what value.
type Order = (u8, usize, u64);

/// Orders for each item in each phase. Most are of the item's own element, which changes hands at a barrier.
fn orders(random: &mut Random, [items, group, phases]: [usize; 3], kinds: usize) -> Vec<Order> {
    let (strays, values) = (
        random.pick(&[4, 4 * items * phases]),
        random.pick(&[&[0][..], &[0, 1 << 40], &[7, 1 << 17, !0]]),
    );
    let order = |at: usize| {
        let (item, phase) = (at / 2 % items, at / 2 / items);
        let own = item / group * group + (item + phase) % group;
        let index = if random.one_in(strays) { random.below(items) } else { own };
        (random.below(kinds) as u8, index, random.pick(values))
    };
    (0..2 * items * phases).map(order).collect()
}

#[kernel]
fn obey(orders: &[Order], a: &mut [(u8, u64)], sums: &mut [u64]) {
    #[parallel]
    for (own, sum) in orders.chunks_exact(2).zip(sums) {
        for &(kind, at, value) in own {
            match kind {
                0 => a[at].0 = value as u8,
                1 => a[at].1 = value,
                2 => a[at] = (value as u8, value),
                3 => *sum ^= u64::from(a[at].0),
                4 => *sum ^= a[at].1,
                _ => {
                    let whole = a[at];
                    *sum ^= u64::from(whole.0) ^ whole.1;
                }
            }
        }
    }
}

#[test]
fn fields_at_places_that_data_gives() {
    compare(|random, device| {
        let items = random.pick(&[2, 3, 40, 3000 / thinning()]);
        let orders = orders(random, [items, 1, 1], 6);
        let (mut a, mut sums) = (vec![(0, 0); items], vec![0; items]);
        let (mut model, mut expected) = (Model::new(vec![0; 2 * items]), sums.clone());
        for (number, &(kind, at, value)) in orders.iter().enumerate() {
            for field in (0..2).filter(|field| kind % 3 == 2 || kind % 3 == *field) {
                let stored = (kind < 3).then_some(if field == 0 { value & 255 } else { value });
                let found =
                    model.touch([number / 2, number / 2, 0], 2 * at + usize::from(field), stored);
                expected[number / 2] ^= if kind < 3 { 0 } else { found };
            }
        }
        let outcome = obey(&orders, &mut a, &mut sums).run_on(device);
        let scalars = a.iter().flat_map(|it| [it.0.into(), it.1]);
        assert!(outcome.is_err() || (sums == expected && scalars.eq(model.scalars.clone())));
        (model.collides(), outcome)
    });
}

#[kernel]
fn obey_in_groups(phases: usize, orders: &[Order], a: &mut [u64], sums: &mut [u64]) {
    #[local]
    let mut tile = [0u64; local_size(0)];
    let item = global_id(0);
    for phase in 0..phases {
        for &(kind, at, value) in &orders[2 * (phase * global_size(0) + item)..][..2] {
            match kind {
                0 => a[at] = value,
                1 => sums[item] ^= a[at],
                2 => tile[at % local_size(0)] = value,
                _ => sums[item] ^= tile[at % local_size(0)],
            }
        }
        barrier();
    }
}

#[test]
fn groups_between_barriers() {
    compare(|random, device| {
        let (group, phases) = (random.pick(&[2, 3, 64 / thinning()]), 1 + random.below(3));
        let items = group * random.pick(&[1, 2, 5]);
        let checks_local = cfg!(debug_assertions) || *device == Device::racecheck();
        let orders = orders(random, [items, group, phases], if checks_local { 4 } else { 2 });
        let (mut a, mut sums) = (vec![0; items], vec![0; items]);
        let (mut model, mut expected) = (Model::new(vec![0; 2 * items]), sums.clone());
        let mut in_order = Vec::from_iter(orders.iter().enumerate());
        in_order.sort_by_key(|(number, _)| number / 2 % items / group);
        for (number, &(kind, at, value)) in in_order {
            let (item, phase) = (number / 2 % items, number / 2 / items);
            let at = if kind < 2 { at } else { items + item / group * group + at % group };
            let found =
                model.touch([item, item / group, phase], at, (kind % 2 == 0).then_some(value));
            expected[item] ^= if kind % 2 == 0 { 0 } else { found };
        }
        let outcome = obey_in_groups(phases, &orders, &mut a, &mut sums)
            .over(items)
            .group(group)
            .run_on(device);
        assert!(outcome.is_err() || (sums == expected && a == model.scalars[..items]));
        (model.collides(), outcome)
    });
}
