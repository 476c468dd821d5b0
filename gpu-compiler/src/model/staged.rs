//! Mappings for loads that several items make, or that neighbouring items make far apart.

use super::{Model, bytes, side};
use crate::passes::typed::nest::{Access, axis};
use crate::schedule::{Mapping, Teamwork};
use crate::sorted::ranked;

/// The threads along each side, and the lanes along each.
type Shape = [[usize; 2]; 2];

/// Where each side has loads that the other does not change.
const BLOCKS: [Shape; 10] = [
    [[16, 16], [8, 8]],
    [[16, 16], [4, 8]],
    [[8, 8], [8, 8]],
    [[16, 8], [4, 8]],
    [[16, 16], [4, 4]],
    [[8, 16], [4, 4]],
    [[16, 16], [2, 2]],
    [[16, 16], [1, 1]],
    [[64, 4], [2, 16]],
    [[4, 64], [4, 2]],
];
const WINDOWS: [Shape; 5] = [
    [[32, 8], [4, 4]],
    [[16, 16], [8, 1]],
    [[32, 8], [1, 8]],
    [[32, 8], [4, 2]],
    [[16, 16], [1, 1]],
];
const TRANSPOSES: [Shape; 3] = [[[64, 4], [1, 16]], [[32, 8], [1, 4]], [[32, 8], [2, 8]]];
const LINES: [Shape; 4] =
    [[[128, 1], [2, 1]], [[128, 1], [8, 1]], [[128, 1], [1, 1]], [[128, 1], [4, 1]]];

impl Model<'_> {
    pub(super) fn staged(&self) -> Vec<Mapping> {
        let Some(&first) = self.axes.first() else { return Vec::new() };
        let changes = |access: &Access, along: usize| {
            !access.is_store && access.element.index.contains(&axis(along))
        };
        let has_own_load = |one: usize, other: usize| {
            self.repeated.iter().any(|it| changes(it, one) && !changes(it, other))
        };
        let alike = |one: usize| {
            let mut axes = self.axes.clone();
            axes.retain(|other| !has_own_load(one, *other) && !has_own_load(*other, one));
            axes
        };
        let partners = self.axes.iter().copied().filter(|it| has_own_load(first, *it));
        if let Some(partner) =
            partners.max_by_key(|it| (has_own_load(*it, first), self.length(&alike(*it))))
        {
            return self.blocks([&alike(first), &alike(partner)]);
        }
        let mut second = self.by_nearness();
        second.retain(|it| *it != first);
        second.truncate(1);
        let is_far = |it: &Access| !it.is_store && self.distance(it, first) > 32;
        let (shapes, run): (&[Shape], _) =
            match (self.repeated.iter().any(|it| !it.is_store), second.is_empty()) {
                (true, true) => (&LINES, 8),
                (true, false) => (&WINDOWS, 8),
                (false, false) if self.accesses.iter().any(is_far) => (&TRANSPOSES, 1),
                (false, _) => (&[], 1),
            };
        shapes.iter().filter_map(|shape| self.stage([&[first], &second], *shape, run, 22)).collect()
    }

    /// For each pair of axes, the box in which the matrix units leave their sums.
    pub(super) fn matrices(&self) -> impl Iterator<Item = Mapping> {
        let axes = if self.target.has_matrix_units { &self.nest.order[..] } else { &[] };
        let pairs = axes
            .iter()
            .enumerate()
            .flat_map(|(at, one)| axes[at + 1..].iter().map(|other| (*one, *other)));
        pairs.map(|(across, down)| Mapping {
            sides: [side(&[across], 8, 16, 2), side(&[down], 32, 4, 1)],
            teamwork: Teamwork::Matrix,
        })
    }

    /// The blocks of a contraction, by a guess at their time.
    fn blocks(&self, axes: [&[usize]; 2]) -> Vec<Mapping> {
        let (lengths, mut timed) = (axes.map(|it| self.length(it)), Vec::new());
        let widest = self.repeated.iter().map(bytes).fold(4, usize::max);
        for shape @ [threads, lanes] in BLOCKS {
            let [across, down] = [0, 1].map(|it| threads[it] * lanes[it]);
            let groups = lengths[0].div_ceil(across)
                * lengths[1].div_ceil(down)
                * (self.items / lengths[0] / lengths[1]);
            let group = (threads[0] * threads[1]) as f64;
            // A thread's instructions in one round: its operations, its reads of the tiles, its fetches.
            let round = 2.0 * (lanes[0] * lanes[1] + lanes[0] + lanes[1]) as f64
                + 10.0 * (across + down) as f64 / group;
            // A unit with few threads cannot hide their waits.
            let time = round * (groups.div_ceil(self.target.compute_units) as f64 * group + 150.0);
            let kilobytes = ((across + down + 8) * 16 * widest).div_ceil(1024).clamp(9, 22);
            timed.extend(self.stage(axes, shape, 16 / widest, kilobytes).map(|it| (time, it)));
        }
        ranked(timed)
    }

    /// Shrinks a shape to the device's groups and local memory.
    fn stage(
        &self,
        axes: [&[usize]; 2],
        [mut threads, lanes]: Shape,
        run: usize,
        kilobytes: usize,
    ) -> Option<Mapping> {
        while threads[0] * threads[1] > self.target.most_threads {
            threads[usize::from(threads[1] >= threads[0])] /= 2;
        }
        let kilobytes = kilobytes.min((self.target.local_bytes >> 11).saturating_sub(1)) as u8;
        let sides = [0, 1].map(|it| side(axes[it], threads[it], lanes[it], run));
        self.has_room(lanes[0] * lanes[1])
            .then_some(Mapping { sides, teamwork: Teamwork::Staged { kilobytes } })
    }
}
