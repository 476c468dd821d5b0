//! How a device's floats may differ from Rust's, and the demand that they do not.
#![deny(unsafe_code)]

use super::Device;
use crate::kernel::Instance;
use crate::{Error, Result};
use once_cell::race::OnceBox;
use std::fmt;

/// A way in which a device's floats may differ from Rust's that cannot be corrected. All but the last
/// are of `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Inexactness {
    /// Values below `f32::MIN_POSITIVE` may be read or written as zero.
    FlushedDenormals,
    /// Results may be rounded toward zero, as the embedded profile allows.
    RoundingTowardZero,
    /// What should be infinite or NaN may be anything, as the embedded profile allows.
    NoInfinityOrNan,
    /// Values below `f64::MIN_POSITIVE` may be read or written as zero, as Vulkan allows.
    FlushedF64Denormals,
}

impl fmt::Display for Inexactness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::FlushedDenormals => "f32 denormals may become zero",
            Self::RoundingTowardZero => "f32 results may be rounded toward zero",
            Self::NoInfinityOrNan => "f32 infinities and NaN may be wrong",
            Self::FlushedF64Denormals => "f64 denormals may become zero",
        })
    }
}

/// Whether `GPU_RUNTIME_EXACT` is set. The variable is read once.
pub fn is_exactness_demanded() -> Result<bool> {
    static DEMANDED: OnceBox<Result<bool>> = OnceBox::new();
    let read =
        || match &*std::env::var_os("GPU_RUNTIME_EXACT").unwrap_or_default().to_string_lossy() {
            "" | "0" => Ok(false),
            "1" => Ok(true),
            other => {
                Err(Error::refused(format_args!("GPU_RUNTIME_EXACT must be 0 or 1, not `{other}`")))
            }
        };
    DEMANDED.get_or_init(|| Box::new(read())).clone()
}

impl Device {
    /// The ways in which its floats may differ from Rust's. Most devices have none.
    pub fn inexactness(&self) -> impl Iterator<Item = Inexactness> + use<> {
        let limits = self.limits();
        let promises = [
            (limits.keeps_denormals, Inexactness::FlushedDenormals),
            (limits.rounds_to_nearest, Inexactness::RoundingTowardZero),
            (limits.has_infinity_and_nan, Inexactness::NoInfinityOrNan),
            (limits.keeps_f64_denormals || !limits.has_f64, Inexactness::FlushedF64Denormals),
        ];
        promises.into_iter().filter(|(is_kept, _)| !is_kept).map(|(_, otherwise)| otherwise)
    }

    /// Refuses a device whose floats are so inexact that it is chosen only by name, or for `fast_math`.
    pub(crate) fn check_automatic_choice(&self) -> Result<()> {
        use Inexactness::{NoInfinityOrNan, RoundingTowardZero};
        let worst =
            self.inexactness().find(|it| matches!(it, RoundingTowardZero | NoInfinityOrNan));
        worst.map_or(Ok(()), |reason| {
            Err(Error::refused(format_args!(
                "on this device {reason}, so it is chosen only by name or for `fast_math`"
            )))
        })
    }

    /// The ways in which its floats may differ that could change this kernel's results.
    pub(crate) fn inexactness_for(&self, instance: &Instance) -> impl Iterator<Item = Inexactness> {
        self.inexactness().filter(|it| match it {
            Inexactness::FlushedF64Denormals => instance.computes_with_f64(),
            _ => instance.uses_f32(),
        })
    }

    /// Refuses a kernel that may be inexact here, if the launch or the environment forbids that.
    pub(crate) fn check_exactness(&self, instance: &Instance, is_demanded: bool) -> Result<()> {
        let is_demanded = is_exactness_demanded()? || is_demanded;
        match self.inexactness_for(instance).next() {
            Some(reason) if is_demanded => Err(exactness_refusal(reason)),
            // Queued launches and plans have no report to say it in.
            Some(_) => {
                self.0.inexactness_warning.call_once(|| log::warn!("using floats on {self}"));
                Ok(())
            }
            None => Ok(()),
        }
    }
}

pub fn exactness_refusal(reason: Inexactness) -> Error {
    Error::refused(format_args!("exact results are demanded, and on this device {reason}"))
}
