//! Starts a kernel once the blocks of the one ahead have ended, before their results can be seen.
//! CUDA calls this a programmatic dependency. It saves a few tenths of a microsecond a kernel.
//!
//! Such a kernel must itself wait for those results before it touches memory. No kernel of ours
//! lets the next one start any sooner, as CUDA allows: blocks that wait would take up its room.

use super::api::{by_name, sys};
use std::ffi::c_void;
use std::sync::LazyLock;

/// The first compute capability that has the instruction to wait, which is Hopper's.
pub const LEAST_ARCHITECTURE: usize = 90;

/// A `CUlaunchAttribute`.
#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: u32,
    value: [i32; 16],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, turned on.
static ATTRIBUTE: Attribute = {
    let mut value = [0; 16];
    value[0] = 1;
    Attribute { id: 6, padding: 0, value }
};

/// A `CUlaunchConfig` that asks for an early start.
#[repr(C)]
pub struct Config {
    blocks: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: sys::CUstream,
    attributes: &'static Attribute,
    attribute_count: u32,
}

impl Config {
    #[inline]
    pub fn new(
        blocks: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        stream: sys::CUstream,
    ) -> Self {
        Self { blocks, block, shared_bytes, stream, attributes: &ATTRIBUTE, attribute_count: 1 }
    }
}

/// A `CUgraphEdgeData`.
#[repr(C)]
pub struct Edge {
    from_port: u8,
    to_port: u8,
    kind: u8,
    reserved: [u8; 5],
}

/// A programmatic edge, from the programmatic port.
pub static EDGE: Edge = Edge { from_port: 1, to_port: 0, kind: 1, reserved: [0; 5] };

type Arguments = *mut *mut c_void;
type Launch = unsafe extern "C" fn(&Config, sys::CUfunction, Arguments, Arguments) -> sys::CUresult;
type Node = sys::CUgraphNode;
type AddEdges = unsafe extern "C" fn(sys::CUgraph, &Node, &Node, &Edge, usize) -> sys::CUresult;

/// Drivers have it from CUDA 11.8 on.
// SAFETY: that is its type.
pub static LAUNCH: LazyLock<Option<Launch>> =
    LazyLock::new(|| unsafe { by_name("cuLaunchKernelEx") });

/// Drivers have it from CUDA 12.3 on.
// SAFETY: that is its type.
pub static ADD_EDGES: LazyLock<Option<AddEdges>> =
    LazyLock::new(|| unsafe { by_name("cuGraphAddDependencies_v2") });
