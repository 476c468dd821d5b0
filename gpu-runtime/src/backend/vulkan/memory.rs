//! Buffers, each with its own memory or a part of some.

use super::gpu::{Gpu, Owned, SHARED_BYTES};
use crate::backend::Block;
use crate::backend::driven::driver::{Handle, Pinned};
use crate::{Error, ErrorKind, Result, lock};
use ash::vk::{self, BufferUsageFlags as Usage};
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};

/// What the other back ends give, so that a kernel finds the same runs aligned.
const ALIGNMENT: u64 = 256;

pub struct Memory {
    pub buffer: Owned<vk::Buffer>,
    /// As kernels see it.
    pub address: u64,
    allocation: Allocated,
}

struct Allocated(&'static Gpu, Allocation);

impl Drop for Allocated {
    fn drop(&mut self) {
        if self.0.frees() {
            let freed = lock(&self.0.allocator).free(std::mem::take(&mut self.1));
            freed.unwrap_or_else(|error| log::warn!("{error}"));
        }
    }
}

impl Memory {
    pub fn new(gpu: &'static Gpu, bytes: usize, location: MemoryLocation) -> Result<Self> {
        let use_in_kernels = match location {
            MemoryLocation::GpuOnly => Usage::STORAGE_BUFFER,
            MemoryLocation::CpuToGpu => Usage::UNIFORM_BUFFER,
            _ => Usage::empty(),
        };
        let usage = use_in_kernels
            | Usage::SHADER_DEVICE_ADDRESS
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(bytes as u64).usage(usage);
        // SAFETY: the size is not 0, and the device has addresses.
        let buffer =
            gpu.make("vkCreateBuffer", |device| unsafe { device.create_buffer(&info, None) })?;
        // SAFETY: the buffer is live.
        let needs = unsafe { gpu.device.get_buffer_memory_requirements(buffer.raw) };
        let allocated = lock(&gpu.allocator).allocate(&AllocationCreateDesc {
            name: "",
            requirements: vk::MemoryRequirements {
                alignment: needs.alignment.max(ALIGNMENT),
                ..needs
            },
            location,
            linear: true,
            allocation_scheme: match needs.size > SHARED_BYTES / 4 {
                true => AllocationScheme::DedicatedBuffer(buffer.raw),
                false => AllocationScheme::GpuAllocatorManaged,
            },
        });
        let allocation = Allocated(
            gpu,
            allocated.map_err(|error| {
                let is_full = matches!(error, AllocationError::OutOfMemory);
                let kind = if is_full { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
                Error::new(kind, format_args!("{bytes} bytes cannot be allocated: {error}"))
            })?,
        );
        // SAFETY: the memory suits the buffer, which has none yet.
        let address = gpu.call("vkBindBufferMemory", |device| unsafe {
            device.bind_buffer_memory(buffer.raw, allocation.1.memory(), allocation.1.offset())?;
            Ok(device.get_buffer_device_address(
                &vk::BufferDeviceAddressInfo::default().buffer(buffer.raw),
            ))
        })?;
        Ok(Self { buffer, address, allocation })
    }

    /// # Safety
    /// The handle must be that of a live block of this back end.
    pub unsafe fn of_handle<'a>(handle: Handle) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*handle.cast() }
    }

    /// # Safety
    /// The block must be this back end's.
    pub unsafe fn buffer_of(block: &Block) -> vk::Buffer {
        // SAFETY: the caller's promise.
        unsafe { Self::of_handle(block.handle) }.buffer.raw
    }

    /// Where the host sees it, unless it is only the device's. It needs no flushing.
    pub fn start(&self) -> *mut u8 {
        self.allocation.1.mapped_ptr().map_or(std::ptr::null_mut(), |it| it.as_ptr().cast())
    }
}

/// Pinned memory, which copies recognise by its address.
pub struct HostMemory(Memory);

impl HostMemory {
    pub fn new(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let memory = Memory::new(gpu, bytes, MemoryLocation::GpuToCpu)?;
        lock(&gpu.pinned).push((memory.start().addr(), bytes, memory.buffer.raw));
        Ok(Self(memory))
    }

    /// The buffer that has this byte, and its offset there.
    pub fn find(gpu: &Gpu, byte: *const u8) -> Option<(vk::Buffer, usize)> {
        let holds = |&(start, bytes, buffer)| {
            Some((buffer, byte.addr().checked_sub(start).filter(|it| *it < bytes)?))
        };
        lock(&gpu.pinned).iter().find_map(holds)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        lock(&self.0.buffer.gpu.pinned).retain(|it| it.2 != self.0.buffer.raw);
    }
}

// SAFETY: memory of that kind is always mapped, and `new` has allocated that many bytes.
unsafe impl Pinned for HostMemory {
    fn start(&self) -> *mut u8 {
        self.0.start()
    }
}
