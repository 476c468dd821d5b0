//! The devices that kernels run on.

mod claims;
mod exactness;
mod exit;
mod faults;
mod memory;
mod printing;
mod select;
mod spans;
mod spoilage;
mod storage;
mod submission;
mod waiter;

pub use claims::Claim;
pub use exactness::Inexactness;
pub use exit::finish_at_exit;
pub use memory::Memory;
#[cfg(feature = "timely")]
pub use select::peers_of_preferred;
pub use select::{chosen_by_environment, each_card_once, listed};
pub use spoilage::{Access, QueuedFault, Use};
pub use storage::{Part, Storage};
pub use submission::{Repeatable, Submission};
pub use waiter::Pending;

use crate::Result;
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::backend::inherited::Inherited;
use crate::description::{Description, DeviceKind, Hardware, Interface, Limits};
use crate::sync::{PerProcess, Process, TryOnce};
use faults::FaultLedger;
use once_cell::race::OnceBox;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, Once};

/// Something that runs kernels: an OpenCL, CUDA or Vulkan device, or the host's CPU. Clones are the same device.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// for device in Device::all() {
///     println!("{device}: {} compute units", device.limits().compute_units);
/// }
/// assert_eq!(Device::all().last(), Some(&Device::sequential()));
/// ```
#[derive(Clone)]
pub struct Device(&'static Shared);

struct Shared {
    description: Description,
    backend: Box<dyn Backend>,
    /// The process that loaded its driver, if it has one.
    loaded_in: Option<Process>,
    bytes_in_use: AtomicUsize,
    ledger: PerProcess<Mutex<FaultLedger>>,
    inexactness_warning: Once,
    /// The thread that waits for the device on behalf of futures.
    waiter: TryOnce<rayon::ThreadPool>,
}

static HAS_PLAIN: AtomicBool = AtomicBool::new(false);

macro_rules! host_device {
    ($kind:ident) => {{
        static DEVICE: OnceBox<Device> = OnceBox::new();
        let make = || Device::new(Description::of_host(DeviceKind::$kind), Cpu::$kind);
        DEVICE.get_or_init(|| Box::new(make())).clone()
    }};
}

impl Device {
    fn new(description: Description, backend: impl Backend + 'static) -> Self {
        Self(Box::leak(Box::new(Shared {
            loaded_in: (description.interface != Interface::Host).then(Process::current),
            description,
            backend: Box::new(backend),
            bytes_in_use: AtomicUsize::new(0),
            ledger: PerProcess::default(),
            inexactness_warning: Once::new(),
            waiter: TryOnce::default(),
        })))
    }

    /// Every device, in order of preference: GPUs, accelerators, CPU drivers, threads, sequential.
    /// Discrete GPUs come before integrated ones, and emulators after threads. A card that
    /// OpenCL has too comes again through CUDA and then through Vulkan, after all the other GPUs.
    #[must_use]
    pub fn all() -> Vec<Self> {
        listed().to_vec()
    }

    /// The name of each driver or device that is present but cannot be used, and why. It has those
    /// that [`Device::all`] leaves out, and those that it lists and [`Device::preferred`] would skip.
    ///
    /// It runs the self-test of every device, which takes a moment unless its result is cached.
    #[must_use]
    pub fn unusable() -> Vec<(String, crate::Error)> {
        select::unusable()
    }

    /// Why [`Device::all`] has no CUDA device, and what to install. `None` if it has one.
    #[must_use]
    pub fn why_no_cuda() -> Option<&'static str> {
        select::why_no_cuda()
    }

    /// The device that `GPU_RUNTIME_DEVICE` names, or else the first of [`Device::all`] that
    /// passes its self-test, has not been lost, rounds to the nearest and has infinities, and is
    /// wholly exact if `GPU_RUNTIME_EXACT` is set.
    ///
    /// # Errors
    /// If a variable has a bad value, such as one that matches no device.
    pub fn preferred() -> Result<Self> {
        select::preferred().cloned()
    }

    /// The first device that a word matches, by the rules of `GPU_RUNTIME_DEVICE`: a kind such as
    /// `gpu`, `opencl`, `cuda` or `vulkan` for any device with that driver, or part of a name, in any letter case.
    ///
    /// # Errors
    /// If there is none; the error lists the devices.
    pub fn find(word: &str) -> Result<Self> {
        select::find(word)
    }

    /// The host's CPU, on rayon's threads.
    #[must_use]
    pub fn threads() -> Self {
        host_device!(Threads)
    }

    /// The host's CPU, on the calling thread.
    #[must_use]
    pub fn sequential() -> Self {
        host_device!(Sequential)
    }

    /// A slow device that names both work-items of a race. It also checks `#[local]` arrays in release
    /// builds, and kernels with `allow_races`.
    #[must_use]
    pub fn racecheck() -> Self {
        host_device!(Racecheck)
    }

    /// Runs a kernel's own body as rustc compiled it, one work-item at a time on the calling thread. So
    /// a debugger can step through it, and a panic is a panic. It checks for no races.
    ///
    /// It refuses a kernel that has barriers, or whose crate was built without debug assertions.
    #[must_use]
    pub fn plain() -> Self {
        HAS_PLAIN.store(true, Relaxed);
        host_device!(Plain)
    }

    /// Whether any launch can be bound to the plain device.
    #[inline]
    pub(crate) fn plain_exists() -> bool {
        HAS_PLAIN.load(Relaxed)
    }

    /// The driver's name for it, or `threads`, `sequential`, `racecheck` or `plain`. Two can share a name.
    #[must_use]
    pub fn name(&self) -> &'static str {
        &self.0.description.name
    }

    /// Who made it.
    #[must_use]
    pub fn vendor(&self) -> &'static str {
        &self.0.description.vendor
    }

    /// The name of its OpenCL platform, or CUDA or Vulkan, and the version of its driver.
    #[must_use]
    pub fn driver(&self) -> &'static str {
        &self.0.description.driver
    }

    /// What kind of device it is.
    #[must_use]
    pub fn kind(&self) -> DeviceKind {
        self.0.description.kind
    }

    /// Whether an OpenCL driver runs it.
    #[must_use]
    pub fn is_opencl(&self) -> bool {
        self.interface() == Interface::OpenCl
    }

    /// Whether CUDA's driver runs it, which needs the feature `cuda`.
    #[must_use]
    pub fn is_cuda(&self) -> bool {
        self.interface() == Interface::Cuda
    }

    /// Whether a Vulkan driver runs it, which needs the feature `vulkan`.
    #[must_use]
    pub fn is_vulkan(&self) -> bool {
        self.interface() == Interface::Vulkan
    }

    fn interface(&self) -> Interface {
        self.0.description.interface
    }

    /// Whether the two may be one card, through two interfaces.
    pub(crate) fn is_same_card(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.0.description, &other.0.description);
        let is_same = match own.card.zip(theirs.card) {
            Some((own, theirs)) => own == theirs,
            // Other makers' drivers agree in neither UUID nor name.
            None if self.is_vulkan() || other.is_vulkan() => {
                (own.maker, own.kind) == (theirs.maker, theirs.kind)
            }
            // An older OpenCL driver tells no UUID.
            None => own.name == theirs.name,
        };
        own.interface != theirs.interface && is_same
    }

    /// Its limits, and what it promises of floats.
    #[must_use]
    pub fn limits(&self) -> &'static Limits {
        &self.0.description.limits
    }

    /// The bytes that buffers, plans and running launches hold on it.
    #[must_use]
    pub fn bytes_in_use(&self) -> usize {
        self.0.bytes_in_use.load(Relaxed)
    }

    /// Waits for all queued work.
    ///
    /// # Errors
    /// If the driver fails; or the oldest fault of a queued launch that nobody has been given yet,
    /// which also stays with the buffers that it spoilt.
    pub fn sync(&self) -> Result<()> {
        self.unreported_faults().and_then(QueuedFault::give_first_new)
    }

    /// As [`Device::sync`], for any executor. A thread of the runtime waits, and wakes the task.
    pub fn sync_async(&self) -> impl Future<Output = Result<()>> + Send + Unpin + use<> {
        let device = self.clone();
        Pending::after_queue(self, move || device.unreported_faults(), QueuedFault::give_first_new)
    }

    /// Waits for the faster variants of kernels that are being built in the background.
    ///
    /// Launches never wait for those: until one is ready, a slower variant gives the same results.
    /// Call this after a warm-up launch, before timing anything.
    pub fn finish_builds(&self) {
        self.backend().finish_builds();
    }

    fn hardware(&self) -> Hardware {
        self.0.description.hardware
    }

    /// Whether its driver belongs to a process that this one was forked from.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        self.0.loaded_in.is_some_and(|it| it != Process::current())
    }

    #[inline]
    pub(crate) fn backend(&self) -> &'static dyn Backend {
        if self.is_inherited() { &Inherited } else { &*self.0.backend }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// The name, the kind, and any way in which its floats may differ from Rust's.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let interface = match self.interface() {
            Interface::Host => return f.pad(self.name()),
            Interface::OpenCl => "OpenCL",
            Interface::Cuda => "CUDA",
            Interface::Vulkan => "Vulkan",
        };
        let notes: String = self.inexactness().map(|it| format!("; {it}")).collect();
        f.pad(&format!("{} ({interface} {}{notes})", self.name(), self.kind()))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
