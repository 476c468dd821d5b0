//! Mappings for loops whose lengths come from data.

use super::{Model, side};
use crate::ir::*;
use crate::passes::typed::nest::axis;
use crate::schedule::{Mapping, Side, Teamwork};

impl Model<'_> {
    pub(super) fn ragged(&self) -> Vec<Mapping> {
        // Neighbouring items that run the same loop keep a warp busy by themselves.
        let nearest = self.by_nearness().first().copied();
        let are_few =
            nearest.is_some_and(|it| self.length(&[it]) < self.target.profile.warp_threads);
        let nearest = nearest.map(axis);
        let differs = |stmt: &Stmt| {
            let varies =
                |bound: &Expr| nearest.as_ref().is_some_and(|it| self.nest.varies(bound, it));
            self.nest.is_ragged(stmt)
                && (self.is_exhaustive || are_few || stmt.exprs().into_iter().any(varies))
        };
        let profile = &self.target.profile.ragged;
        let shapes = profile.shapes.iter().filter(|_| any_stmt(self.nest.body(), &differs));
        Vec::from_iter(shapes.map(|shape| {
            let threads = shape.producers.min(1 << self.target.most_threads.ilog2());
            Mapping {
                sides: [side(&self.nest.order, shape.items.min(threads), 1, 1), Side::NONE],
                teamwork: Teamwork::Ragged {
                    threads: threads as u16,
                    iterations: shape.iterations,
                    kilobytes: profile.kilobytes,
                },
            }
        }))
    }
}
