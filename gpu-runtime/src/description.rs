//! What a device is, and what it can do.
#![deny(unsafe_code)]

use gpu_compiler::{Dialect, Target};
use std::fmt;

/// The most `#[local]` memory of a group on the host's own devices.
pub const HOST_LOCAL_BYTES: usize = 1 << 20;

/// The kinds of device, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU, through OpenCL, CUDA or Vulkan.
    Gpu,
    /// An accelerator, through OpenCL.
    Accelerator,
    /// The CPU, through an OpenCL or a Vulkan driver.
    Cpu,
    /// The CPU, on rayon's threads.
    Threads,
    /// The CPU, on the calling thread.
    Sequential,
    /// The CPU, looking for data races.
    Racecheck,
    /// The CPU, running the user's own code for a debugger.
    Plain,
}

/// The word that `GPU_RUNTIME_DEVICE` takes for it.
impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What a device can do. A kernel may have a lower limit on its groups than the device has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How many cores or multiprocessors it has.
    pub compute_units: usize,
    /// The most work-items in a group.
    pub max_group_items: usize,
    /// The largest size of a group in each dimension.
    pub max_group_size: [usize; 3],
    /// Its memory; `usize::MAX` if that is whatever the host can allocate.
    pub memory_bytes: usize,
    /// The size of the largest buffer.
    pub max_buffer_bytes: usize,
    /// The local memory of a group.
    pub local_bytes: usize,
    /// Whether kernels can use `f64`.
    pub has_f64: bool,
    /// Whether kernels can use 64-bit atomics, and any `#[reduce]` array of 64-bit elements.
    /// Without them, such arrays of integers still have `add`, `and`, `or` and `xor`.
    pub has_64_bit_atomics: bool,
    /// Whether the driver promises Rust's bits for `f32` division and square roots. If not,
    /// kernels round them themselves, which is slower.
    pub rounds_division_correctly: bool,
    /// Whether the driver promises not to flush tiny `f32` values to zero.
    pub keeps_denormals: bool,
    /// The same for `f64`. Only some Vulkan drivers do not.
    pub keeps_f64_denormals: bool,
    /// Whether the driver promises to round `f32` results to the nearest value.
    pub rounds_to_nearest: bool,
    /// Whether the driver promises `f32` infinities and NaN.
    pub has_infinity_and_nan: bool,
}

impl Limits {
    /// A GPU with these limits, and with nothing that is particular to one maker.
    pub(crate) fn target(&self, dialect: Dialect) -> Target {
        Target {
            dialect,
            rounds_division_correctly: self.rounds_division_correctly,
            has_f64: self.has_f64,
            has_64_bit_atomics: self.has_64_bit_atomics,
            compute_units: self.compute_units,
            local_bytes: self.local_bytes,
            most_threads: self.max_group_items.min(self.max_group_size[0]),
            ..Target::FULL_GPU
        }
    }
}

/// A device with its back end, or the name of a driver or device that cannot be used, and why.
pub type Finding<B> = Result<(Description, B), (String, crate::Error)>;

/// The PCI number of a maker.
#[cfg(any(feature = "cuda", feature = "vulkan"))]
pub const NVIDIA: u32 = 0x10de;

/// What a device is reached through, in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interface {
    Host,
    OpenCl,
    Cuda,
    Vulkan,
}

/// What is behind a device, in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hardware {
    /// It has memory of its own.
    Discrete,
    /// It shares the host's memory.
    Integrated,
    /// A program on the host poses as it.
    Emulated,
}

pub struct Description {
    pub name: String,
    pub vendor: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub interface: Interface,
    /// The number of its vendor.
    pub maker: u32,
    /// The UUID of an NVIDIA card, which is the same through every interface.
    pub card: Option<[u8; 16]>,
    pub hardware: Hardware,
    pub limits: Limits,
}

impl Description {
    pub fn of_host(kind: DeviceKind) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let limits = Limits {
            compute_units: if kind == DeviceKind::Threads { threads } else { 1 },
            max_group_items: crate::range::LARGEST_GROUP,
            max_group_size: [crate::range::LARGEST_GROUP; 3],
            memory_bytes: usize::MAX,
            max_buffer_bytes: isize::MAX as usize,
            local_bytes: HOST_LOCAL_BYTES,
            has_f64: true,
            has_64_bit_atomics: true,
            rounds_division_correctly: true,
            keeps_denormals: true,
            keeps_f64_denormals: true,
            rounds_to_nearest: true,
            has_infinity_and_nan: true,
        };
        Self {
            name: kind.to_string(),
            vendor: "host".to_owned(),
            driver: "Rust".to_owned(),
            kind,
            interface: Interface::Host,
            maker: 0,
            card: None,
            hardware: Hardware::Integrated,
            limits,
        }
    }
}
