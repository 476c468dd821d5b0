//! The forms in which a kernel is built. All give the same results.

use super::Target;
use super::program::body_weight;
use crate::kernel::{Instance, Role, Shape};
use std::cell::LazyCell;

/// Interleaving a work-item with more private memory than this would spill it.
const MOST_INTERLEAVED_BYTES: usize = 64;
/// A larger body is given fewer lanes, since it would lack registers.
const SMALL_BODY_VARIABLES: usize = 40;
/// With more code than this in all its lanes, a variant would take a driver many seconds to build.
const MOST_INTERLEAVED_WEIGHT: usize = 10_000;
/// Neighbouring threads of a GPU touch neighbouring elements if their lanes are this far apart.
const GPU_STRIDE: usize = 32;

/// One of the forms in which a kernel is compiled. Its text says what it does, such as
/// `fast, 4 x 8 work-items interleaved`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Variant {
    /// Whether it leaves out the provable checks.
    pub(crate) fast: bool,
    /// Whether it computes indices in 32 bits, which needs all sizes to be below 2^31. If it is
    /// not interleaved, it also unrolls its innermost loops.
    pub(crate) narrow: bool,
    /// How many work-items one thread runs, in dimensions 0 and 1.
    pub(crate) lanes: [usize; 2],
    /// The distance between a thread's work-items in dimension 0.
    pub(crate) stride: usize,
}

impl Variant {
    pub(crate) const CHECKED: Self = Self { fast: false, narrow: false, lanes: [1, 1], stride: 1 };
    pub(crate) const PLAIN: Self = Self { fast: true, ..Self::CHECKED };

    /// The checked variant, the plain fast one, and then the others, the most promising first.
    pub(crate) fn all(instance: &Instance, target: Target) -> Vec<Self> {
        let for_gpu = target.is_gpu;
        let interleaved = |lanes: [usize; 2], narrow| {
            let stride = if for_gpu && lanes[0] > 1 { GPU_STRIDE } else { 1 };
            Self { lanes, narrow, stride, ..Self::PLAIN }
        };
        let narrow = Self { narrow: true, ..Self::PLAIN };
        let can_interleave = instance.private_bytes <= MOST_INTERLEAVED_BYTES;
        let has_bins = instance.arrays.iter().any(|array| matches!(array.role, Role::Bins(_)));
        let is_small = instance.main().definition.variables.len() <= SMALL_BODY_VARIABLES;
        let mut others = match (instance.kernel.shape, instance.kernel.used_dimensions) {
            (Shape::Grouped, _) if !for_gpu => Vec::new(),
            (Shape::Separate | Shape::Grouped, _) => vec![narrow],
            _ if !can_interleave => vec![narrow],
            (Shape::Streaming, _) if instance.reduces() => {
                vec![interleaved([if has_bins || !is_small { 8 } else { 16 }, 1], false)]
            }
            (Shape::Streaming, _) => vec![interleaved([4, 1], false)],
            (Shape::SharedLoop, 1) => vec![interleaved([8, 1], false), narrow],
            (Shape::SharedLoop, _) if !for_gpu => vec![interleaved([8, 4], false)],
            (Shape::SharedLoop, _) => {
                let widest = is_small.then(|| interleaved([8, 8], true));
                widest
                    .into_iter()
                    .chain([interleaved([4, 4], true), interleaved([1, 4], false)])
                    .collect()
            }
        };
        let most_lanes =
            LazyCell::new(|| MOST_INTERLEAVED_WEIGHT / body_weight(instance, target).max(1));
        others.retain(|it| !it.is_interleaved() || it.lane_count() <= *most_lanes);
        [Self::CHECKED, Self::PLAIN].into_iter().chain(others).collect()
    }

    /// Whether its entry point can fault, or end early after an earlier launch's fault.
    pub(crate) fn uses_records(self, instance: &Instance) -> bool {
        instance.kept_sites(self.fast).next().is_some() || instance.has_open_loops()
    }

    /// Whether it leaves out the checks that the launch proved.
    #[must_use]
    pub fn is_fast(self) -> bool {
        self.fast
    }

    /// Whether one thread runs several work-items together.
    #[must_use]
    pub fn is_interleaved(self) -> bool {
        self.lanes != [1, 1]
    }

    /// How many work-items one thread runs.
    pub(crate) fn lane_count(self) -> usize {
        self.lanes[0] * self.lanes[1]
    }

    /// The work-items that a range must be a multiple of, in dimensions 0 and 1.
    pub(crate) fn unit(self) -> [usize; 2] {
        [self.lanes[0] * self.stride, self.lanes[1]]
    }

    /// Part of a C name.
    pub(crate) fn suffix(self) -> String {
        let checks = if self.fast { "fast" } else { "checked" };
        let lanes = if self.is_interleaved() {
            format!("_{}x{}", self.lanes[0], self.lanes[1])
        } else {
            String::new()
        };
        format!("{checks}{lanes}{}", if self.narrow { "_32" } else { "" })
    }
}

impl std::fmt::Display for Variant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.fast { "fast" } else { "checked" })?;
        if self.is_interleaved() {
            write!(f, ", {} x {} work-items interleaved", self.lanes[0], self.lanes[1])?;
        }
        f.write_str(if self.narrow { ", 32-bit indices" } else { "" })
    }
}
