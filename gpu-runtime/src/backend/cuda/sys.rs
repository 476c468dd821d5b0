//! The part of the driver's interface that is used, under its own names, as CUDA 11.4 has it.
//!
//! Later drivers keep all of it, so nothing here depends on a toolkit. The cudarc crate would: its
//! build must either name one version, for every crate of the program, or know the machine's `nvcc`.
#![allow(non_camel_case_types, non_snake_case, clippy::too_many_arguments)]

use libloading::Library;
use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

// SAFETY: loading the library has no conditions.
static LIBRARY: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.ok());

pub fn is_installed() -> bool {
    LIBRARY.is_some()
}

/// A function, if the driver has it.
///
/// # Safety
/// `F` must be its type.
pub unsafe fn by_name<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the caller's promise, and the library is never unloaded.
    unsafe { LIBRARY.as_ref()?.get::<F>(name) }.ok().map(|it| *it)
}

pub type CUdevice = i32;
pub type CUdeviceptr = u64;

macro_rules! handles {
    ($($name:ident $object:ident),*) => {$(
        #[repr(C)]
        pub struct $object([u8; 0]);
        pub type $name = *mut $object;
    )*};
}

handles!(
    CUcontext Context, CUevent Event, CUfunction Function, CUgraph Graph, CUgraphExec GraphExec,
    CUgraphNode GraphNode, CUmodule Module, CUstream Stream
);

pub type CUresult = u32;
pub const CUDA_SUCCESS: CUresult = 0;
pub const CUDA_ERROR_OUT_OF_MEMORY: CUresult = 2;
pub const CUDA_ERROR_INVALID_IMAGE: CUresult = 200;
pub const CUDA_ERROR_NO_BINARY_FOR_GPU: CUresult = 209;
pub const CUDA_ERROR_INVALID_PTX: CUresult = 218;
pub const CUDA_ERROR_UNSUPPORTED_PTX_VERSION: CUresult = 222;
pub const CUDA_ERROR_INVALID_SOURCE: CUresult = 300;
pub const CUDA_ERROR_NOT_FOUND: CUresult = 500;
pub const CUDA_ERROR_NOT_READY: CUresult = 600;
const CUDA_ERROR_NOT_SUPPORTED: CUresult = 801;

pub const CU_EVENT_DEFAULT: u32 = 0;
pub const CU_EVENT_DISABLE_TIMING: u32 = 2;
pub const CU_STREAM_NON_BLOCKING: u32 = 1;

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUdevice_attribute {
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUfunction_attribute {
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUjit_option {
    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
}

/// The first version of `CUDA_KERNEL_NODE_PARAMS`, which every driver takes.
#[repr(C)]
pub struct NodeParams {
    pub function: CUfunction,
    pub blocks: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub arguments: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {$(
        /// # Safety
        /// The arguments must meet CUDA's rules for it.
        #[inline]
        pub unsafe fn $name($($argument: $ty),*) -> CUresult {
            static FOUND: LazyLock<Option<unsafe extern "C" fn($($ty),*) -> CUresult>> =
                // SAFETY: that is its type.
                LazyLock::new(|| unsafe { by_name(stringify!($name)) });
            // SAFETY: the caller's promise.
            FOUND.map_or(CUDA_ERROR_NOT_SUPPORTED, |function| unsafe { function($($argument),*) })
        }
    )*};
}

functions! {
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxSynchronize();
    cuDeviceGet(card: *mut CUdevice, number: i32);
    cuDeviceGetAttribute(value: *mut i32, attribute: CUdevice_attribute, card: CUdevice);
    cuDeviceGetCount(count: *mut i32);
    cuDeviceGetName(name: *mut c_char, room: i32, card: CUdevice);
    cuDeviceGetUuid_v2(uuid: *mut [u8; 16], card: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, card: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, card: CUdevice);
    cuDriverGetVersion(version: *mut i32);
    cuEventCreate(event: *mut CUevent, flags: u32);
    cuEventDestroy_v2(event: CUevent);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    cuEventQuery(event: CUevent);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventSynchronize(event: CUevent);
    cuFuncGetAttribute(value: *mut i32, attribute: CUfunction_attribute, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: i32);
    cuGetErrorName(status: CUresult, name: *mut *const c_char);
    cuGraphAddKernelNode(node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, params: *const NodeParams);
    cuGraphCreate(graph: *mut CUgraph, flags: u32);
    cuGraphDestroy(graph: CUgraph);
    cuGraphExecDestroy(executable: CUgraphExec);
    cuGraphExecKernelNodeSetParams(executable: CUgraphExec, node: CUgraphNode, params: *const NodeParams);
    cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64);
    cuGraphLaunch(executable: CUgraphExec, stream: CUstream);
    cuInit(flags: u32);
    cuLaunchKernel(function: CUfunction, a: u32, b: u32, c: u32, x: u32, y: u32, z: u32, shared_bytes: u32, stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFreeHost(start: *mut c_void);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: u32);
    cuMemcpyDtoDAsync_v2(into: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(into: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpyHtoDAsync_v2(into: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemsetD16Async(start: CUdeviceptr, value: u16, count: usize, stream: CUstream);
    cuMemsetD32Async(start: CUdeviceptr, value: u32, count: usize, stream: CUstream);
    cuMemsetD8Async(start: CUdeviceptr, value: u8, count: usize, stream: CUstream);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuModuleLoadDataEx(module: *mut CUmodule, image: *const c_void, count: u32, options: *mut CUjit_option, values: *mut *mut c_void);
    cuModuleUnload(module: CUmodule);
    cuStreamCreate(stream: *mut CUstream, flags: u32);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
}
