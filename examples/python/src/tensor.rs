//! Borrows another library's CUDA tensor through DLPack, with no copy.

use crate::exception;
use crate::export::{export, is_writable};
use crate::operand::{Element, wrong, wrong_type};
use dlpark::ffi::DLDeviceType;
use dlpark::python::{ImportRequest, ImportedDlpack};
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

fn card(ordinal: usize) -> gpu_runtime::Result<Option<Device>> {
    Device::find("cuda")?;
    // They are tried from the best, which is usually the one, since asking opens a card.
    Ok(Device::all().into_iter().find(|it| cuda::handles(it).is_ok_and(|it| it.ordinal == ordinal)))
}

/// The stride of a dimension with one place does not matter, and PyTorch leaves it as it was.
fn is_contiguous(shape: &[i64], strides: &[i64]) -> bool {
    let mut inner = 1;
    let mut dimensions = shape.iter().zip(strides).rev().filter(|(size, _)| **size != 1);
    shape.contains(&0)
        || dimensions.all(|(size, stride)| {
            let fits = *stride == inner;
            inner *= size;
            fits
        })
}

impl<T: Element> Tensor<T> {
    /// One that is to be written must be given to a launch only if no other argument overlaps it.
    pub fn new(name: &str, object: &Bound<PyAny>, is_written: bool) -> PyResult<Self> {
        let place = ImportRequest::new(object.as_borrowed())?.device();
        let place = place.ok().filter(|it| it.device_type == DLDeviceType::CUDA);
        let place = place.ok_or_else(|| wrong(name, "must be a NumPy array or a CUDA tensor"))?;
        let device = object.py().detach(|| card(place.device_id as usize)).map_err(exception)?;
        let device = device.ok_or_else(|| wrong(name, "is on a card that cannot be used"))?;
        let owner = export(object, &cuda::handles(&device).map_err(exception)?)?;

        let tensor = owner.validate().map_err(|error| wrong(name, error))?;
        let (start, len) =
            (tensor.data_ptr().addr() as u64 + tensor.byte_offset(), tensor.num_elements());
        let span = start..start + tensor.num_bytes() as u64;
        if tensor.device() != place {
            return Err(wrong(name, "was lent from another device than the one it named"));
        }
        if !tensor.dtype().is::<T>() {
            return Err(wrong_type::<T>(name));
        }
        if !tensor.strides().is_none_or(|strides| is_contiguous(tensor.shape(), strides)) {
            return Err(wrong(name, "must be contiguous, row by row"));
        }
        if is_written && !is_writable(object, &owner) {
            return Err(wrong(
                name,
                "must be writable in place, which its library does not promise",
            ));
        }
        // SAFETY: those are the tensor's elements, which its owner keeps. Our stream follows its
        // library's, a launch is waited for, and `Output::new` refuses an overlap before any launch.
        let buffer = unsafe { cuda::borrow(&device, start, len) }.map_err(exception)?;
        Ok(Self { buffer, span, _owner: owner })
    }
}
