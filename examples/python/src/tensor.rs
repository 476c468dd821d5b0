//! Borrows another library's CUDA tensor through DLPack, with no copy.

use crate::exception;
use crate::operand::{Element, wrong, wrong_type};
use dlpark::DlpackFlags;
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, ImportRequest, ImportedDlpack, StreamArg};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::cuda;
use pyo3::prelude::*;
use std::ops::Range;

pub struct Tensor<T> {
    pub buffer: Buffer<T>,
    pub span: Range<u64>,
    /// It keeps the memory alive, and is dropped after the buffer.
    _owner: ImportedDlpack,
}

/// The tensor's library makes this stream wait for the work that it has queued.
struct Stream(cuda::Handles);

// SAFETY: it is the live stream on which the tensor is used.
unsafe impl DlpackStream for Stream {
    fn as_python_arg(&self, _: Python, _: DLDevice) -> PyResult<StreamArg> {
        Ok(stream::cuda(self.0.stream))
    }
}

fn card(ordinal: usize) -> gpu_runtime::Result<Option<Device>> {
    Device::find("cuda")?;
    // They are tried from the best, which is usually the one, since asking opens a card.
    Ok(Device::all().into_iter().find(|it| cuda::handles(it).is_ok_and(|it| it.ordinal == ordinal)))
}

impl<T: Element> Tensor<T> {
    /// One that is to be written is given the spans that it must not overlap.
    pub fn new(
        name: &str,
        object: &Bound<PyAny>,
        apart_from: Option<&[Range<u64>]>,
    ) -> PyResult<Self> {
        let request = ImportRequest::new(object.as_borrowed())?;
        let place = request.device().ok().filter(|it| it.device_type == DLDeviceType::CUDA);
        let place = place.ok_or_else(|| wrong(name, "must be a NumPy array or a CUDA tensor"))?;
        let device = card(place.device_id as usize).map_err(exception)?;
        let device = device.ok_or_else(|| wrong(name, "is on a card that cannot be used"))?;
        let owner =
            request.import(Some(&Stream(cuda::handles(&device).map_err(exception)?)), None)?;

        let tensor = owner.validate().map_err(|error| wrong(name, error))?;
        let (start, len) =
            (tensor.data_ptr().addr() as u64 + tensor.byte_offset(), tensor.num_elements());
        let span = start..start + tensor.num_bytes() as u64;
        let overlaps = |other: &Range<u64>| span.start.max(other.start) < span.end.min(other.end);
        if !tensor.dtype().is::<T>() {
            return Err(wrong_type::<T>(name));
        }
        if !tensor.is_compact().unwrap_or(false) {
            return Err(wrong(name, "must be contiguous, row by row"));
        }
        if apart_from.is_some_and(|all| {
            owner.flags().contains(DlpackFlags::READ_ONLY) || all.iter().any(overlaps)
        }) {
            return Err(wrong(name, "must be writable, and overlap no other argument"));
        }
        // SAFETY: those are the tensor's elements, which its owner keeps. Our stream follows its
        // library's, a launch is waited for, and no other argument overlaps one that is written.
        let buffer = unsafe { cuda::borrow(&device, start, len) }.map_err(exception)?;
        Ok(Self { buffer, span, _owner: owner })
    }
}
