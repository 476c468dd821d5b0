//! A command buffer, with the memory that its commands read their arguments from.

use super::gpu::{Gpu, Owned};
use super::memory::Memory;
use super::pipeline::Command;
use crate::Result;
use crate::range::Tile;
use crate::value::bytes_of;
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use gpu_allocator::MemoryLocation;
use gpu_compiler::abi::{MOST_UNIFORM_BYTES, UNIFORM_HEAD_BYTES};
use std::sync::Arc;

const WORK: Stage = Stage::from_raw(Stage::COMPUTE_SHADER.as_raw() | Stage::TRANSFER.as_raw());

pub struct Batch {
    pub commands: vk::CommandBuffer,
    pub arguments: Memory,
    /// The bytes of those that dispatches have taken, and that they can.
    used: usize,
    room: usize,
    /// What its commands use.
    pub kept: Vec<Arc<dyn Send + Sync>>,
    /// The pipeline that is bound.
    pub bound: vk::Pipeline,
    set: vk::DescriptorSet,
    pool: Owned<vk::CommandPool>,
    _sets: Owned<vk::DescriptorPool>,
}

impl Command {
    /// The bytes of arguments that each of its dispatches takes.
    pub fn bytes(&self) -> usize {
        let alignment = self.pipeline.gpu.card.limits.min_uniform_buffer_offset_alignment as usize;
        (UNIFORM_HEAD_BYTES + 8 * self.arguments.len()).next_multiple_of(alignment)
    }

    /// Cuts some of its groups into those of one dispatch each.
    pub fn dispatches(&self, groups: Tile) -> impl Iterator<Item = Tile> + use<> {
        groups.pieces(
            self.pipeline.gpu.card.limits.max_compute_work_group_count.map(|it| it as usize),
        )
    }

    pub fn all_groups(&self) -> Tile {
        Tile { start: [0; 3], end: self.groups }
    }
}

impl Batch {
    pub fn new(gpu: &'static Gpu, level: vk::CommandBufferLevel, room: usize) -> Result<Self> {
        // The whole of a binding must be in its buffer, though only the start is read.
        let arguments = Memory::new(gpu, room + MOST_UNIFORM_BYTES, MemoryLocation::CpuToGpu)?;
        let ty = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
        let (sizes, layouts) =
            ([vk::DescriptorPoolSize { ty, descriptor_count: 1 }], [gpu.arguments]);
        let whole = [vk::DescriptorBufferInfo {
            buffer: arguments.buffer.raw,
            offset: 0,
            range: MOST_UNIFORM_BYTES as u64,
        }];
        // SAFETY: the pools are new, and have room for what is taken from them.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.card.family);
            let pool = gpu.make("vkCreateCommandPool", |it| it.create_command_pool(&info, None))?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool.raw)
                .level(level)
                .command_buffer_count(1);
            let commands =
                gpu.call("vkAllocateCommandBuffers", |it| it.allocate_command_buffers(&info))?[0];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let sets =
                gpu.make("vkCreateDescriptorPool", |it| it.create_descriptor_pool(&info, None))?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(sets.raw)
                .set_layouts(&layouts);
            let set =
                gpu.call("vkAllocateDescriptorSets", |it| it.allocate_descriptor_sets(&info))?[0];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(ty)
                .buffer_info(&whole);
            gpu.device.update_descriptor_sets(&[write], &[]);
            Ok(Self {
                commands,
                arguments,
                used: 0,
                room,
                kept: Vec::new(),
                bound: vk::Pipeline::null(),
                set,
                pool,
                _sets: sets,
            })
        }
    }

    pub fn device(&self) -> &'static ash::Device {
        &self.pool.gpu.device
    }

    /// Empties it, and starts to record.
    ///
    /// # Safety
    /// Its earlier commands must have ended.
    pub unsafe fn begin(&mut self, usage: vk::CommandBufferUsageFlags) -> Result<()> {
        (self.used, self.bound) = (0, vk::Pipeline::null());
        let nothing = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default().flags(usage).inheritance_info(&nothing);
        // SAFETY: the caller's promise, and the pool is this batch's alone.
        self.pool.gpu.call("vkBeginCommandBuffer", |device| unsafe {
            device.reset_command_pool(self.pool.raw, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(self.commands, &info)
        })
    }

    /// # Safety
    /// This and the next methods need a batch that is recording.
    pub unsafe fn end(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        self.pool.gpu.call("vkEndCommandBuffer", |device| unsafe {
            device.end_command_buffer(self.commands)
        })
    }

    /// Has the next command wait for all earlier ones of the queue, and see their results.
    ///
    /// # Safety
    /// As for `end`.
    pub unsafe fn barrier(&mut self) {
        // SAFETY: the caller's promise.
        unsafe { self.make_visible(WORK, Access::MEMORY_READ | Access::MEMORY_WRITE) }
    }

    /// Lets the host read the results of all earlier commands, once the batch has ended.
    ///
    /// # Safety
    /// As for `end`.
    pub unsafe fn barrier_for_host(&mut self) {
        // SAFETY: the caller's promise.
        unsafe { self.make_visible(Stage::HOST, Access::HOST_READ) }
    }

    unsafe fn make_visible(&mut self, stage: Stage, access: Access) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(access);
        // SAFETY: the caller's promise.
        unsafe {
            self.device().cmd_pipeline_barrier(
                self.commands,
                WORK,
                stage,
                Default::default(),
                &[barrier],
                &[],
                &[],
            )
        };
    }

    pub fn has_room_for(&self, command: &Command) -> bool {
        self.used + command.bytes() <= self.room
    }

    /// Runs some of a command's groups after all that is ahead. Gives where their arguments lie.
    ///
    /// # Safety
    /// As for `end`. It must have room, and the groups be few enough for one dispatch.
    pub unsafe fn dispatch(&mut self, command: &Command, groups: Tile) -> usize {
        let (device, point, at) = (self.device(), vk::PipelineBindPoint::COMPUTE, self.used);
        let [first, counts, [x, y, z]] =
            [groups.start, command.groups, groups.size()].map(|it| it.map(|it| it as u32));
        self.used += command.bytes();
        // SAFETY: the caller's promises, and no command has those bytes yet.
        unsafe {
            let (start, words) = (self.arguments.start().add(at), bytes_of(&command.arguments[..]));
            start.cast::<[[u32; 3]; 2]>().write([first, counts]);
            start.cast::<u64>().add(3).write(0);
            start.add(UNIFORM_HEAD_BYTES).copy_from_nonoverlapping(words.as_ptr(), words.len());
            self.barrier();
            if std::mem::replace(&mut self.bound, command.pipeline.raw) != command.pipeline.raw {
                device.cmd_bind_pipeline(self.commands, point, self.bound);
                self.kept.push(command.pipeline.clone());
            }
            device.cmd_bind_descriptor_sets(
                self.commands,
                point,
                self.pool.gpu.layout,
                0,
                &[self.set],
                &[at as u32],
            );
            device.cmd_dispatch(self.commands, x, y, z);
        }
        at + UNIFORM_HEAD_BYTES
    }
}
