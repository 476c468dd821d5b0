//! CUDA as a [`Driver`].

mod api;
mod discovery;
mod early;
mod function;
mod graph;
mod module;
mod nvrtc;
mod stream;
mod sys;

pub use discovery::discover;

use self::api::{Context, HostMemory, call, get};
use self::function::Function;
use self::module::Program;
use self::nvrtc::Compiler;
use self::stream::Stream;
use super::Block;
use super::driven::driver::{BuildOptions, Driver, Handle, Pinned, Purpose, Queue, Resources};
use super::driven::signature::Signature;
use crate::sync::TryOnce;
use crate::{Error, Result};

pub struct Cuda {
    card: sys::CUdevice,
    compiler: Compiler,
    /// As NVRTC names it.
    architecture: String,
    /// What a function may ask for, which is more than any has by itself.
    most_shared_bytes: usize,
    streams: TryOnce<Streams>,
}

struct Streams {
    main: Stream,
    /// For the contents of new blocks, which need not wait for launches.
    aside: Stream,
}

fn generated_options(may_contract: bool) -> String {
    format!("-default-device -w --fmad={may_contract}")
}

/// Compiles a generated program for a card that need not be there.
#[cfg(feature = "testing")]
pub fn compile_for(source: &str, capability: u32) -> Result<Vec<u8>> {
    static COMPILER: TryOnce<Compiler> = TryOnce::new();
    let compiler = COMPILER.get(|| Compiler::find(nvrtc::NEWEST_KNOWN, capability as i32))?;
    let architecture = compiler.architecture(capability as i32).expect("it suits the card");
    compiler.compile(source, &architecture, &generated_options(false))
}

impl Cuda {
    fn streams(&self) -> Result<&Streams> {
        self.streams.get(|| {
            let context = Context::retain(self.card)?;
            Ok(Streams { main: Stream::new(context)?, aside: Stream::new(context)? })
        })
    }

    fn context(&self) -> Result<Context> {
        self.streams().map(|it| it.main.context())
    }
}

// SAFETY: `pin` has allocated that many bytes.
unsafe impl Pinned for HostMemory {
    fn start(&self) -> *mut u8 {
        self.1.cast()
    }
}

impl Driver for Cuda {
    type Program = Program;
    type Kernel = Function;
    type Queue = Stream;
    type Pinned = HostMemory;

    fn handles(&self, stream: &Stream) -> Result<[Handle; 3]> {
        let card = std::ptr::without_provenance_mut(self.card as usize);
        stream.flush().map(|()| [card, stream.context().raw.cast(), stream.raw().cast()])
    }

    fn queue(&self, purpose: Purpose) -> Result<Stream> {
        let main = &self.streams()?.main;
        if purpose == Purpose::Main { Ok(main.clone()) } else { Stream::new(main.context()) }
    }

    fn pin(&self, stream: &Stream, bytes: usize) -> Result<HostMemory> {
        let context = stream.context();
        // SAFETY: the new memory has no owner.
        unsafe { get!(context, cuMemHostAlloc(bytes, 0)).map(|it| HostMemory::adopt(context, it)) }
    }

    fn allocate(&self, bytes: usize) -> Result<Block> {
        // SAFETY: the call has no conditions.
        let address = unsafe { get!(self.context()?, cuMemAlloc_v2(bytes)) }?;
        Ok(Block::new(std::ptr::without_provenance_mut(address as usize), bytes, false))
    }

    unsafe fn release(&self, block: Block) {
        let released = self.streams().and_then(|Streams { main, .. }| {
            // The owner of borrowed memory may free it next.
            main.finish()?;
            match block.is_borrowed {
                true => Ok(()),
                // SAFETY: `allocate` made the block, and no command uses it now.
                false => unsafe { call!(main.context(), cuMemFree_v2(block.handle.addr() as u64)) },
            }
        });
        released.unwrap_or_else(|error| log::warn!("{error}"));
    }

    fn holding(&self, contents: &[u8]) -> Result<Block> {
        // SAFETY: the queue is this driver's.
        unsafe { self.holding_through(&self.streams()?.aside, contents) }
    }

    unsafe fn borrow(&self, start: *mut u8, bytes: usize, _: bool) -> Result<Block> {
        // Its owner may have queued anything for it.
        Ok(Block { last_use: u64::MAX.into(), ..Block::new(start.cast(), bytes, true) })
    }

    /// The prelude asks for each approximation by name.
    fn options(&self, wanted: BuildOptions) -> String {
        generated_options(wanted.contracts)
    }

    fn build(&self, source: &str, options: &str) -> Result<Program> {
        let image = self.compiler.compile(source, &self.architecture, options)?;
        // SAFETY: NVRTC has made it for this card.
        unsafe { Program::load(self.context()?, &image) }
    }

    unsafe fn load(&self, binary: &[u8], _: &str) -> Result<Program> {
        // SAFETY: the caller's promise.
        unsafe { Program::load(self.context()?, binary) }
    }

    unsafe fn load_spirv(&self, _: &[u8], _: &str) -> Result<Program> {
        Err(Error::refused("CUDA takes no SPIR-V"))
    }

    fn binary(&self, program: &Program) -> Result<Vec<u8>> {
        Ok(program.image.clone())
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Function> {
        Function::new(program, name, self.most_shared_bytes)?.generated()
    }

    fn resources(&self, function: &Function) -> Result<Resources> {
        function.resources()
    }

    const RAW_OPTIONS: &str = "";

    fn raw_kernel(&self, program: &Program, name: &str) -> Result<(Function, Signature)> {
        let function = Function::new(program, name, self.most_shared_bytes)?;
        function.signature().map(|signature| (function, signature))
    }
}
