//! A Python module whose functions are Rust kernels, on NumPy's arrays or PyTorch's CUDA tensors.

mod export;
mod operand;
mod tensor;

use gpu_runtime::prelude::*;
use operand::{Input, Output};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    rust_kernels,
    KernelFault,
    PyRuntimeError,
    "A kernel did what panics in Rust."
);

fn exception(error: gpu_runtime::Error) -> PyErr {
    match error.kind() {
        ErrorKind::Fault => KernelFault::new_err(error.to_string()),
        ErrorKind::Refused => PyValueError::new_err(error.to_string()),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// Waits, so that every stream sees the result and a fault is this call's. Gives the device.
/// Python's other threads run meanwhile.
fn run<'a>(py: Python, launch: impl FnOnce() -> Launch<'a> + Send) -> PyResult<String> {
    py.detach(|| launch().run().map(|report| report.device().to_string())).map_err(exception)
}

mod kernels {
    use gpu_runtime::prelude::*;

    #[kernel]
    pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
        #[parallel]
        for i in 0..y.len() {
            y[i] += a * x[i];
        }
    }

    #[kernel]
    pub fn take(table: &[f32], indices: &[i64], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = table[indices[i] as usize];
        }
    }
}

/// Adds `a * x` to `y`, and returns the name of the device that did it.
#[pyfunction]
fn saxpy(py: Python, a: f32, x: &Bound<PyAny>, y: &Bound<PyAny>) -> PyResult<String> {
    let x = Input::new("x", x)?;
    let mut y = Output::new("y", y, &[x.span()])?;
    with_arrays!([x] mut y => run(py, || kernels::saxpy(a, x, y)))
}

/// Sets each `out[i]` to `table[indices[i]]`, and returns the name of the device that did it.
#[pyfunction]
fn take(
    py: Python,
    table: &Bound<PyAny>,
    indices: &Bound<PyAny>,
    out: &Bound<PyAny>,
) -> PyResult<String> {
    let (table, indices) = (Input::new("table", table)?, Input::new("indices", indices)?);
    let mut out = Output::new("out", out, &[table.span(), indices.span()])?;
    with_arrays!([table, indices] mut out => run(py, || kernels::take(table, indices, out)))
}

#[pymodule]
fn rust_kernels(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("KernelFault", module.py().get_type::<KernelFault>())?;
    module.add_function(wrap_pyfunction!(saxpy, module)?)?;
    module.add_function(wrap_pyfunction!(take, module)?)
}
