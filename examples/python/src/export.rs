//! Asks a tensor's library to lend it, in the new or the old version of DLPack.

use dlpark::DlpackFlags;
use dlpark::ffi::{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
use dlpark::python::{ImportedDlpack, from_dlpack};
use gpu_runtime::raw::cuda::Handles;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

/// The library makes the card's stream wait for the work that it has queued.
pub fn export(object: &Bound<PyAny>, card: &Handles) -> PyResult<ImportedDlpack> {
    let py = object.py();
    let capsule = with_card_current(object, card.ordinal, || {
        let options = [("stream", card.stream.addr())].into_py_dict(py)?;
        options.set_item("max_version", (DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION))?;
        match object.call_method("__dlpack__", (), Some(&options)) {
            // PyTorch before 2.9, for one, has only the old version.
            Err(error) if error.is_instance_of::<PyTypeError>(py) => {
                options.del_item("max_version")?;
                object.call_method("__dlpack__", (), Some(&options))
            }
            outcome => outcome,
        }
    })?;
    from_dlpack(capsule.as_borrowed(), None, None)
}

/// PyTorch lends a tensor only while its card is the current one.
fn with_card_current<T>(
    object: &Bound<PyAny>,
    ordinal: usize,
    work: impl FnOnce() -> PyResult<T>,
) -> PyResult<T> {
    let py = object.py();
    let torch = match py.import("sys")?.getattr("modules")?.get_item("torch") {
        Ok(torch) if object.is_instance(&torch.getattr("Tensor")?)? => torch,
        _ => return work(),
    };
    let guard = torch.getattr("cuda")?.call_method1("device", (ordinal,))?;
    guard.call_method0("__enter__")?;
    let outcome = work();
    guard.call_method1("__exit__", (py.None(), py.None(), py.None())).and(outcome)
}

/// Whether writing what was lent changes the object, and is allowed. The old version does not say,
/// and JAX lends its immutable arrays in it. The CUDA array interface has a flag for that.
pub fn is_writable(object: &Bound<PyAny>, lent: &ImportedDlpack) -> bool {
    let is_read_only = || -> PyResult<bool> {
        object.getattr("__cuda_array_interface__")?.get_item("data")?.get_item(1)?.extract()
    };
    match lent {
        ImportedDlpack::Versioned(_) => {
            !lent.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED)
        }
        ImportedDlpack::Legacy(_) => matches!(is_read_only(), Ok(false)),
    }
}
