//! Mappings for loads that several items make, or that neighbouring items make far apart.

use super::{Model, bytes, side};
use crate::passes::typed::nest::{Access, axis};
use crate::profile::StagedShape;
use crate::schedule::{Mapping, Side, Teamwork, Units};
use crate::sorted::ranked;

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
        let (profile, sector) = (&self.target.profile.staged, self.target.profile.sector_bytes);
        let is_far = |it: &Access| !it.is_store && self.distance(it, first) > sector;
        let (shapes, run) = match (self.repeated.iter().any(|it| !it.is_store), second.is_empty()) {
            (true, true) => (profile.lines, profile.window_run),
            (true, false) => (profile.windows, profile.window_run),
            (false, false) if self.accesses.iter().any(is_far) => (profile.transposes, 1),
            (false, _) => return Vec::new(),
        };
        let stage = |shape: &StagedShape| {
            self.stage([&[first], &second], *shape, run, profile.most_kilobytes)
        };
        shapes.iter().filter_map(stage).collect()
    }

    /// For each pair of axes, the box in which the matrix units leave their sums.
    pub(super) fn matrices(&self, reorders: bool) -> Vec<Mapping> {
        let Some(units) = Units::of(self.target) else { return Vec::new() };
        // Eight of a warp's threads are neighbours along the second side, so stores run along that.
        let mapping = |pair: [usize; 2]| Mapping {
            sides: [0, 1].map(|it| Side { axes: 1 << pair[it], ..units.sides()[it] }),
            teamwork: Teamwork::Matrix { units, reorders },
        };
        let (axes, mut all) = (&self.nest.order, Vec::new());
        for (at, &nearer) in axes.iter().enumerate() {
            for &farther in &axes[at + 1..] {
                all.extend([[farther, nearer], [nearer, farther]].map(mapping));
            }
        }
        all
    }

    /// The blocks of a contraction, by a guess at their time.
    fn blocks(&self, axes: [&[usize]; 2]) -> Vec<Mapping> {
        let (lengths, mut timed) = (axes.map(|it| self.length(it)), Vec::new());
        let widest = self.repeated.iter().map(bytes).fold(4, usize::max);
        let (profile, cost) = (&self.target.profile.staged, &self.target.profile.staged.cost);
        for shape @ &StagedShape { threads, lanes } in profile.blocks {
            let [across, down] = [0, 1].map(|it| threads[it] * lanes[it]);
            let groups = lengths[0].div_ceil(across)
                * lengths[1].div_ceil(down)
                * (self.items / lengths[0] / lengths[1]);
            let group = (threads[0] * threads[1]) as f64;
            // A thread's instructions in one iteration: its terms, its reads of the tiles, its fetches.
            let iteration = cost.operation * (lanes[0] * lanes[1] + lanes[0] + lanes[1]) as f64
                + cost.fetch * (across + down) as f64 / group;
            let threads_per_unit = groups.div_ceil(self.target.compute_units) as f64 * group;
            let time = iteration * (threads_per_unit + cost.waiting_threads);
            let bytes = (across + down + profile.block_padding) * profile.block_iterations * widest;
            let kilobytes =
                bytes.div_ceil(1024).clamp(profile.least_kilobytes, profile.most_kilobytes);
            let run = profile.vector_bytes / widest;
            timed.extend(self.stage(axes, *shape, run, kilobytes).map(|it| (time, it)));
        }
        ranked(timed)
    }

    /// Shrinks a shape to the device's groups and local memory.
    fn stage(
        &self,
        axes: [&[usize]; 2],
        StagedShape { mut threads, lanes }: StagedShape,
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
