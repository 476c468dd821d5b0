//! Vulkan as a [`Driver`].

mod batch;
mod chain;
mod copies;
mod demands;
mod discovery;
mod gpu;
mod matrices;
mod memory;
mod pipeline;
mod stream;
mod watchdog;

pub use discovery::discover;

use self::gpu::{Card, Gpu};
use self::memory::{HostMemory, Memory};
use self::pipeline::{Function, Program};
use self::stream::Stream;
use super::Block;
use super::driven::driver::{BuildOptions, Driver, Handle, Purpose, Queue, Resources};
use super::driven::signature::Signature;
use crate::sync::TryOnce;
use crate::{Error, Result};
use gpu_allocator::MemoryLocation;
use std::sync::Arc;

pub struct Vulkan {
    card: Card,
    streams: TryOnce<Streams>,
}

struct Streams {
    main: Stream,
    /// For the contents of new blocks, which need not wait for launches.
    aside: Stream,
}

fn no_raw_code() -> Error {
    Error::refused("hand-written kernels need an OpenCL or a CUDA device")
}

impl Vulkan {
    fn streams(&self) -> Result<&Streams> {
        self.streams.get(|| {
            let gpu = Gpu::open(&self.card)?;
            Ok(Streams {
                main: Stream::new(gpu, Purpose::Main)?,
                aside: Stream::new(gpu, Purpose::Copies)?,
            })
        })
    }

    fn gpu(&self) -> Result<&'static Gpu> {
        self.streams().map(|it| it.main.gpu)
    }
}

impl Driver for Vulkan {
    type Program = Arc<Program>;
    type Kernel = Function;
    type Queue = Stream;
    type Pinned = HostMemory;

    fn check_alive(&self) -> Result<()> {
        self.streams.if_made().map_or(Ok(()), |it| it.main.gpu.check_alive())
    }

    fn handles(&self, _: &Stream) -> Result<[Handle; 3]> {
        Err(no_raw_code())
    }

    fn queue(&self, purpose: Purpose) -> Result<Stream> {
        let main = &self.streams()?.main;
        if purpose == Purpose::Main { Ok(main.clone()) } else { Stream::new(main.gpu, purpose) }
    }

    fn pin(&self, stream: &Stream, bytes: usize) -> Result<HostMemory> {
        HostMemory::new(stream.gpu, bytes)
    }

    fn allocate(&self, bytes: usize) -> Result<Block> {
        let memory = Memory::new(self.gpu()?, bytes, MemoryLocation::GpuOnly)?;
        Ok(Block::new(Box::into_raw(Box::new(memory)).cast(), bytes, false))
    }

    unsafe fn release(&self, block: Block) {
        self.streams()
            .and_then(|it| it.main.finish())
            .unwrap_or_else(|error| log::warn!("{error}"));
        // SAFETY: `allocate` made the block, and its commands have run or never will.
        drop(unsafe { Box::from_raw(block.handle.cast::<Memory>()) });
    }

    fn holding(&self, contents: &[u8]) -> Result<Block> {
        // SAFETY: the queue is this driver's.
        unsafe { self.holding_through(&self.streams()?.aside, contents) }
    }

    unsafe fn borrow(&self, _: *mut u8, _: usize, _: bool) -> Result<Block> {
        Err(Error::refused("a Vulkan device uses only its own memory"))
    }

    /// A module says itself what may be done to its floats.
    fn options(&self, _: BuildOptions) -> String {
        String::new()
    }

    fn build(&self, _: &str, _: &str) -> Result<Arc<Program>> {
        Err(no_raw_code())
    }

    unsafe fn load(&self, binary: &[u8], _: &str) -> Result<Arc<Program>> {
        // SAFETY: the caller's promise.
        unsafe { Program::restore(self.gpu()?, binary) }
    }

    unsafe fn load_spirv(&self, module: &[u8], _: &str) -> Result<Arc<Program>> {
        // SAFETY: the caller's promise.
        unsafe { Program::new(self.gpu()?, module, &[]) }
    }

    fn binary(&self, program: &Arc<Program>) -> Result<Vec<u8>> {
        program.saved()
    }

    fn kernel(&self, program: &Arc<Program>, name: &str) -> Result<Function> {
        Function::new(program, name)
    }

    /// Vulkan tells nothing of one pipeline.
    fn resources(&self, function: &Function) -> Result<Resources> {
        let local_bytes = function.shared_bytes.load(std::sync::atomic::Ordering::Relaxed);
        Ok(Resources { most_items: usize::MAX, local_bytes, private_bytes: 0 })
    }

    const RAW_OPTIONS: &str = "";

    fn raw_kernel(&self, _: &Arc<Program>, _: &str) -> Result<(Function, Signature)> {
        Err(no_raw_code())
    }
}
