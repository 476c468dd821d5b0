//! The variants in which a kernel runs, and why a launch took the one that it did.
#![deny(unsafe_code)]

use crate::kernel::Instance;
use gpu_compiler::ir::SiteId;
use gpu_compiler::model::{Obstacle, Unscheduled};
use gpu_compiler::schedule::Schedule;
use std::fmt;

/// One of the ways in which a kernel is compiled. Its text says what it does, such as
/// `fast, 4 x 8 work-items interleaved`.
///
/// All give the same results, except where the kernel allows otherwise: the order of a float sum
/// under `reorder` or `#[reduce]`, and the roundings under `fast_math`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Variant {
    pub(crate) is_fast: bool,
    pub(crate) schedule: Schedule,
}

impl Variant {
    pub(crate) const CHECKED: Self = Self { is_fast: false, schedule: Schedule::PLAIN };

    /// Whether it was compiled without the checks that the launch proved.
    #[must_use]
    pub fn is_fast(self) -> bool {
        self.is_fast
    }

    /// Whether one thread runs several work-items together.
    #[must_use]
    pub fn is_interleaved(self) -> bool {
        self.schedule.is_interleaved()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_fast { "fast" } else { "checked" }, self.schedule)
    }
}

/// The variant that a test asks for. A launch that cannot have it gets the plain one, or else the
/// checked one.
#[cfg(feature = "testing")]
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Force {
    /// The one that has every check.
    Checked,
    /// The fast one that runs one work-item at a time.
    Plain,
    /// One of the other fast ones that have no mapping. On the host these are the wide, the few and
    /// the block.
    Interleaved(usize),
    /// The best guess of a device's first program, or the host's own choice.
    Untuned,
    /// The best guess of a program with only the launch's unproved checks, or the host's own choice.
    ExactChecks,
    /// On a GPU, one among all the mappings that apply to the launch.
    Mapped {
        /// Its position among them.
        position: usize,
        /// Whether the launch's sizes and scalars are built into it.
        fixes_numbers: bool,
    },
}

/// How a job ran.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct VariantUsed {
    pub variant: Variant,
    /// The checks that it made; `None` if it made only those that the launch left unproved.
    pub checks: Option<&'static [SiteId]>,
    /// Why its variant is not both fast and interleaved, or has no schedule.
    pub reason: Option<Reason>,
}

impl VariantUsed {
    /// A CPU body that makes every check.
    pub fn all_checked(instance: &'static Instance, reason: Reason) -> Self {
        Self { variant: Variant::CHECKED, checks: Some(&instance.sites), reason: Some(reason) }
    }
}

/// What kept a job from a faster variant. Each is described by [`Reason::describe`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reason {
    Kernel(Obstacle),
    Unscheduled(Unscheduled),
    TooInvolved,
    Unproved(SiteId),
    SharedArray(usize),
    LargeBins,
    DebugBuild,
    OldProcessor,
    RaceCheck,
    PlainBody,
    Watched,
    Vectorised,
    ClosedHelper,
    FewItems,
    LittleWork,
    LargeSizes,
    LargeGroup,
    Timed,
    NotRepeated,
    Building,
    FailedBuild,
    ManyPrograms,
    #[cfg(feature = "testing")]
    Forced,
}

impl Reason {
    pub fn describe(self, instance: &Instance) -> String {
        let text = match self {
            Self::Kernel(obstacle) => return obstacle.to_string(),
            Self::Unscheduled(cause) => return cause.to_string(),
            Self::Unproved(site) => {
                let site = &instance.program.sites[site];
                return format!(
                    "the host's fast variant lacks the check at {}:{}, which could not be proved",
                    site.file, site.line
                );
            }
            Self::SharedArray(array) => {
                let name = &instance.arrays[array].name;
                return format!("a work-item may touch an element of `{name}` that another writes");
            }
            Self::TooInvolved => "the kernel is too involved for a proof",
            Self::LargeBins => {
                "its `#[reduce]` arrays are too large for each thread to have a copy"
            }
            Self::DebugBuild => "a debug build has no fast variant for the host",
            Self::OldProcessor => "the processor lacks AVX2 or FMA",
            Self::RaceCheck => "the race checker watches every access",
            Self::PlainBody => "the plain device runs the body as it was written",
            Self::Watched => "it looks for races",
            Self::Vectorised => "it has no loop to share, so rustc vectorises it as it is",
            Self::ClosedHelper => {
                "its loop is in a helper that is very large, or that borrows a work-item's own array"
            }
            Self::FewItems => "the range is too narrow or too small to fill the lanes",
            Self::LittleWork => "the launch is too small to gain from another variant",
            Self::LargeSizes => "a size or a `usize` argument is 2^31 or more",
            Self::LargeGroup => "the driver allows the fast variant no group this large",
            Self::Timed => "the variants are timed on the device, and this one won or was on trial",
            Self::NotRepeated => "faster variants are built once such a launch comes again",
            Self::Building => "a variant for such launches is still being built",
            Self::FailedBuild => {
                "the variant for this launch's checks failed to build, as the log tells"
            }
            Self::ManyPrograms => {
                "the kernel has had too many kinds of launch to get a variant for another"
            }
            #[cfg(feature = "testing")]
            Self::Forced => "a test chose the variant",
        };
        text.to_owned()
    }
}
