//! The one way that this crate calls CUDA's driver, and the objects that it owns.

pub(super) use super::sys::{self, by_name};
use crate::{Error, ErrorKind, Result};
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use sys::{
    CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_INVALID_PTX, CUDA_ERROR_INVALID_SOURCE,
    CUDA_ERROR_NO_BINARY_FOR_GPU, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
    CUDA_SUCCESS, CUresult,
};

pub fn check(function: &str, status: CUresult) -> Result<()> {
    if status == CUDA_SUCCESS { Ok(()) } else { Err(failure(function, status)) }
}

#[cold]
fn failure(function: &str, status: CUresult) -> Error {
    let kind = match status {
        CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        CUDA_ERROR_INVALID_IMAGE
        | CUDA_ERROR_INVALID_PTX
        | CUDA_ERROR_INVALID_SOURCE
        | CUDA_ERROR_NO_BINARY_FOR_GPU
        | CUDA_ERROR_UNSUPPORTED_PTX_VERSION => ErrorKind::Build,
        _ => ErrorKind::Driver,
    };
    let mut name = null();
    // SAFETY: the driver leaves a constant string, or null.
    let name = unsafe {
        sys::cuGetErrorName(status, &raw mut name);
        if name.is_null() { c"an unknown error" } else { CStr::from_ptr(name) }
    };
    Error::new(kind, format_args!("{function} failed with {} ({status})", name.to_string_lossy()))
}

/// Calls a function, in a context if one comes first. The arguments must suit it.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::cuda::api::check(stringify!($function), $crate::backend::cuda::api::sys::$function($($argument),*))
    };
    ($context:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $context.enter().and_then(|_entered| $crate::backend::cuda::api::call!($function($($argument),*)))
    };
}

/// The same for a function that leaves its result through its first argument.
macro_rules! get {
    ($function:ident($($argument:expr),*)) => {{
        let mut result = std::mem::zeroed();
        $crate::backend::cuda::api::call!($function(&raw mut result, $($argument),*)).map(|()| result)
    }};
    ($context:expr, $function:ident($($argument:expr),*)) => {
        $context.enter().and_then(|_entered| $crate::backend::cuda::api::get!($function($($argument),*)))
    };
}

pub(super) use {call, get};

/// A card's primary context, which PyTorch and CUDA's libraries use too. It is never released.
#[derive(Clone, Copy)]
pub struct Context {
    pub raw: sys::CUcontext,
    is_first_card: bool,
}

// SAFETY: any thread may make a context current.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// Gives the thread back the context that it had.
pub struct Entered;

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: `enter` has pushed one.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

impl Context {
    pub fn retain(card: sys::CUdevice) -> Result<Self> {
        // SAFETY: the driver checks the card's number.
        unsafe { get!(cuDevicePrimaryCtxRetain(card)) }
            .map(|raw| Self { raw, is_first_card: card == 0 })
    }

    /// A thread with no context keeps the first card's, as CUDA's runtime would have it.
    #[inline]
    pub fn enter(self) -> Result<Option<Entered>> {
        // SAFETY: the context is live.
        unsafe {
            match get!(cuCtxGetCurrent())? {
                current if current == self.raw => Ok(None),
                current if current.is_null() && self.is_first_card => {
                    call!(cuCtxSetCurrent(self.raw)).map(|()| None)
                }
                _ => call!(cuCtxPushCurrent_v2(self.raw)).map(|()| Some(Entered)),
            }
        }
    }
}

macro_rules! owned {
    ($($name:ident($raw:ty) $release:ident),*) => {$(
        /// Owns a live object of a context.
        pub struct $name(pub Context, pub $raw, ());

        impl $name {
            /// # Safety
            /// The object must be live and the context's, and have no other owner.
            pub unsafe fn adopt(context: Context, raw: $raw) -> Self {
                Self(context, raw, ())
            }
        }

        // SAFETY: CUDA's objects belong to no thread. A graph is changed only through `&mut`.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: it owns the object.
                if let Err(error) = unsafe { call!(self.0, $release(self.1)) } {
                    log::warn!("{error}");
                }
            }
        }
    )*};
}

owned!(
    RawStream(sys::CUstream) cuStreamDestroy_v2, Event(sys::CUevent) cuEventDestroy_v2,
    Module(sys::CUmodule) cuModuleUnload, HostMemory(*mut std::ffi::c_void) cuMemFreeHost,
    Graph(sys::CUgraph) cuGraphDestroy, GraphExec(sys::CUgraphExec) cuGraphExecDestroy
);
