//! Compiles CUDA C++ with NVRTC, which needs no GPU.

use crate::backend::common::exit::{busy, guard_exit};
use crate::{Error, ErrorKind, Result};
use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use std::ffi::{CString, c_char};
use std::ptr::{null, null_mut};

/// From this version on it makes cubins and lists its architectures.
const OLDEST: (i32, i32) = (11, 2);
const ADVICE: &str = "install the CUDA toolkit, conda-forge's `cuda-nvrtc` or PyPI's `nvidia-cuda-nvrtc`, \
                      and put its library on the loader's path";

/// NVRTC, known to be loaded.
pub struct Compiler {
    pub version: (i32, i32),
    /// The compute capabilities that it knows, such as 90.
    capabilities: Vec<i32>,
}

struct Program(nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: it owns the program.
        unsafe { sys::nvrtcDestroyProgram(&raw mut self.0) };
    }
}

type Reader = (
    unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
    unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
);

fn check(status: nvrtcResult) -> Result<()> {
    status
        .result()
        .map_err(|it| Error::new(ErrorKind::Build, format_args!("NVRTC failed with {:?}", it.0)))
}

impl Program {
    fn read(&self, (size_of, contents_of): Reader) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live.
        check(unsafe { size_of(self.0, &raw mut size) })?;
        let mut bytes = vec![0u8; size];
        // SAFETY: there is the room that was asked for.
        check(unsafe { contents_of(self.0, bytes.as_mut_ptr().cast()) }).map(|()| bytes)
    }
}

impl Compiler {
    /// The error says what to install.
    pub fn load() -> std::result::Result<Self, String> {
        let (mut version, mut count) = ((0, 0), 0);
        // SAFETY: loading the library has no conditions. Each call has room for its answers, and
        // comes after the check that the library has it.
        unsafe {
            if !sys::is_culib_present() {
                return Err(format!("NVRTC, CUDA's compiler library, was not found: {ADVICE}"));
            }
            sys::nvrtcVersion(&raw mut version.0, &raw mut version.1);
            if version < OLDEST {
                return Err(format!("NVRTC {}.{} is too old: {ADVICE}", version.0, version.1));
            }
            sys::nvrtcGetNumSupportedArchs(&raw mut count);
            let mut capabilities = vec![0; count as usize];
            sys::nvrtcGetSupportedArchs(capabilities.as_mut_ptr());
            Ok(Self { version, capabilities })
        }
    }

    /// What to compile for: the card itself, or else PTX for an earlier one. `None` if it is too old.
    pub fn architecture(&self, capability: i32) -> Option<String> {
        let nearest = self.capabilities.iter().filter(|it| **it <= capability).max()?;
        Some(format!("{}_{nearest}", if *nearest == capability { "sm" } else { "compute" }))
    }

    /// Gives a cubin, or PTX. Spaces part the options.
    pub fn compile(&self, source: &str, architecture: &str, options: &str) -> Result<Vec<u8>> {
        let options = format!("--gpu-architecture={architecture} {options}");
        let options = options
            .split_whitespace()
            .map(CString::new)
            .collect::<std::result::Result<Vec<_>, _>>();
        let (options, source) =
            (options.map_err(Error::refused)?, CString::new(source).map_err(Error::refused)?);
        let (options, mut program) =
            (Vec::from_iter(options.iter().map(|it| it.as_ptr())), null_mut());
        // SAFETY: the strings are terminated, and there are no headers.
        check(unsafe {
            sys::nvrtcCreateProgram(
                &raw mut program,
                source.as_ptr(),
                c"program.cu".as_ptr(),
                0,
                null(),
                null(),
            )
        })?;
        let program = Program(program);
        // SAFETY: the program is live, and there are that many terminated options.
        let status = busy(|| unsafe {
            sys::nvrtcCompileProgram(program.0, options.len() as i32, options.as_ptr())
        });
        guard_exit();
        if let Err(error) = check(status) {
            let log = program.read((sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog))?;
            let log = String::from_utf8_lossy(&log);
            return Err(Error::new(
                ErrorKind::Build,
                format_args!("{error}\n{}", log.trim_end_matches('\0')),
            ));
        }
        match architecture.starts_with("sm") {
            true => program.read((sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)),
            false => program.read((sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)),
        }
    }
}
