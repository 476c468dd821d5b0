//! A helper that is too long to inline sees, and changes, the variables that it borrows.

use crate::schedules::each_schedule;
use crate::{RunOn, everywhere};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, ir, kernel_of, with_variant};

#[device]
#[derive(Clone, Copy)]
struct Stream {
    state: u32,
    is_odd: bool,
    latest: [u32; 2],
}

/// Defines helpers that each repeat a step.
macro_rules! long_helpers {
    ($($round:literal)*) => {
        #[device]
        fn hash(word: &usize) -> usize {
            let mut it = *word;
            $(it = (it ^ it >> 7).wrapping_mul(31).wrapping_add($round) ^ it.rotate_left(3);)*
            it
        }

        #[device]
        fn stir(word: &mut usize) {
            let mut it = *word;
            $(it = (it ^ it >> 5).wrapping_mul(33).wrapping_add($round) ^ it.rotate_left(9);)*
            *word = it;
        }

        #[device]
        impl Stream {
            fn next(&mut self) -> usize {
                let mut it = self.state ^ self.latest[usize::from(self.is_odd)];
                $(it = (it ^ it >> 9).wrapping_mul(37).wrapping_add($round) ^ it.rotate_left(5);)*
                *self = Stream { state: it, is_odd: !self.is_odd, latest: [it, self.latest[0]] };
                it as usize
            }
        }
    };
}
long_helpers!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

#[device]
fn of_scalars(i: usize, row: &[usize]) -> usize {
    let (literal, mut chosen, len) = (1, i, row.len());
    if i > 1 {
        chosen = 0;
    }
    let mut total = hash(&literal) ^ hash(&chosen).rotate_left(1) ^ hash(&i).rotate_left(2);
    let mut sum = hash(&len);
    for (j, term) in row.iter().enumerate() {
        let new = sum.wrapping_add(*term);
        sum = new;
        total = total.rotate_left(1) ^ hash(&new) ^ hash(&j).rotate_left(3) ^ hash(term);
    }
    total ^ hash(&sum)
}

#[device]
fn of_changes(i: usize, row: &[usize]) -> usize {
    let mut stream = Stream { state: i as u32, is_odd: false, latest: [1, 2] };
    let (mut word, mut pair) = (i, (i, stream));
    stir(&mut word);
    stir(&mut word);
    stir(&mut pair.0);
    stir(&mut pair.0);
    word ^= stream.next() ^ pair.1.next() << 1 ^ stream.next() << 2 ^ pair.1.next() << 3;
    for term in row {
        let mut own = *term;
        stir(&mut own);
        stir(&mut word);
        stir(&mut pair.0);
        word ^= own ^ stream.next() ^ pair.1.next() << 4;
    }
    word ^ pair.0 ^ stream.next() ^ pair.1.state as usize
}

#[kernel]
fn borrow<const CHANGES: bool>(n: usize, x: &[usize], out: &mut [usize]) {
    #[parallel]
    for i in 0..out.len() {
        let row = &x[i * n..][..n];
        out[i] = if CHANGES { of_changes(i, row) } else { of_scalars(i, row) };
    }
}

fn agrees_with<const CHANGES: bool>(plain: fn(usize, &[usize]) -> usize, helpers: &[&str]) {
    let (n, x) = (3, Vec::from_iter((0..3 * 9).map(|it| it * it)));
    let right = Vec::from_iter(x.chunks(n).enumerate().map(|(i, row)| plain(i, row)));
    let stages = ir(kernel_of(&borrow::<CHANGES>(n, &x, &mut [])));
    let normalised = &stages[stages.find("// Normalised").unwrap()..];
    for helper in helpers {
        let is_called = |line: &str| line.contains("call ") && line.contains(helper);
        assert!(normalised.lines().any(is_called), "`{helper}` was inlined");
    }
    everywhere(|device| {
        for variant in Force::UNMAPPED {
            let mut out = [0; 9];
            with_variant(borrow::<CHANGES>(n, &x, &mut out), variant).run_on(device)?;
            assert_eq!(out[..], right, "{variant:?}");
        }
        Ok(())
    });
    each_schedule("blocks", |device, choose| {
        let mut out = [0; 9];
        let report = choose(borrow::<CHANGES>(n, &x, &mut out)).run_on(device)?;
        assert_eq!(out[..], right, "{report}");
        Ok(report)
    });
}

#[test]
fn literals_ids_counters_and_sums_are_read() {
    agrees_with::<false>(of_scalars, &["hash"]);
}

#[test]
fn scalars_structs_and_fields_are_changed() {
    agrees_with::<true>(of_changes, &["stir", "next"]);
}
