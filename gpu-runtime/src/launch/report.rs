//! What a launch tells once it has run.
#![deny(unsafe_code)]

use crate::kernel::Instance;
use crate::sync::PerProcess;
use crate::variant::{Reason, VariantUsed};
use crate::{Device, Error, Inexactness, Profile, Variant, lock};
use gpu_compiler::proof::{Proof, Sharing};
use gpu_compiler::sorted::{Set, sort_by_key};
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// Where and how a launch ran. Its text has all of that, the lines that kept their checks, and
/// why no faster variant ran.
#[derive(Clone)]
pub struct Report {
    name: &'static str,
    /// `None` for an algorithm.
    instance: Option<&'static Instance>,
    proof: Option<Arc<Proof>>,
    /// Never empty once the launch has run.
    pub(crate) pieces: SmallVec<[Piece; 1]>,
    skipped: Vec<Skipped>,
    /// Whether the host had to fetch elements of a buffer for the kernel's setup.
    pub(crate) has_waited: bool,
    pub(crate) peak_bytes: usize,
    pub(crate) profile: Option<Profile>,
}

/// A part of a launch's range, and the device that ran it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    device: Device,
    range: Range<usize>,
    used: Option<VariantUsed>,
}

/// A device that a launch passed over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    device: Device,
    reason: Error,
}

/// A check that a launch made on every work-item that reached it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// The source file.
    pub file: &'static str,
    /// The line in it.
    pub line: usize,
    /// Whether the launch proved that it could not fail.
    pub is_proved: bool,
    /// Why it was made, as the report's text gives it.
    pub reason: &'static str,
}

impl Piece {
    pub(crate) fn new(device: &Device, range: Range<usize>, used: Option<VariantUsed>) -> Self {
        Self { device: device.clone(), range, used }
    }

    /// The device that ran it.
    #[must_use]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its ids in the outermost dimension. A `#[parallel]` loop's iterations are counted from 0.
    #[must_use]
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The variant of the kernel that ran it, unless it is empty.
    #[must_use]
    pub fn variant(&self) -> Option<Variant> {
        self.used.map(|used| used.variant)
    }
}

/// Logs each skip once for each kernel, device and kind of reason.
pub fn log_skips(name: &'static str, skips: &[Skipped]) {
    static LOGGED: PerProcess<Mutex<Vec<(usize, Device, crate::ErrorKind)>>> =
        PerProcess::new(Mutex::new(Vec::new()));
    for skipped in skips {
        let key = (name.as_ptr().addr(), skipped.device.clone(), skipped.reason.kind());
        let mut logged = lock(LOGGED.get());
        if !logged.contains(&key) {
            logged.push(key);
            drop(logged);
            log::warn!("kernel `{name}` {skipped}");
        }
    }
}

impl Skipped {
    pub(crate) fn new(device: &Device, reason: Error) -> Self {
        Self { device: device.clone(), reason }
    }

    /// The device.
    #[must_use]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Why it could not run the launch.
    #[must_use]
    pub fn reason(&self) -> &Error {
        &self.reason
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "skipped {}: {}", self.device.name(), self.reason)
    }
}

impl Report {
    pub(crate) fn new(instance: &'static Instance, proof: Option<Arc<Proof>>) -> Self {
        Self { instance: Some(instance), proof, ..Self::of_algorithm(instance.name()) }
    }

    pub(crate) fn of_algorithm(name: &'static str) -> Self {
        Self {
            name,
            instance: None,
            proof: None,
            pieces: SmallVec::new(),
            skipped: Vec::new(),
            has_waited: false,
            peak_bytes: 0,
            profile: None,
        }
    }

    pub(crate) fn note_skips(&mut self, skipped: Vec<Skipped>) {
        log_skips(self.name, &skipped);
        self.skipped = skipped;
    }

    /// The device that ran the launch, or its first piece.
    #[must_use]
    pub fn device(&self) -> &Device {
        self.pieces[0].device()
    }

    /// The devices that were preferred and could not run it.
    #[must_use]
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// The pieces that it ran in, in the order of their ranges. There is one unless it was split.
    #[must_use]
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The most bytes of arrays that it held at once on one device that has a driver.
    #[must_use]
    pub fn peak_bytes(&self) -> usize {
        self.peak_bytes
    }

    /// The variant of the kernel that ran the first piece, unless there was nothing to do or
    /// an algorithm ran.
    #[must_use]
    pub fn variant(&self) -> Option<Variant> {
        self.pieces[0].variant()
    }

    /// The source lines that kept their checks in that variant, in order, each once.
    #[must_use]
    pub fn checks(&self) -> Vec<Check> {
        let (Some(used), Some(proof), Some(instance)) =
            (self.pieces[0].used, &self.proof, self.instance)
        else {
            return Vec::new();
        };
        let check = |number: &usize| {
            let (site, is_proved) =
                (&instance.program.sites[*number], !proof.unproved.contains(number));
            let reason = match (is_proved, instance.data_sites.contains(number)) {
                (false, _) if proof.gave_up => "the kernel is too involved for a proof",
                (false, true) => "it depends on data, or on a value that proofs cannot bound",
                (false, false) => "it may fail with these sizes and scalars",
                (true, _) if !used.variant.is_fast() => "the variant that ran has every check",
                (true, _) => {
                    "it cannot fail here, but the variant that ran also serves launches where it can"
                }
            };
            Check { file: &site.file, line: site.line, is_proved, reason }
        };
        let is_check = |number: &&usize| instance.program.sites[**number].stream().is_none();
        let mut checks: Vec<Check> =
            used.checks.unwrap_or(&proof.unproved).iter().filter(is_check).map(check).collect();
        sort_by_key(&mut checks, |check| (check.file, check.line, check.is_proved));
        checks.dedup_by_key(|check| (check.file, check.line));
        checks
    }

    /// Why the first piece ran in no faster variant, and why the launch had to wait for a buffer.
    /// There is a reason whenever its variant is not both fast and interleaved.
    #[must_use]
    pub fn reasons(&self) -> Vec<String> {
        let variant = self.pieces[0].used.and_then(|used| {
            let lacks = match used.reason? {
                Reason::Unscheduled(_) => "scheduled",
                _ if used.variant.is_fast() => "interleaved",
                _ => "fast",
            };
            Some(format!("not {lacks}: {}", used.reason?.describe(self.instance?)))
        });
        let wait =
            self.has_waited && self.instance.is_some_and(|it| it.setup_on_device().is_none());
        let wait = wait.then(|| {
            "even a queued launch waits for a buffer: the range needs its elements, or a helper \
             with a loop that does not need them is called after they are read"
                .to_owned()
        });
        variant.into_iter().chain(wait).collect()
    }

    /// The ways in which the devices that ran it may have given other bits than Rust, each once.
    /// [`Launch::exact`](crate::Launch::exact) makes sure that there are none.
    #[must_use]
    pub fn inexactness(&self) -> Vec<Inexactness> {
        let ran = self.pieces.iter().filter(|piece| piece.used.is_some());
        let all: Set<_> = ran
            .filter_map(|it| Some(it.device.inexactness_for(self.instance?)))
            .flatten()
            .collect();
        all.into_iter().collect()
    }

    /// The measurements, if [`Launch::profile`](crate::Launch::profile) asked for them.
    #[must_use]
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.instance.is_some() { "kernel" } else { "algorithm" };
        write!(f, "{kind} `{}` ran on {}", self.name, self.device())?;
        if let Some(variant) = self.variant() {
            write!(f, " ({variant})")?;
        }
        if self.pieces.len() > 1 {
            write!(f, ", the first of {} pieces", self.pieces.len())?;
        }
        for skipped in &self.skipped {
            write!(f, "\n  {skipped}")?;
        }
        for inexactness in self.inexactness() {
            write!(f, "\n  the result may differ from Rust's: {inexactness}")?;
        }
        for reason in self.reasons() {
            write!(f, "\n  {reason}")?;
        }
        let arrays = self.instance.iter().flat_map(|it| &it.arrays);
        for (array, sharing) in arrays.zip(self.proof.iter().flat_map(|it| &it.sharing)) {
            let treatment = match sharing {
                Sharing::Apart => continue,
                Sharing::Reduced(_) => "it is reduced",
                Sharing::Unchecked => "of stores to one element, any one stays",
                Sharing::Checked => "it is checked for races",
            };
            write!(f, "\n  work-items may share elements of `{}`, so {treatment}", array.name)?;
        }
        for Check { file, line, is_proved, reason } in self.checks() {
            write!(
                f,
                "\n  {file}:{line} is checked{}: {reason}",
                if is_proved { "" } else { ", and could not be proved" }
            )?;
        }
        Ok(())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Report"))
            .field("kernel", &self.name)
            .field("pieces", &self.pieces)
            .field("skipped", &self.skipped)
            .field("peak_bytes", &self.peak_bytes)
            .finish_non_exhaustive()
    }
}
