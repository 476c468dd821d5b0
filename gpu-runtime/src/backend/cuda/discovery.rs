//! Finds the CUDA devices, or says what is missing.

use super::Cuda;
use super::api::{call, get, sys};
use super::nvrtc::Compiler;
use crate::Result;
use crate::backend::driven::Driven;
use crate::backend::driven::driver::Abilities;
use crate::description::{Description, DeviceKind, Hardware, Interface, Limits};
use gpu_compiler::{Dialect, Target};
use std::sync::Arc;
use sys::CUdevice_attribute::*;

/// The version from which the driver has every function that is called, as it numbers them.
const OLDEST_DRIVER: i32 = 11_040;
/// What a kernel's parameters may take on every card.
const MOST_ARGUMENT_BYTES: usize = 4096;

type Found = (Description, Driven<Cuda>);

pub fn discover() -> std::result::Result<Vec<Found>, String> {
    if size_of::<std::ffi::c_long>() != 8 {
        return Err(
            "the CUDA back end needs 64-bit Linux; elsewhere NVIDIA's driver has OpenCL".to_owned()
        );
    }
    // SAFETY: loading the library has no conditions.
    if !unsafe { sys::is_culib_present() } {
        return Err("CUDA's driver library was not found: install NVIDIA's driver".to_owned());
    }
    let unable = |error| format!("NVIDIA's driver cannot start CUDA: {error}");
    // SAFETY: these calls have no conditions.
    let version =
        unsafe { call!(cuInit(0)).and_then(|()| get!(cuDriverGetVersion())) }.map_err(unable)?;
    if version < OLDEST_DRIVER {
        return Err("NVIDIA's driver is older than CUDA 11.4: install a newer one".to_owned());
    }
    let (compiler, mut found) = (Arc::new(Compiler::load()?), Vec::new());
    let mut why = "NVIDIA's driver lists no card".to_owned();
    // SAFETY: the driver has started.
    for number in 0..unsafe { get!(cuDeviceGetCount()) }.map_err(unable)? {
        match describe(number, version, &compiler) {
            Ok(device) => found.push(device),
            Err(error) => {
                why = format!("CUDA's card {number} is left out: {error}");
                log::warn!("{why}");
            }
        }
    }
    if found.is_empty() { Err(why) } else { Ok(found) }
}

fn describe(number: i32, version: i32, compiler: &Arc<Compiler>) -> Result<Found> {
    let mut name = [0u8; 256];
    // SAFETY: the driver has started and has listed the card, and the name has that much room.
    let (card, uuid, memory_bytes) = unsafe {
        let card = get!(cuDeviceGet(number))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, card))?;
        (card, get!(cuDeviceGetUuid_v2(card))?, get!(cuDeviceTotalMem_v2(card))?)
    };
    // SAFETY: as above.
    let ask =
        |attribute| unsafe { get!(cuDeviceGetAttribute(attribute, card)) }.map(|it| it as usize);
    let name = String::from_utf8_lossy(&name).trim_end_matches('\0').to_owned();
    let major = ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let capability = 10 * major + ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let nvrtc = format!("NVRTC {}.{}", compiler.version.0, compiler.version.1);
    let too_new = |what| {
        crate::Error::refused(format_args!("{nvrtc} is too new for {what}: install an older one"))
    };
    let architecture =
        compiler.architecture(capability as i32).ok_or_else(|| too_new(&name[..]))?;
    if compiler.version.0 > version / 1000 {
        return Err(too_new(&format!("a driver of CUDA {}", version / 1000)));
    }
    let limits = Limits {
        compute_units: ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        max_group_items: ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_group_size: [
            ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ],
        memory_bytes,
        max_buffer_bytes: memory_bytes,
        local_bytes: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        has_f64: true,
        has_64_bit_atomics: true,
        rounds_division_correctly: true,
        keeps_denormals: true,
        rounds_to_nearest: true,
        has_infinity_and_nan: true,
    };
    let driver = format!("CUDA {}.{}, {nvrtc}", version / 1000, version % 1000 / 10);
    let abilities = Abilities {
        limits: limits.clone(),
        target: Target {
            has_warps: true,
            has_matrix_units: major >= 8,
            ..limits.target(Dialect::Cuda)
        },
        identity: format!("{name}\n{architecture}\n{driver}"),
        most_argument_bytes: MOST_ARGUMENT_BYTES,
        understates_kernel_limits: false,
    };
    let cuda = Cuda {
        card,
        compiler: Arc::clone(compiler),
        architecture,
        most_shared_bytes: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        streams: Default::default(),
    };
    let is_integrated = ask(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0;
    let description = Description {
        name,
        vendor: "NVIDIA Corporation".to_owned(),
        driver,
        kind: DeviceKind::Gpu,
        interface: Interface::Cuda,
        card: Some(uuid.bytes.map(|it| it.to_ne_bytes()[0])),
        hardware: if is_integrated { Hardware::Integrated } else { Hardware::Discrete },
        limits,
    };
    Ok((description, Driven::new(cuda, abilities)))
}
