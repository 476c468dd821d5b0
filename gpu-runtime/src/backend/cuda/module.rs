//! Loads PTX or a cubin.

use super::api::{Context, Module, get, sys};
use crate::backend::driven::exit::busy;
use crate::{Error, Result};
use std::sync::Arc;
use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};

const LOG_BYTES: usize = 16 << 10;

pub struct Program {
    pub module: Arc<Loaded>,
    pub image: Vec<u8>,
}

pub struct Loaded(pub Module);

impl Drop for Loaded {
    /// Its functions may still be queued.
    fn drop(&mut self) {
        // SAFETY: the call has no conditions.
        _ = unsafe { super::api::call!(self.0.0, cuCtxSynchronize()) };
    }
}

impl Program {
    /// # Safety
    /// The image must be text, or an intact cubin or fatbin.
    pub unsafe fn load(context: Context, image: &[u8]) -> Result<Self> {
        // PTX must be terminated, and a binary aligned.
        let contents = image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(image);
        let mut words = vec![[0; 8]; contents.len() / 8 + 1];
        words.as_flattened_mut()[..contents.len()].copy_from_slice(contents);
        let (words, mut log) =
            (Vec::from_iter(words.into_iter().map(u64::from_ne_bytes)), vec![0u8; LOG_BYTES]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(LOG_BYTES)];
        // SAFETY: the caller's promise; there are two options, and the new module has no owner.
        let loaded = busy(|| unsafe {
            get!(
                context,
                cuModuleLoadDataEx(
                    words.as_ptr().cast(),
                    2,
                    options.as_mut_ptr(),
                    values.as_mut_ptr()
                )
            )
            .map(|it| Module::adopt(context, it))
        });
        let with_log = |error: Error| {
            let text = format!("{error}\n{}", String::from_utf8_lossy(&log));
            Error::new(error.kind(), text.trim_end_matches(['\0', '\n']))
        };
        Ok(Self { module: Arc::new(Loaded(loaded.map_err(with_log)?)), image: image.to_vec() })
    }
}
