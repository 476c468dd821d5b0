//! A module's entry points. Each becomes a pipeline for each size of group and of local memory.

use super::gpu::{BUILD, Gpu, Owned};
use super::memory::Memory;
use super::watchdog::Pace;
use crate::backend::driven::driver::{Grid, Handle, Kernel};
use crate::backend::driven::exit::{busy, guard_exit};
use crate::backend::driven::words::ArgumentWords;
use crate::range::per_dimension;
use crate::{Error, Result, limit};
use ash::vk;
use smallvec::SmallVec;
use std::cell::UnsafeCell;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A pipeline's local memory is a multiple of this, so that few are built.
const LOCAL_STEP: usize = 1024;

pub fn most_local_bytes(limits: &vk::PhysicalDeviceLimits) -> usize {
    limits.max_compute_shared_memory_size as usize / LOCAL_STEP * LOCAL_STEP
}

pub struct Program {
    module: Owned<vk::ShaderModule>,
    /// The driver's code for the pipelines so far.
    cache: Owned<vk::PipelineCache>,
    bytes: Vec<u8>,
    has_matrices: bool,
}

impl Program {
    /// # Safety
    /// The module must be valid, and `cached` empty or what this driver has given.
    pub unsafe fn new(gpu: &'static Gpu, module: &[u8], cached: &[u8]) -> Result<Arc<Self>> {
        let words = Vec::from_iter(module.as_chunks().0.iter().map(|it| u32::from_ne_bytes(*it)));
        let code = vk::ShaderModuleCreateInfo::default().code(&words);
        let earlier = vk::PipelineCacheCreateInfo::default().initial_data(cached);
        Ok(Arc::new(Self {
            module: gpu.make("vkCreateShaderModule", |it| {
                // SAFETY: the caller's promise.
                busy(|| unsafe { it.create_shader_module(&code, None) })
            })?,
            // SAFETY: as above.
            cache: gpu.make("vkCreatePipelineCache", |it| unsafe {
                it.create_pipeline_cache(&earlier, None)
            })?,
            bytes: module.to_vec(),
            has_matrices: gpu_compiler::emit::has_matrices(&words),
        }))
    }

    /// The length of the module, the module, and the driver's code.
    pub fn saved(&self) -> Result<Vec<u8>> {
        let Owned { gpu, raw } = self.cache;
        // SAFETY: the cache is live.
        let cached =
            gpu.call("vkGetPipelineCacheData", |it| unsafe { it.get_pipeline_cache_data(raw) })?;
        Ok([&self.bytes.len().to_ne_bytes()[..], &self.bytes, &cached].concat())
    }

    /// # Safety
    /// `saved` must have given the bytes, for this device and driver.
    pub unsafe fn restore(gpu: &'static Gpu, saved: &[u8]) -> Result<Arc<Self>> {
        let parts = saved
            .split_first_chunk()
            .and_then(|(len, rest)| rest.split_at_checked(usize::from_ne_bytes(*len)));
        let (module, cached) =
            parts.ok_or_else(|| Error::refused("the saved program is cut short"))?;
        // SAFETY: the caller's promise.
        unsafe { Self::new(gpu, module, cached) }
    }
}

pub type Pipeline = Arc<Owned<vk::Pipeline>>;

/// All that a launch needs.
#[derive(Clone)]
pub struct Command {
    pub pipeline: Pipeline,
    pub groups: [usize; 3],
    /// What follows the head of the uniform buffer.
    pub arguments: SmallVec<[u64; 48]>,
    /// Its share of the time that one submission may take.
    pub load: f64,
}

/// The numbers that a pipeline specialises: the size of a group, and the bytes of its local memory.
type Shape = [u32; 4];

#[derive(Default)]
struct Next {
    arguments: ArgumentWords,
    /// The local memory of those.
    local_bytes: usize,
    pipelines: Vec<(Shape, Pipeline)>,
}

pub struct Function {
    program: Arc<Program>,
    name: CString,
    pub pace: Pace,
    /// The local memory that is no argument. It comes first.
    pub shared_bytes: AtomicUsize,
    next: UnsafeCell<Next>,
}

// SAFETY: only `unsafe` methods reach the cell, and their callers take turns.
unsafe impl Sync for Function {}

impl Function {
    /// The program must have such an entry point.
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Self> {
        let name = CString::new(name).map_err(Error::refused)?;
        Ok(Self {
            program: Arc::clone(program),
            name,
            pace: Pace::default(),
            shared_bytes: AtomicUsize::new(0),
            next: UnsafeCell::default(),
        })
    }

    fn pipeline(&self, next: &mut Next, group: [usize; 3]) -> Result<Pipeline> {
        let local_bytes = next.local_bytes.saturating_add(self.shared_bytes.load(Relaxed));
        let limits = &self.program.module.gpu.card.limits;
        limit("local memory", local_bytes, most_local_bytes(limits))?;
        let shape = [group[0], group[1], group[2], local_bytes.max(1).next_multiple_of(LOCAL_STEP)]
            .map(|it| it as u32);
        if let Some((_, pipeline)) = next.pipelines.iter().find(|it| it.0 == shape) {
            return Ok(Arc::clone(pipeline));
        }
        let pipeline = Arc::new(self.compile(shape)?);
        next.pipelines.push((shape, Arc::clone(&pipeline)));
        Ok(pipeline)
    }

    fn compile(&self, shape: Shape) -> Result<Owned<vk::Pipeline>> {
        let Program { module, cache, has_matrices, .. } = &*self.program;
        let entries = [0, 1, 2, 3].map(|id| vk::SpecializationMapEntry {
            constant_id: id,
            offset: 4 * id,
            size: 4,
        });
        let numbers = shape.map(u32::to_ne_bytes);
        let numbers =
            vk::SpecializationInfo::default().map_entries(&entries).data(numbers.as_flattened());
        let mut stage = (vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE))
        .module(module.raw)
        .name(&self.name)
        .specialization_info(&numbers);
        let mut width = module.gpu.card.matrix_width.filter(|_| *has_matrices).map(|it| {
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                .required_subgroup_size(it)
        });
        if let Some(width) = &mut width {
            stage = stage.push_next(width);
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(module.gpu.layout);
        let made = module.gpu.make(BUILD, |device| {
            // SAFETY: the module has the entry point, and the shape is within the device's limits.
            let made =
                busy(|| unsafe { device.create_compute_pipelines(cache.raw, &[info], None) });
            made.map(|all| all[0]).map_err(|it| it.1)
        });
        guard_exit();
        made
    }

    /// The launch with the arguments that are set.
    ///
    /// # Safety
    /// No other thread may use the function meanwhile.
    pub unsafe fn over(&self, grid: Grid) -> Result<Command> {
        // SAFETY: the caller's promise.
        let next = unsafe { &mut *self.next.get() };
        let mut arguments = SmallVec::new();
        next.arguments.of_each.iter().for_each(|it| arguments.extend_from_slice(it));
        Ok(Command {
            pipeline: self.pipeline(next, grid.group)?,
            groups: per_dimension(|it| grid.threads[it] / grid.group[it]),
            arguments,
            load: self.pace.load(self.program.module.gpu, grid.work),
        })
    }
}

impl Kernel for Function {
    unsafe fn set_bytes(&self, position: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.next.get() }.arguments.set_bytes(position, bytes);
        Ok(())
    }

    unsafe fn set_memory(&self, position: usize, memory: Handle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let address = if memory.is_null() { 0 } else { Memory::of_handle(memory).address };
            self.set_bytes(position, &address.to_ne_bytes())
        }
    }

    unsafe fn set_local(&self, position: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        let next = unsafe { &mut *self.next.get() };
        next.local_bytes = next.arguments.set_local(position, bytes);
        Ok(())
    }

    unsafe fn set_shared(&self, bytes: usize) -> Result<()> {
        self.shared_bytes.store(bytes, Relaxed);
        Ok(())
    }

    unsafe fn expect(&self, group: [usize; 3]) -> Result<()> {
        // SAFETY: the caller's promise.
        self.pipeline(unsafe { &mut *self.next.get() }, group).map(drop)
    }
}
