//! Finds the OpenCL devices, and the drivers and devices that cannot be used.

use super::api::{Answer, Api, handles, info, number, text};
use super::quirks::{Quirks, RUSTICL};
use super::{DeviceId, OpenCl};
use crate::backend::driven::Driven;
use crate::backend::driven::driver::{Abilities, Handle};
use crate::description::{Description, DeviceKind, Finding, Hardware, Interface, Limits};
use crate::{Error, Result};

use gpu_compiler::{ConstantMemory, Dialect, Kernel, Target};
use opencl3::device::*;
use opencl3::platform::platform::{CL_PLATFORM_NAME, CL_PLATFORM_VERSION};

/// Discovery runs on one thread, which suits every driver.
const API: Api = Api { is_serial: false };
/// Microsoft's platform, which offers every Direct3D adapter.
const LAYER_OVER_DIRECT3D: &str = "OpenCLOn12";
/// Parts of the names of programs that pose as a GPU or an accelerator.
const EMULATORS: [&str; 2] = ["FPGA Emulation", "Microsoft Basic Render"];

/// Where Linux's loaders look for drivers.
const DRIVERS_FOLDER: &str = "/etc/OpenCL/vendors";
const C_3: &str = "CL3.0";

struct Found {
    description: Description,
    backend: Driven<OpenCl>,
    is_layered: bool,
}

/// Must not run on two threads at once: PoCL would show one of them no devices.
pub fn discover() -> Vec<Finding<Driven<OpenCl>>> {
    let platforms = match platforms() {
        Ok(platforms) => platforms,
        Err(why) => return vec![Err(("OpenCL".to_owned(), why))],
    };
    let (mut found, mut unusable) = (Vec::new(), Vec::new());
    for platform in platforms {
        // SAFETY: the driver has listed the platform.
        let (name, devices) = unsafe { devices_of(platform) };
        let devices = devices.map_err(|why| unusable.push((name.clone(), why)));
        for device in devices.unwrap_or_default().into_iter().map(DeviceId) {
            let name = device.text(CL_DEVICE_NAME).unwrap_or(format!("a device of {name}"));
            // SAFETY: as above.
            match unsafe { describe(platform, device) } {
                Ok(device) => found.push(device),
                Err(why) => unusable.push((name, why)),
            }
        }
    }
    let (mut layered, mut found): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| it.is_layered);
    layered.retain(|it| !it.is_repeat_of_any(&found));
    found.append(&mut layered);
    let found = found.into_iter().map(|it| Ok((it.description, it.backend)));
    found.chain(unusable.into_iter().map(Err)).collect()
}

/// Having none is an error only if a driver is installed.
fn platforms() -> Result<Vec<Handle>> {
    if cfg!(all(windows, target_arch = "x86")) {
        // The driver's functions are `stdcall` there, and cl3 would corrupt the stack.
        return Err(Error::refused("it is not supported on 32-bit Windows; build for 64 bits"));
    }
    // SAFETY: the macro gives all the arguments.
    unsafe { handles!(API, clGetPlatformIDs()) }.or_else(|error| {
        log::info!("no OpenCL platform: {error}");
        let folder = std::env::var_os("OCL_ICD_VENDORS").unwrap_or(DRIVERS_FOLDER.into());
        let mut files =
            std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        let Some(file) = files.find(|it| it.extension().is_some_and(|it| it == "icd")) else {
            return Ok(Vec::new());
        };
        let lack = match cl3::is_opencl_runtime_available() {
            true => "the library that it names does not load, or finds no hardware",
            false => {
                "the loader, libOpenCL.so.1, is missing; on Debian, install ocl-icd-libopencl1"
            }
        };
        Err(Error::refused(format_args!(
            "there is a driver's file, {}, but {lack}",
            file.display()
        )))
    })
}

/// A platform's name, and its devices or why it has none.
///
/// # Safety
/// `platform` must be one that the driver has listed.
unsafe fn devices_of(platform: Handle) -> (String, Result<Vec<Handle>>) {
    // SAFETY: the caller's promise.
    let (name, devices) = unsafe {
        let devices = handles!(API, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL));
        (info!(API, clGetPlatformInfo(platform; CL_PLATFORM_NAME)), devices)
    };
    let name = name.map_or("an OpenCL driver".to_owned(), |it| text(&it));
    let advice = if name == RUSTICL {
        "; set RUSTICL_ENABLE to your card's driver, such as `radeonsi` or `iris`"
    } else {
        ""
    };
    let none =
        |detail: String| Error::refused(format_args!("the driver lists no device{detail}{advice}"));
    let devices = match devices {
        Ok(devices) if devices.is_empty() => Err(none(String::new())),
        devices => devices.map_err(|error| none(format!(" ({error})"))),
    };
    (name, devices)
}

impl Found {
    /// A maker's driver lists all its GPUs, though not always by the names that Direct3D has.
    fn is_repeat_of_any(&self, natives: &[Self]) -> bool {
        let name = &self.description.name;
        let is_repeat = natives.iter().any(|it| {
            it.description.kind == DeviceKind::Gpu
                && (it.description.maker == self.description.maker || it.description.name == *name)
        });
        if is_repeat {
            log::info!("{name} of {LAYER_OVER_DIRECT3D} is left out: it has a driver of its own");
        }
        is_repeat
    }
}

/// # Safety
/// `platform` must be one that the driver has listed.
unsafe fn describe(platform: Handle, device: DeviceId) -> Result<Found> {
    let name = device.text(CL_DEVICE_NAME)?;
    if device.number(CL_DEVICE_AVAILABLE)? == 0 {
        return Err(Error::refused("its driver says that it is not available"));
    }
    if device.number(CL_DEVICE_ENDIAN_LITTLE)? == 0 || cfg!(target_endian = "big") {
        return Err(Error::refused("it or the host is big-endian"));
    }
    // SAFETY: the caller's promise.
    let of_platform =
        |name| unsafe { info!(API, clGetPlatformInfo(platform; name)) }.map(|it| text(&it));
    let platform_name = of_platform(CL_PLATFORM_NAME)?;
    let driver_version = device.text(CL_DRIVER_VERSION)?;
    let driver = format!("{platform_name}, {driver_version}");
    let versions = (device.text(CL_DEVICE_VERSION)?, of_platform(CL_PLATFORM_VERSION)?);
    let kind = device.kind()?;
    let quirks = Quirks::of(&platform_name, &driver_version);
    let (limits, maker) =
        (device.limits(kind, quirks)?, device.number(CL_DEVICE_VENDOR_ID)? as u32);
    let (hardware, vendor) = (device.hardware(&name, kind), device.text(CL_DEVICE_VENDOR)?);
    let is_nvidia = device.has("cl_nv_device_attribute_query")?;
    let has_warps = is_nvidia && quirks.has_nvidias_compiler;
    let target = Target {
        is_gpu: kind != DeviceKind::Cpu,
        has_warps,
        has_matrix_units: has_warps
            && device.number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).is_ok_and(|it| it >= 8),
        folds_floats: quirks.is_old_mesa,
        miscopies_structs: quirks.is_old_mesa,
        emulates_fma: quirks.is_old_mesa
            || device.number(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_FMA == 0,
        has_device_fences: kind == DeviceKind::Cpu
            || quirks.has_unlisted_device_fences
            || device.lists_device_fences()?,
        keeps_endless_loops: kind == DeviceKind::Cpu && quirks.keeps_endless_loops,
        constant_memory: ConstantMemory {
            bytes: device.size(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
            variables: device.size(CL_DEVICE_MAX_CONSTANT_ARGS)?,
        },
        ..limits.target(Dialect::OpenCl)
    };
    let abilities = Abilities {
        limits: limits.clone(),
        target,
        identity: format!("{name}\n{}\n{driver}\n{}", versions.0, versions.1),
        most_argument_bytes: device.size(CL_DEVICE_MAX_PARAMETER_SIZE)?,
        understates_kernel_limits: quirks.understates_kernel_limits,
    };
    let card =
        is_nvidia.then(|| device.ask(CL_DEVICE_UUID_KHR).ok()?[..].try_into().ok()).flatten();
    let opencl = OpenCl {
        api: Api { is_serial: platform_name.contains("Oclgrind") },
        quirks,
        is_cpu: !target.is_gpu,
        has_shuffles: device.has("cl_intel_subgroups")? || device.has("cl_khr_subgroup_shuffle")?,
        rounds_division_correctly: limits.rounds_division_correctly,
        has_64_bit_integers: device.text(CL_DEVICE_PROFILE)? != "EMBEDDED_PROFILE"
            || device.has("cles_khr_int64")?,
        later_c: device.later_c()?,
        device,
        loss: Default::default(),
        context: Default::default(),
    };
    let (backend, interface) = (Driven::new(opencl, abilities), Interface::OpenCl);
    let description =
        Description { name, vendor, driver, kind, interface, maker, card, hardware, limits };
    let is_layered = platform_name == LAYER_OVER_DIRECT3D;
    Ok(Found { description, backend, is_layered })
}

impl DeviceId {
    fn ask(&self, name: u32) -> Result<Answer> {
        // SAFETY: a `DeviceId` is one that the driver has listed, and those stay valid.
        unsafe { info!(API, clGetDeviceInfo(self.0; name)) }
    }

    pub fn text(&self, name: u32) -> Result<String> {
        self.ask(name).map(|it| text(&it))
    }

    fn number(&self, name: u32) -> Result<u64> {
        self.ask(name).map(|it| number(&it))
    }

    fn size(&self, name: u32) -> Result<usize> {
        self.number(name).map(|size| usize::try_from(size).unwrap_or(usize::MAX))
    }

    fn has(&self, extension: &str) -> Result<bool> {
        Ok(self.text(CL_DEVICE_EXTENSIONS)?.split_whitespace().any(|it| it == extension))
    }

    /// A device of OpenCL 3 has that version of C, though the query names 1.2 for it.
    fn later_c(&self) -> Result<Option<&'static str>> {
        if self.text(CL_DEVICE_VERSION)?.starts_with("OpenCL 3") {
            return Ok(Some(C_3));
        }
        // OpenCL 1.0 has no such query.
        let language = self.text(CL_DEVICE_OPENCL_C_VERSION).unwrap_or_default();
        Ok(language.starts_with("OpenCL C 2").then_some("CL2.0"))
    }

    /// OpenCL 2 requires them, and 3 makes them optional.
    fn lists_device_fences(&self) -> Result<bool> {
        Ok(match self.later_c()? {
            Some(C_3) => (self.number(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES))
                .is_ok_and(|it| it & CL_DEVICE_ATOMIC_SCOPE_DEVICE != 0),
            other => other.is_some(),
        })
    }

    fn kind(&self) -> Result<DeviceKind> {
        Ok(match self.number(CL_DEVICE_TYPE)? {
            types if types & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            types if types & CL_DEVICE_TYPE_ACCELERATOR != 0 => DeviceKind::Accelerator,
            _ => DeviceKind::Cpu,
        })
    }

    fn hardware(&self, name: &str, kind: DeviceKind) -> Hardware {
        // The query is deprecated, so a driver may have no answer.
        let is_unified = self.number(CL_DEVICE_HOST_UNIFIED_MEMORY).is_ok_and(|it| it != 0);
        match kind {
            _ if EMULATORS.iter().any(|part| name.contains(part)) => Hardware::Emulated,
            DeviceKind::Gpu | DeviceKind::Accelerator if !is_unified => Hardware::Discrete,
            _ => Hardware::Integrated,
        }
    }

    fn most_group_items(&self, kind: DeviceKind) -> Result<usize> {
        let usual = self.size(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.max(1);
        Ok(match kind {
            DeviceKind::Cpu => usual.min(Kernel::MOST_CPU_GROUP_ITEMS),
            // AMD's usual answer is the limit for a kernel that does not require its group's size.
            _ if self.has("cl_amd_device_attribute_query")? => {
                usual.max(self.size(CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD).unwrap_or(0))
            }
            _ => usual,
        })
    }

    fn limits(&self, kind: DeviceKind, quirks: Quirks) -> Result<Limits> {
        let floats = self.number(CL_DEVICE_SINGLE_FP_CONFIG)?;
        let sizes = self.ask(CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        let mut sizes = sizes.chunks(size_of::<usize>()).map(|size| number(size).max(1) as usize);
        Ok(Limits {
            compute_units: self.size(CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1),
            max_group_items: self.most_group_items(kind)?,
            max_group_size: std::array::from_fn(|_| sizes.next().unwrap_or(1)),
            memory_bytes: self.size(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_buffer_bytes: self.size(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            local_bytes: self.size(CL_DEVICE_LOCAL_MEM_SIZE)?,
            has_f64: self.has("cl_khr_fp64")? && !quirks.has_wrong_f64,
            has_64_bit_atomics: self.has("cl_khr_int64_base_atomics")?,
            rounds_division_correctly: floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            keeps_denormals: floats & CL_FP_DENORM != 0,
            keeps_f64_denormals: true,
            rounds_to_nearest: floats & CL_FP_ROUND_TO_NEAREST != 0,
            has_infinity_and_nan: floats & CL_FP_INF_NAN != 0,
        })
    }
}
