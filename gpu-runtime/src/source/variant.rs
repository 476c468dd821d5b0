//! The forms in which a kernel is built. All give the same results.

use crate::kernel::{Instance, Shape};

/// Interleaving a work-item with more private memory than this would spill it.
const MOST_INTERLEAVED_BYTES: usize = 64;
/// Neighbouring threads of a GPU touch neighbouring elements if their lanes are this far apart.
const GPU_STRIDE: usize = 32;

/// One of the forms in which a kernel is compiled. Its text says what it does, such as
/// `fast, 4 x 8 work-items interleaved`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Variant {
    /// Whether it leaves out the provable checks.
    pub(crate) fast: bool,
    /// Whether it computes indices in 32 bits, which needs all sizes to be below 2^31.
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
    pub(crate) fn all(instance: &Instance, for_gpu: bool) -> Vec<Self> {
        let interleaved = |lanes: [usize; 2], narrow| {
            let stride = if for_gpu && lanes[0] > 1 { GPU_STRIDE } else { 1 };
            Self { lanes, narrow, stride, ..Self::PLAIN }
        };
        let narrow = Self { narrow: true, ..Self::PLAIN };
        let can_interleave = instance.private_bytes <= MOST_INTERLEAVED_BYTES;
        let others = match (instance.kernel.shape, instance.kernel.used_dimensions) {
            (Shape::Streaming, _) if can_interleave => {
                vec![interleaved([if instance.reduces() { 8 } else { 4 }, 1], false)]
            }
            (Shape::SharedLoop, 1) if can_interleave => vec![interleaved([4, 1], false), narrow],
            (Shape::SharedLoop, _) if can_interleave => {
                vec![interleaved([4, 8], true), interleaved([1, 4], false)]
            }
            _ => vec![narrow],
        };
        #[cfg(feature = "testing")]
        let others = crate::testing::variants_override(for_gpu)
            .filter(|_| {
                can_interleave && !instance.main().definition.interleaved_template.is_empty()
            })
            .unwrap_or(others);
        [Self::CHECKED, Self::PLAIN].into_iter().chain(others).collect()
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
