//! The one way that this crate calls OpenCL, and the objects that it owns.
//!
//! It goes to cl3's function table, since opencl3's wrappers make an event for every command and
//! panic if a release fails.

use crate::backend::driven::driver::{self, Handle};
use crate::value::bytes_of;
use crate::{Error, ErrorKind, Result};
use opencl3::error_codes::{self as codes, error_text};
use opencl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use opencl3::types::cl_int;
use smallvec::SmallVec;

use std::sync::{Mutex, MutexGuard};

/// The bytes that a query gives. Reading a number allocates nothing.
pub type Answer = SmallVec<[u8; 16]>;

/// Has `read` fill this many bytes. They are aligned, or Rusticl would refuse them.
pub fn aligned_answer(size: usize, read: impl FnOnce(*mut u64) -> Result<()>) -> Result<Answer> {
    let mut words = SmallVec::<[u64; 2]>::from_elem(0, size.div_ceil(8));
    read(words.as_mut_ptr()).map(|()| Answer::from_slice(&bytes_of(&words)[..size]))
}

/// The driver of one device.
#[derive(Clone, Copy)]
pub struct Api {
    /// Oclgrind must be called by one thread at a time.
    pub is_serial: bool,
}

impl Api {
    /// The driver's functions. cl3 declares them safe, which they are not, so this is what makes
    /// each macro below need an `unsafe` block.
    ///
    /// # Safety
    /// Each call must meet OpenCL's rules for its arguments.
    #[inline]
    pub unsafe fn enter(
        self,
        function: &'static str,
    ) -> Result<(&'static cl3::OpenClRuntime, Option<MutexGuard<'static, ()>>)> {
        static TURN: Mutex<()> = Mutex::new(());
        #[cfg(feature = "testing")]
        check(function, crate::hooks::injected_status(function))?;
        let library = cl3::load_library()
            .as_ref()
            .map_err(|_| failure(function, codes::DLOPEN_RUNTIME_LOAD_FAILED))?;
        Ok((library, self.is_serial.then(|| crate::lock(&TURN))))
    }
}

fn failure(function: &str, status: cl_int) -> Error {
    let kind = match status {
        codes::CL_MEM_OBJECT_ALLOCATION_FAILURE
        | codes::CL_OUT_OF_HOST_MEMORY
        | codes::CL_INVALID_BUFFER_SIZE => ErrorKind::OutOfMemory,
        codes::CL_BUILD_PROGRAM_FAILURE
        | codes::CL_COMPILER_NOT_AVAILABLE
        | codes::CL_INVALID_BUILD_OPTIONS
        | codes::CL_INVALID_BINARY => ErrorKind::Build,
        // Apple's driver finishes compiling only here.
        codes::CL_INVALID_KERNEL | codes::CL_INVALID_PROGRAM_EXECUTABLE
            if function == "clCreateKernel" =>
        {
            ErrorKind::Build
        }
        _ => ErrorKind::Driver,
    };
    Error::new(kind, format_args!("{function} failed with {}", status_text(status)))
}

pub fn status_text(status: cl_int) -> String {
    format!("{} ({status})", error_text(status))
}

pub fn check(function: &str, status: cl_int) -> Result<()> {
    if status == codes::CL_SUCCESS { Ok(()) } else { Err(failure(function, status)) }
}

/// Calls a function that returns a status. The arguments must suit it.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $api.enter(stringify!($function)).and_then(|(library, _turn)| {
            let status = library.$function($($argument),*);
            $crate::backend::opencl::api::check(stringify!($function), status.unwrap_or(opencl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE))
        })
    };
}

/// Calls a function that returns a pointer and takes the place for its status last.
macro_rules! create {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $api.enter(stringify!($function)).and_then(|(library, _turn)| {
            let mut status = opencl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE;
            let handle = library.$function($($argument,)* &raw mut status).unwrap_or(std::ptr::null_mut());
            $crate::backend::opencl::api::check(stringify!($function), status).map(|()| handle)
        })
    };
}

/// Reads a value of any length from a `clGet..Info` function. The value's name follows a `;`.
macro_rules! info {
    ($api:expr, $function:ident($($argument:expr),*; $name:expr)) => {{
        let mut size = 0;
        let answer = $crate::backend::opencl::api::call!($api, $function($($argument,)* $name, 0, std::ptr::null_mut(), &raw mut size)).and_then(|()| {
            $crate::backend::opencl::api::aligned_answer(size, |into| {
                $crate::backend::opencl::api::call!($api, $function($($argument,)* $name, size, into.cast(), std::ptr::null_mut()))
            })
        });
        #[cfg(feature = "testing")]
        let answer = $crate::hooks::impersonated(stringify!($function), $name, answer);
        answer
    }};
}

/// Reads the list of a `clGet..IDs` function.
macro_rules! handles {
    ($api:expr, $function:ident($($argument:expr),*)) => {{
        let mut count = 0;
        let list = $crate::backend::opencl::api::call!($api, $function($($argument,)* 0, std::ptr::null_mut(), &raw mut count)).and_then(|()| {
            let mut list = vec![std::ptr::null_mut(); count as usize];
            $crate::backend::opencl::api::call!($api, $function($($argument,)* count, list.as_mut_ptr(), std::ptr::null_mut())).map(|()| list)
        });
        #[cfg(feature = "testing")]
        let list = $crate::hooks::impersonated_handles(stringify!($function), list);
        list
    }};
}

pub(super) use {call, create, handles, info};

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').trim().to_owned()
}

/// An unsigned integer of whichever width the driver gave.
pub fn number(bytes: &[u8]) -> u64 {
    let narrow = || bytes.try_into().map_or(0, |bytes| u32::from_ne_bytes(bytes).into());
    bytes.try_into().map_or_else(|_| narrow(), u64::from_ne_bytes)
}

macro_rules! owned {
    ($($name:ident $release:ident),*) => {$(
        /// Owns one reference to a live object.
        pub struct $name(pub Api, pub Handle, ());

        impl $name {
            /// # Safety
            /// The handle must be of a live object of this kind, whose reference passes to this.
            pub unsafe fn adopt(api: Api, handle: Handle) -> Self {
                Self(api, handle, ())
            }
        }

        // SAFETY: OpenCL's objects belong to no thread. A kernel's arguments are set under a lock.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: it owns this reference.
                if let Err(error) = unsafe { call!(self.0, $release(self.1)) } {
                    log::warn!("{error}");
                }
            }
        }
    )*};
}

owned!(
    Context clReleaseContext, Queue clReleaseCommandQueue, Mem clReleaseMemObject,
    Program clReleaseProgram, Kernel clReleaseKernel, Event clReleaseEvent
);

impl Kernel {
    pub fn new(program: &Program, name: &str) -> Result<Self> {
        let name = std::ffi::CString::new(name).map_err(Error::refused)?;
        // SAFETY: the program is live, the name is terminated, and the new kernel has no owner.
        unsafe {
            create!(program.0, clCreateKernel(program.1, name.as_ptr()))
                .map(|handle| Self::adopt(program.0, handle))
        }
    }
}

impl driver::Kernel for Kernel {
    unsafe fn set_bytes(&self, position: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise; the driver copies the bytes.
        unsafe {
            call!(
                self.0,
                clSetKernelArg(self.1, position as u32, bytes.len(), bytes.as_ptr().cast())
            )
        }
    }

    unsafe fn set_memory(&self, position: usize, memory: Handle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            call!(
                self.0,
                clSetKernelArg(
                    self.1,
                    position as u32,
                    size_of::<Handle>(),
                    (&raw const memory).cast()
                )
            )
        }
    }

    unsafe fn set_local(&self, position: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!(self.0, clSetKernelArg(self.1, position as u32, bytes, std::ptr::null())) }
    }

    unsafe fn set_shared(&self, bytes: usize) -> Result<()> {
        let advice = "in OpenCL local memory is an argument; use `.local(len)`";
        (bytes == 0).then_some(()).ok_or_else(|| Error::refused(advice))
    }
}

impl Event {
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list is this one live event.
        unsafe { call!(self.0, clWaitForEvents(1, &raw const self.1)) }
    }

    pub fn try_clone(&self) -> Result<Self> {
        // SAFETY: the event is live, and the clone owns the new reference.
        unsafe { call!(self.0, clRetainEvent(self.1)).map(|()| Self::adopt(self.0, self.1)) }
    }

    /// Above `CL_COMPLETE` until the command has ended, and below it after a failure.
    pub fn status(&self) -> Result<cl_int> {
        // SAFETY: the event is live.
        unsafe { info!(self.0, clGetEventInfo(self.1; CL_EVENT_COMMAND_EXECUTION_STATUS)) }
            .map(|it| number(&it) as cl_int)
    }

    /// Waits for the command, and gives the status that it failed with, if it did.
    pub fn failure(&self) -> Result<Option<cl_int>> {
        let mut status = self.status()?;
        if status > CL_COMPLETE {
            // The wait fails if the command does, and then the status says how.
            let waited = self.wait();
            status = self.status()?;
            if status >= CL_COMPLETE {
                waited?;
            }
        }
        Ok((status < CL_COMPLETE).then_some(status))
    }

    /// When the command started or ended; an error until it is complete.
    pub fn time(&self, which: u32) -> Result<u64> {
        // SAFETY: the event is live.
        unsafe { info!(self.0, clGetEventProfilingInfo(self.1; which)) }.map(|it| number(&it))
    }
}
