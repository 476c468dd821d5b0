//! An open device, the checks of its calls, and the objects that it makes.

use super::demands::Features;
use crate::backend::driven::exit::busy;
use crate::sync::Process;
use crate::{Error, ErrorKind, Result};
use ash::prelude::VkResult;
use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use std::sync::{Mutex, OnceLock};

/// Smaller buffers share pieces of memory of this size, since a driver may allow only 4,096.
pub const SHARED_BYTES: u64 = 32 << 20;
/// The call in which a driver compiles a kernel.
pub const BUILD: &str = "vkCreateComputePipelines";
/// What `VK_ERROR_UNKNOWN` has meant from it.
const NO_REASON: &str = "the Vulkan driver does not build the kernel, and gives no reason. Drivers answer so if the \
    private memory in the compiled kernel is too large: over about 12 KiB on NVIDIA's cards, or 32 KiB on \
    Intel's Arc A series; use smaller arrays, or another device";

/// A device that has not been opened.
#[derive(Clone, Copy)]
pub struct Card {
    pub instance: &'static ash::Instance,
    pub device: vk::PhysicalDevice,
    /// The family of all its queues that are used.
    pub family: u32,
    pub queues: vk::QueueFamilyProperties,
    pub limits: vk::PhysicalDeviceLimits,
    /// Those to turn on.
    pub features: Features,
    /// The sub-group that a pipeline with cooperative matrices must ask for, if it could get another.
    pub matrix_width: Option<u32>,
    pub is_software: bool,
    /// If so, the system ends a command that takes a few seconds.
    pub may_drive_display: bool,
}

pub struct Gpu {
    pub card: Card,
    pub device: ash::Device,
    /// The first is for launches, and the last for copies.
    pub queues: Vec<Mutex<vk::Queue>>,
    pub allocator: Mutex<Allocator>,
    /// One uniform buffer, whose offset each dispatch gives.
    pub arguments: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    /// The pinned memory: its address on the host, its bytes and its buffer.
    pub pinned: Mutex<Vec<(usize, usize, vk::Buffer)>>,
    loss: OnceLock<Error>,
    opened_in: Process,
}

pub fn failure(call: &str, status: vk::Result) -> Error {
    let kind = match status {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
            ErrorKind::OutOfMemory
        }
        vk::Result::ERROR_UNKNOWN if call == BUILD => return Error::refused(NO_REASON),
        _ if call == BUILD => ErrorKind::Build,
        _ => ErrorKind::Driver,
    };
    Error::new(kind, format_args!("{call} failed: {status} ({})", status.as_raw()))
}

impl Gpu {
    /// It is never closed.
    pub fn open(card: &Card) -> Result<&'static Self> {
        let (instance, priorities) =
            (card.instance, &[0.5; 2][..card.queues.queue_count.min(2) as usize]);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(card.family)
            .queue_priorities(priorities)];
        let extensions = Vec::from_iter(card.features.extensions().map(std::ffi::CStr::as_ptr));
        let binding = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        // SAFETY: the device has been found to have those extensions and those queues, and only features that
        // it reports are asked for.
        let (device, arguments, layout, queues) = unsafe {
            let (_, device) = card.features.chained(|all| {
                let info = vk::DeviceCreateInfo::default()
                    .queue_create_infos(&queues)
                    .enabled_extension_names(&extensions);
                busy(|| instance.create_device(card.device, &info.push_next(all), None))
            });
            let device = device.map_err(|status| failure("vkCreateDevice", status))?;
            let arguments = device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&binding),
                None,
            );
            let arguments =
                [arguments.map_err(|status| failure("vkCreateDescriptorSetLayout", status))?];
            let layout = device.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&arguments),
                None,
            );
            let queues = (0..priorities.len() as u32)
                .map(|at| Mutex::new(device.get_device_queue(card.family, at)))
                .collect();
            (
                device,
                arguments[0],
                layout.map_err(|status| failure("vkCreatePipelineLayout", status))?,
                queues,
            )
        };
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device: card.device,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(SHARED_BYTES, SHARED_BYTES / 4),
        });
        Ok(Box::leak(Box::new(Self {
            card: *card,
            device,
            queues,
            allocator: Mutex::new(allocator.map_err(|error| Error::new(ErrorKind::Driver, error))?),
            arguments,
            layout,
            pinned: Mutex::default(),
            loss: OnceLock::new(),
            opened_in: Process::current(),
        })))
    }

    pub fn check_alive(&self) -> Result<()> {
        self.loss.get().cloned().map_or(Ok(()), Err)
    }

    /// Gives the device up, since what was queued may not have run.
    pub fn lose(&self, cause: &Error) -> Error {
        let lost = || {
            Error::new(
                ErrorKind::Driver,
                format_args!("the device is lost, with all that it held: {cause}"),
            )
        };
        self.loss.get_or_init(lost).clone()
    }

    /// Makes a call, unless the device is lost.
    pub fn call<T>(
        &self,
        name: &'static str,
        call: impl FnOnce(&ash::Device) -> VkResult<T>,
    ) -> Result<T> {
        self.check_alive()?;
        #[cfg(feature = "testing")]
        let call = |device| match crate::hooks::injected_status(name) {
            0 => call(device),
            status => Err(vk::Result::from_raw(status)),
        };
        call(&self.device).map_err(|status| match failure(name, status) {
            error if status == vk::Result::ERROR_DEVICE_LOST => self.lose(&error),
            error => error,
        })
    }

    /// The same for a call that makes an object.
    pub fn make<T: Object>(
        &'static self,
        name: &'static str,
        call: impl FnOnce(&ash::Device) -> VkResult<T>,
    ) -> Result<Owned<T>> {
        self.call(name, call).map(|raw| Owned { gpu: self, raw })
    }

    /// Whether its objects may be destroyed. A forked child must not call the driver, and after a loss
    /// commands may still be using them.
    pub fn frees(&self) -> bool {
        self.opened_in == Process::current() && self.loss.get().is_none()
    }
}

pub trait Object: Copy {
    /// # Safety
    /// The device must have made it, and nothing may use it now or later.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! objects {
    ($($ty:ident: $destroy:ident),*) => {$(
        impl Object for vk::$ty {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

objects!(
    Buffer: destroy_buffer,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    Pipeline: destroy_pipeline,
    PipelineCache: destroy_pipeline_cache,
    QueryPool: destroy_query_pool,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module
);

/// An object, which its owner must keep until the commands that use it have ended.
pub struct Owned<T: Object> {
    pub gpu: &'static Gpu,
    pub raw: T,
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.gpu.frees() {
            // SAFETY: `make` has made it, and its owner has kept it for long enough.
            unsafe { self.raw.destroy(&self.gpu.device) };
        }
    }
}
