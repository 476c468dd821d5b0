//! Finds the Vulkan devices, or says what each lacks.

use super::Vulkan;
use super::demands::{Features, LOCAL_LAYOUTS};
use super::gpu::{Card, failure};
use super::pipeline::most_local_bytes;
use crate::backend::driven::Driven;
use crate::backend::driven::driver::Abilities;
use crate::description::{Description, DeviceKind, Finding, Hardware, Interface, Limits, NVIDIA};
use crate::{Error, Result};
use ash::vk;
use gpu_compiler::abi::{MOST_UNIFORM_BYTES, UNIFORM_HEAD_BYTES};
use gpu_compiler::{Dialect, Fma, Matrices, Quirks, Shaders, Target};
use std::ffi::CStr;

/// Only NVIDIA and AMD tell how many compute units a GPU has.
const GUESSED_UNITS: usize = 16;

/// Fails if there is no loader or no driver. Otherwise it gives each device, or why that cannot be used.
pub fn discover() -> Result<Vec<Finding<Driven<Vulkan>>>> {
    if cfg!(any(target_endian = "big", not(target_pointer_width = "64"))) {
        return Err(Error::refused("the Vulkan back end needs a little-endian host of 64 bits"));
    }
    // SAFETY: the system's loader is trusted, and is never unloaded.
    let entry = Box::leak(Box::new(unsafe { ash::Entry::load() }.map_err(|_| {
        Error::refused("Vulkan's loader was not found: install it (libvulkan1 on Debian) and your card's driver")
    })?));
    let application =
        vk::ApplicationInfo::default().engine_name(c"gpu-runtime").api_version(vk::API_VERSION_1_3);
    // SAFETY: no layer or extension is asked for, and the instance is never destroyed.
    let (instance, devices) = unsafe {
        let instance = entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        );
        let instance = &*Box::leak(Box::new(instance.map_err(|status| {
            failure("vkCreateInstance", status)
                .within("Vulkan's loader found no driver that it can start")
        })?));
        (instance, instance.enumerate_physical_devices())
    };
    let devices = devices.map_err(|status| failure("vkEnumeratePhysicalDevices", status))?;
    if devices.is_empty() {
        return Err(Error::refused("Vulkan's drivers list no device"));
    }
    let find = |device| {
        // SAFETY: the instance has listed the device.
        let basics = unsafe { instance.get_physical_device_properties(device) };
        let name = text(basics.device_name_as_c_str());
        // SAFETY: as above.
        unsafe { describe(entry, instance, device, &basics) }
            .map_err(|why| (format!("{name} (Vulkan)"), why))
    };
    Ok(devices.into_iter().map(find).collect())
}

fn text<E>(text: std::result::Result<&CStr, E>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

#[derive(Default)]
struct Properties {
    of_1_1: vk::PhysicalDeviceVulkan11Properties<'static>,
    of_1_2: vk::PhysicalDeviceVulkan12Properties<'static>,
    of_1_3: vk::PhysicalDeviceVulkan13Properties<'static>,
    of_nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    of_amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
}

/// # Safety
/// The instance must have listed the device.
unsafe fn describe(
    entry: &ash::Entry,
    instance: &'static ash::Instance,
    device: vk::PhysicalDevice,
    basics: &vk::PhysicalDeviceProperties,
) -> Result<(Description, Driven<Vulkan>)> {
    let lacks = |what: &str| Error::refused(format_args!("its driver lacks {what}"));
    if basics.api_version < vk::API_VERSION_1_3 {
        return Err(lacks("Vulkan 1.3"));
    }
    // SAFETY: the caller's promise.
    let extensions = unsafe { instance.enumerate_device_extension_properties(device) }
        .map_err(|status| failure("vkEnumerateDeviceExtensionProperties", status))?;
    let has = |name: &CStr| extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
    if !has(LOCAL_LAYOUTS) {
        return Err(lacks(&LOCAL_LAYOUTS.to_string_lossy()));
    }
    let mut told = Properties::default();
    let mut chain = (vk::PhysicalDeviceProperties2::default().push_next(&mut told.of_1_1))
        .push_next(&mut told.of_1_2)
        .push_next(&mut told.of_1_3);
    if has(ash::nv::shader_sm_builtins::NAME) {
        chain = chain.push_next(&mut told.of_nvidia);
    }
    if has(ash::amd::shader_core_properties2::NAME) {
        chain = chain.push_next(&mut told.of_amd);
    }
    // SAFETY: the caller's promise, and the device has the version or the extension of each struct.
    let (features, memory, families) = unsafe {
        instance.get_physical_device_properties2(device, &mut chain);
        (
            Features::to_ask(has)
                .chained(|all| instance.get_physical_device_features2(device, all))
                .0,
            instance.get_physical_device_memory_properties(device),
            instance.get_physical_device_queue_family_properties(device),
        )
    };
    let features = features.wanted().map_err(|names| lacks(&names.join(", ")))?;
    if told.of_1_2.shader_rounding_mode_rte_float32
        & told.of_1_2.shader_signed_zero_inf_nan_preserve_float32
        == 0
    {
        return Err(lacks("a promise to round to the nearest and to keep -0, infinities and NaN"));
    }
    // Where there is a family that does not draw, its work holds up no display.
    let computing =
        (0..).zip(families).filter(|it| it.1.queue_flags.contains(vk::QueueFlags::COMPUTE));
    let family = computing.min_by_key(|it| it.1.queue_flags.contains(vk::QueueFlags::GRAPHICS));
    let (family, queues) = family.ok_or_else(|| lacks("a queue for computing"))?;

    let hardware = match basics.device_type {
        vk::PhysicalDeviceType::CPU => Hardware::Emulated,
        vk::PhysicalDeviceType::DISCRETE_GPU => Hardware::Discrete,
        _ => Hardware::Integrated,
    };
    let is_software = hardware == Hardware::Emulated;
    let limits = told.limits(basics, &features, &memory, is_software);
    let name = text(basics.device_name_as_c_str());
    let maker = text(told.of_1_2.driver_name_as_c_str());
    let driver = format!("Vulkan, {maker} {}", text(told.of_1_2.driver_info_as_c_str()));
    // SAFETY: the caller's promise.
    let matrices =
        unsafe { super::matrices::find((entry, instance), device, &features, &told.of_1_3) };
    let target = told.target(&limits, &features, matrices);
    let abilities = Abilities {
        limits: limits.clone(),
        target,
        identity: format!("{name}\n{driver}\n{:x?}", basics.pipeline_cache_uuid),
        most_argument_bytes: MOST_UNIFORM_BYTES - UNIFORM_HEAD_BYTES - 8,
        understates_kernel_limits: false,
    };
    let card = Card {
        instance,
        device,
        family,
        queues,
        limits: basics.limits,
        features,
        matrix_width: (matrices.map(|it| it.sub_group as u32))
            .filter(|it| *it != told.of_1_3.max_subgroup_size),
        is_software,
        may_drive_display: has(ash::khr::swapchain::NAME) && !is_software,
    };
    let is_gpu = !is_software;
    #[cfg(feature = "testing")]
    let is_gpu = is_gpu || crate::hooks::software_poses_as_gpu();
    let description = Description {
        name,
        vendor: match basics.vendor_id {
            NVIDIA => "NVIDIA Corporation".to_owned(),
            0x1002 => "Advanced Micro Devices, Inc.".to_owned(),
            0x8086 => "Intel Corporation".to_owned(),
            _ => maker,
        },
        driver,
        kind: if is_gpu { DeviceKind::Gpu } else { DeviceKind::Cpu },
        interface: Interface::Vulkan,
        maker: basics.vendor_id,
        card: (basics.vendor_id == NVIDIA).then_some(told.of_1_1.device_uuid),
        hardware,
        limits,
    };
    Ok((description, Driven::new(Vulkan { card, streams: Default::default() }, abilities)))
}

impl Properties {
    fn limits(
        &self,
        basics: &vk::PhysicalDeviceProperties,
        features: &Features,
        memory: &vk::PhysicalDeviceMemoryProperties,
        is_software: bool,
    ) -> Limits {
        let (floats, limits) = (&self.of_1_2, &basics.limits);
        let heaps = memory.memory_heaps_as_slice().iter();
        let own = heaps.filter(|it| it.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let memory_bytes = own.map(|it| it.size).max().unwrap_or(0);
        let largest = self.of_1_1.max_memory_allocation_size.min(self.of_1_3.max_buffer_size);
        let mut denormals =
            [floats.shader_denorm_preserve_float32, floats.shader_denorm_preserve_float64];
        if floats.denorm_behavior_independence == vk::ShaderFloatControlsIndependence::NONE {
            denormals = [denormals[0] & denormals[1]; 2];
        }
        let of_f64 = floats.shader_rounding_mode_rte_float64
            & floats.shader_signed_zero_inf_nan_preserve_float64;
        let atomics = features.of_1_2.shader_buffer_int64_atomics
            & features.of_1_2.shader_shared_int64_atomics;
        Limits {
            compute_units: match self
                .of_nvidia
                .shader_sm_count
                .max(self.of_amd.active_compute_unit_count)
            {
                _ if is_software => std::thread::available_parallelism().map_or(1, usize::from),
                0 => GUESSED_UNITS,
                told => told as usize,
            },
            max_group_items: limits.max_compute_work_group_invocations as usize,
            max_group_size: limits.max_compute_work_group_size.map(|it| it as usize),
            memory_bytes: memory_bytes as usize,
            max_buffer_bytes: largest.min(memory_bytes) as usize / 4 * 4,
            local_bytes: most_local_bytes(limits),
            has_f64: features.first.shader_float64 & of_f64 != 0,
            has_64_bit_atomics: atomics != 0,
            rounds_division_correctly: false,
            keeps_denormals: denormals[0] != 0,
            keeps_f64_denormals: denormals[1] != 0,
            rounds_to_nearest: true,
            has_infinity_and_nan: true,
        }
    }

    fn target(&self, limits: &Limits, features: &Features, matrices: Option<Matrices>) -> Target {
        let is_nvidias = self.of_1_2.driver_id == vk::DriverId::NVIDIA_PROPRIETARY;
        #[cfg(feature = "testing")]
        let is_nvidias = is_nvidias || crate::hooks::software_poses_as_nvidia();
        let quirks = Quirks {
            of_lavapipe: self.of_1_2.driver_id == vk::DriverId::MESA_LLVMPIPE,
            of_nvidia: is_nvidias,
        };
        let fma = match features.fma {
            Some(has) if has.of_f32 != 0 && (has.of_f64 != 0 || !limits.has_f64) => Fma::Promised,
            // Their cards have had no other instruction for it since before Vulkan. The self-test tries it.
            _ if is_nvidias => Fma::Glsl,
            #[cfg(feature = "testing")]
            _ if crate::hooks::software_poses_as_gpu() => Fma::Glsl,
            _ => Fma::Emulated,
        };
        let adds = features.float_atomics.unwrap_or_default();
        limits.target(Dialect::Spirv(Shaders {
            keeps_denormals: [limits.keeps_denormals, limits.keeps_f64_denormals],
            matrices,
            quirks,
            fma,
            adds_floats: [
                adds.shader_buffer_float32_atomic_add,
                adds.shader_buffer_float64_atomic_add,
            ]
            .map(|it| it != 0),
            has_shuffles: self
                .of_1_1
                .subgroup_supported_operations
                .contains(vk::SubgroupFeatureFlags::SHUFFLE),
        }))
    }
}
