//! Finds the CUDA devices, or says what is missing.

use super::Cuda;
use super::api::{call, get, sys};
use super::nvrtc::{Compiler, HOPPER};
use crate::backend::driven::Driven;
use crate::backend::driven::driver::Abilities;
use crate::description::{Description, DeviceKind, Finding, Hardware, Interface, Limits, NVIDIA};
use crate::{Error, Result};
use gpu_compiler::{Dialect, Target};
use sys::CUdevice_attribute::*;

/// The version from which the driver has every function that is called, as it numbers them.
const OLDEST_DRIVER: i32 = 11_040;
/// What a kernel's parameters may take on every card.
const MOST_ARGUMENT_BYTES: usize = 4096;

/// Fails if there is no driver. Otherwise it gives each card, or why that cannot be used.
pub fn discover() -> std::result::Result<Vec<Finding<Driven<Cuda>>>, &'static str> {
    if size_of::<std::ffi::c_long>() != 8 {
        return Err("the CUDA back end needs 64-bit Linux; elsewhere NVIDIA's driver has OpenCL");
    }
    if !sys::is_installed() {
        return Err("CUDA's driver library was not found: install NVIDIA's driver");
    }
    Ok(match start() {
        Ok((version, cards)) => {
            let find = |number| {
                describe(number, version).map_err(|why| (format!("CUDA's card {number}"), why))
            };
            (0..cards).map(find).collect()
        }
        Err(why) => vec![Err(("CUDA".to_owned(), why))],
    })
}

/// Gives the driver's version, and how many cards it has.
fn start() -> Result<(i32, i32)> {
    let unable = |error: Error| error.within("NVIDIA's driver cannot start CUDA");
    // SAFETY: these calls have no conditions.
    let version =
        unsafe { call!(cuInit(0)).and_then(|()| get!(cuDriverGetVersion())) }.map_err(unable)?;
    if version < OLDEST_DRIVER {
        return Err(Error::refused("NVIDIA's driver is older than CUDA 11.4: install a newer one"));
    }
    // SAFETY: the driver has started.
    match unsafe { get!(cuDeviceGetCount()) }.map_err(unable)? {
        0 => Err(Error::refused("NVIDIA's driver lists no card")),
        cards => Ok((version, cards)),
    }
}

fn describe(number: i32, version: i32) -> Result<(Description, Driven<Cuda>)> {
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
    let compiler = Compiler::find(version / 1000, capability as i32)?;
    let architecture = compiler.architecture(capability as i32).expect("it suits the card");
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
        keeps_f64_denormals: true,
        rounds_to_nearest: true,
        has_infinity_and_nan: true,
    };
    let driver = format!("CUDA {}.{}, {compiler}", version / 1000, version % 1000 / 10);
    let abilities = Abilities {
        limits: limits.clone(),
        target: Target {
            has_warps: true,
            has_matrix_units: major >= 8,
            has_warp_groups: architecture == HOPPER,
            ..limits.target(Dialect::Cuda)
        },
        identity: format!("{name}\n{architecture}\n{driver}"),
        most_argument_bytes: MOST_ARGUMENT_BYTES,
        understates_kernel_limits: false,
    };
    let cuda = Cuda {
        card,
        compiler,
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
        maker: NVIDIA,
        card: Some(uuid),
        hardware: if is_integrated { Hardware::Integrated } else { Hardware::Discrete },
        limits,
    };
    Ok((description, Driven::new(cuda, abilities)))
}
