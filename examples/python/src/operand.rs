//! A kernel's array, from NumPy or from a library with DLPack.

use crate::tensor::Tensor;
use numpy::{PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use std::ops::Range;

pub trait Element: gpu_runtime::Element + numpy::Element + dlpark::DlpackElement {}
impl<T: gpu_runtime::Element + numpy::Element + dlpark::DlpackElement> Element for T {}

pub enum Input<'py, T: Element> {
    Host(PyReadonlyArrayDyn<'py, T>),
    Card(Tensor<T>),
}

pub enum Output<'py, T: Element> {
    Host(PyReadwriteArrayDyn<'py, T>),
    Card(Tensor<T>),
}

/// Evaluates a launch with each name bound to its operand's slice or buffer.
#[macro_export]
macro_rules! with_arrays {
    ([] mut $output:ident => $launch:expr) => {
        match &mut $output {
            Output::Host(array) => { let $output = array.as_slice_mut()?; $launch }
            Output::Card(tensor) => { let $output = &mut tensor.buffer; $launch }
        }
    };
    ([$input:ident $(, $later:ident)*] $($rest:tt)*) => {
        match &$input {
            Input::Host(array) => { let $input = array.as_slice()?; with_arrays!([$($later),*] $($rest)*) }
            Input::Card(tensor) => { let $input = &tensor.buffer; with_arrays!([$($later),*] $($rest)*) }
        }
    };
}

pub fn wrong(name: &str, problem: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("`{name}` {problem}"))
}

pub fn wrong_type<T>(name: &str) -> PyErr {
    PyTypeError::new_err(format!(
        "`{name}` must have elements of type {}",
        std::any::type_name::<T>()
    ))
}

/// `None` if the object is not NumPy's.
fn of_numpy<'a, 'py, T: Element>(
    name: &str,
    object: &'a Bound<'py, PyAny>,
) -> PyResult<Option<&'a Bound<'py, PyArrayDyn<T>>>> {
    match object.cast::<PyUntypedArray>() {
        Err(_) => Ok(None),
        Ok(array) if !array.is_c_contiguous() => Err(wrong(name, "must be contiguous, row by row")),
        Ok(_) => object.cast().map(Some).map_err(|_| wrong_type::<T>(name)),
    }
}

impl<'py, T: Element> Input<'py, T> {
    pub fn new(name: &str, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(match of_numpy(name, object)? {
            Some(array) => Self::Host(array.try_readonly().map_err(|error| wrong(name, error))?),
            None => Self::Card(Tensor::new(name, object, false)?),
        })
    }

    /// Its addresses. CUDA gives a card's memory none of the host's.
    pub fn span(&self) -> Range<u64> {
        match self {
            Self::Host(array) => span_of(array),
            Self::Card(tensor) => tensor.span.clone(),
        }
    }
}

impl<'py, T: Element> Output<'py, T> {
    /// `inputs` are the spans of the launch's other arrays. The numpy crate would miss an overlap of
    /// arrays that have different bases.
    pub fn new(name: &str, object: &Bound<'py, PyAny>, inputs: &[Range<u64>]) -> PyResult<Self> {
        let check_apart = |span: Range<u64>| {
            let overlaps = |it: &Range<u64>| span.start.max(it.start) < span.end.min(it.end);
            if inputs.iter().any(overlaps) {
                Err(wrong(name, "must overlap no other argument"))
            } else {
                Ok(())
            }
        };
        Ok(match of_numpy(name, object)? {
            Some(array) => {
                check_apart(span_of(array))?;
                let unwritable = |error| wrong(name, format_args!("must be writable: {error}"));
                Self::Host(array.try_readwrite().map_err(unwritable)?)
            }
            None => {
                let tensor = Tensor::new(name, object, true)?;
                check_apart(tensor.span.clone())?;
                Self::Card(tensor)
            }
        })
    }
}

/// The addresses of a contiguous array.
fn span_of<T: Element>(array: &Bound<PyArrayDyn<T>>) -> Range<u64> {
    let start = array.data().addr();
    start as u64..(start + array.len() * size_of::<T>()) as u64
}
