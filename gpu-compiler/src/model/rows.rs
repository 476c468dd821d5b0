//! Mappings for work-items that each read bytes which lie together: a row, or one record.

use super::{Model, bytes, side};
use crate::passes::typed::nest::{Access, axis};
use crate::profile::RowsShape;
use crate::schedule::{Mapping, Side, Teamwork};

impl Model<'_> {
    /// The rows of the largest array go along the first side. Items that read the same row, as a few
    /// vectors do in a thin product, go along the second.
    pub(super) fn rows(&self) -> Vec<Mapping> {
        let (profile, units) = (&self.target.profile.rows, self.target.compute_units);
        let axes_of = |it: &Access| -> (Vec<usize>, Vec<usize>) {
            self.axes
                .iter()
                .partition(|number| self.nest.varies(&it.element.index, &axis(**number)))
        };
        let size =
            |it: &&Access| self.length(&axes_of(it).0) as f64 * it.frequency * bytes(it) as f64;
        let Some(largest) = self.repeated.iter().max_by(|a, b| size(a).total_cmp(&size(b))) else {
            return Vec::new();
        };
        let (mut own, sharing) = axes_of(largest);
        let (rows, vectors) = (self.length(&own), self.length(&sharing));
        let is_apart = |it: &usize| self.distance(largest, *it) >= self.target.profile.sector_bytes;
        let is_read_once =
            largest.counters.iter().all(|it| self.nest.varies(&largest.element.index, it));
        let is_narrow = |it: &Access| it.element.array == largest.element.array && bytes(it) < 4;
        let is_of_parts = |it: &Access| it.frequency > largest.frequency;
        // A fold reads one row of whole words as well, with more threads.
        let is_worth_it = (vectors > 1
            || self.repeated.iter().any(is_narrow)
            || self.repeated.iter().any(is_of_parts))
            && is_read_once
            && vectors <= profile.most_vectors
            && rows >= profile.least_rows_per_unit * units
            && own.iter().all(is_apart);
        if own.is_empty() || !(is_worth_it || self.is_exhaustive) {
            return Vec::new();
        }
        // Along one axis, the other arrays are more likely to have the same row for all.
        let longest = own.iter().copied().max_by_key(|it| self.length(&[*it]));
        own = longest
            .filter(|it| self.length(&[*it]) >= profile.least_side)
            .map_or(own, |it| vec![it]);
        let mapping = |&RowsShape { rows, lanes, depth, kilobytes }: &RowsShape| {
            let lanes = (1..=lanes)
                .filter(|it| self.has_room(*it))
                .min_by_key(|it| (vectors.div_ceil(*it), *it))?;
            let rows = rows.min(self.target.most_threads);
            let threads = vectors
                .div_ceil(lanes)
                .min(profile.most_vectors)
                .min(self.target.most_threads / rows);
            let second =
                if sharing.is_empty() { Side::NONE } else { side(&sharing, threads, lanes, lanes) };
            Some(Mapping {
                sides: [side(&own, rows, 1, 1), second],
                teamwork: Teamwork::Rows { kilobytes, depth },
            })
        };
        let shapes =
            if rows < profile.few_rows_per_unit * units { profile.few } else { profile.many };
        let all =
            if self.is_exhaustive { [profile.few, profile.many].concat() } else { shapes.to_vec() };
        all.iter().filter_map(mapping).collect()
    }

    pub(super) fn records(&self) -> Vec<Mapping> {
        let profile = &self.target.profile.rows;
        let Some(&along) = self.by_nearness().first() else { return Vec::new() };
        let is_wide = |it: &Access| {
            (profile.least_record_bytes..=profile.most_record_bytes)
                .contains(&self.distance(it, along))
                && self.distance(it, along) > bytes(it)
        };
        let has_own_loops = self.is_ragged
            || self
                .repeated
                .iter()
                .any(|it| it.frequency > self.target.profile.alone.looping_repeats);
        let is_worth_it = self.accesses.iter().any(is_wide) && !has_own_loops;
        let mapping = |threads: &usize| Mapping {
            sides: [side(&[along], (*threads).min(self.target.most_threads), 1, 1), Side::NONE],
            teamwork: Teamwork::Records,
        };
        profile
            .record_threads
            .iter()
            .filter(|_| is_worth_it || self.is_exhaustive)
            .map(mapping)
            .collect()
    }
}
