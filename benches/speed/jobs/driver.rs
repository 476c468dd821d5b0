//! Calls made straight to an OpenCL driver.

use crate::Outcome;
use cl3::command_queue::{create_command_queue, finish};
use cl3::memory::{
    CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, create_buffer,
};
use cl3::types::CL_BLOCKING;
use gpu_runtime::{Device, raw};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

/// A queue of its own, with no profiling, in the device's context.
pub struct Driver {
    pub api: &'static cl3::OpenClRuntime,
    pub handles: raw::Handles,
    pub queue: *mut c_void,
}

pub fn checked<T>(result: Result<T, i32>) -> Outcome<T> {
    result.map_err(|status| format!("OpenCL error {status}").into())
}

pub fn status(status: Option<i32>) -> Outcome {
    checked(if status == Some(0) { Ok(()) } else { Err(status.unwrap_or(-1)) })
}

impl Driver {
    pub fn new(device: &Device) -> Outcome<Self> {
        let api = cl3::load_library().as_ref().map_err(|_| "no OpenCL")?;
        let handles = raw::handles(device)?;
        // SAFETY: the handles are the device's own.
        let queue = checked(unsafe { create_command_queue(handles.context, handles.device, 0) })?;
        Ok(Self { api, handles, queue })
    }

    pub fn finish(&self) -> Outcome {
        checked(finish(self.queue))
    }

    /// A buffer of pinned host memory, and its address.
    pub fn pinned(&self, bytes: usize) -> Outcome<(*mut c_void, *mut c_void)> {
        let (flags, mut error) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, 0);
        // SAFETY: the driver allocates the memory.
        let memory =
            checked(unsafe { create_buffer(self.handles.context, flags, bytes, null_mut()) })?;
        let mapped = self.api.clEnqueueMapBuffer(
            self.queue,
            memory,
            CL_BLOCKING,
            CL_MAP_READ | CL_MAP_WRITE,
            0,
            bytes,
            0,
            null(),
            null_mut(),
            &raw mut error,
        );
        status(Some(error)).and(Ok((memory, mapped.ok_or("no mapping")?)))
    }

    pub fn read(&self, memory: *mut c_void, blocks: u32, bytes: usize, to: *mut c_void) -> Outcome {
        let Self { api, queue, .. } = *self;
        status(api.clEnqueueReadBuffer(queue, memory, blocks, 0, bytes, to, 0, null(), null_mut()))
    }

    pub fn write(&self, to: *mut c_void, bytes: usize, from: *const c_void) -> Outcome {
        let Self { api, queue, .. } = *self;
        status(api.clEnqueueWriteBuffer(
            queue,
            to,
            CL_BLOCKING,
            0,
            bytes,
            from,
            0,
            null(),
            null_mut(),
        ))
    }
}
