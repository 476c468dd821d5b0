//! Shares a CUDA device's stream and memory with other libraries, such as cuBLAS and PyTorch.

use super::{driver, lend};
use crate::backend::raw::RawDevice;
use crate::device::Storage;
use crate::value::Value;
use crate::{Buffer, Device, Element, Error, Result};
use std::ffi::c_void;

fn cuda(device: &Device) -> Result<&'static dyn RawDevice> {
    driver(device, device.is_cuda(), "a CUDA")
}

/// The CUDA objects behind a device. They live as long as the process; do not destroy them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Handles {
    /// The card's number, as CUDA and PyTorch count them.
    pub ordinal: usize,
    /// The `CUcontext`. It is the card's primary one, which most libraries use.
    pub context: *mut c_void,
    /// The `CUstream` that launches use. Work queued on it is ordered with them, and work on the
    /// default stream is not.
    pub stream: *mut c_void,
}

/// The CUDA objects behind a device.
///
/// # Errors
/// If it is no CUDA device, or its driver fails.
pub fn handles(device: &Device) -> Result<Handles> {
    cuda(device)?.handles().map(|[card, context, stream]| Handles {
        ordinal: card.addr(),
        context,
        stream,
    })
}

/// The `CUdeviceptr` of a buffer's first element, or 0 if it has none. It is valid until the buffer
/// is dropped; use it on the stream of [`handles`], and not while a plan that shares the buffer
/// runs on another thread.
///
/// # Errors
/// If the buffer is on no CUDA device, or holds a queued launch's fault.
pub fn pointer<T: Element>(buffer: &Buffer<T>) -> Result<u64> {
    cuda(buffer.device())?;
    lend(buffer).map(|it| it.addr() as u64)
}

/// A buffer over `len` elements that another library has on the card, with no copy. Dropping it
/// frees nothing, and waits for the device's queued work.
///
/// # Errors
/// If it is no CUDA device, the pointer is not aligned for `T`, or `T` holds an enum.
///
/// # Safety
/// The pointer must be to that many values of `T` on this card, and stay valid while the buffer, or
/// a graph or plan that shares it, exists. Any other use of them must be ordered with the stream of
/// [`handles`]. No launch may write elements that it also has through another buffer. A `#[reduce]`
/// array of elements under four bytes touches the whole aligned words around them.
pub unsafe fn borrow<T: Element>(device: &Device, pointer: u64, len: usize) -> Result<Buffer<T>> {
    cuda(device)?;
    if !T::Stored::HAS_USER_LAYOUT {
        return Err(Error::refused(
            "elements that hold an enum have a layout that no other library knows",
        ));
    }
    if !pointer.is_multiple_of(align_of::<T>() as u64) {
        return Err(Error::refused(format_args!(
            "the pointer {pointer:#x} is not aligned to {} bytes",
            align_of::<T>()
        )));
    }
    let start = std::ptr::without_provenance_mut(pointer as usize);
    // SAFETY: the caller's promise.
    unsafe { Storage::borrow(device, start, len, size_of::<T>()) }.map(|it| Buffer::over(it, len))
}
