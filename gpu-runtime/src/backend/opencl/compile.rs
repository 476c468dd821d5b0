//! Has the driver compile a program's source, or load its binary or its SPIR-V.

use super::OpenCl;
use super::api::{Program, call, create, info, number, text};
use crate::backend::driven::exit::{busy, guard_exit};
use crate::{Error, ErrorKind, Result};
use opencl3::device::CL_DEVICE_IL_VERSION;
use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};
use std::ffi::CString;
use std::ptr::null_mut;

impl OpenCl {
    pub(super) fn of_source(&self, source: &str) -> Result<Program> {
        #[cfg(feature = "testing")]
        let source = &crate::hooks::edited(source);
        assert!(!source.is_empty(), "a length of 0 tells the driver to look for a terminator");
        let (context, start, len) = (self.context()?.1, source.as_ptr().cast(), source.len());
        // SAFETY: the one string has this length, which is not 0.
        let handle = unsafe {
            create!(
                self.api,
                clCreateProgramWithSource(context, 1, &raw const start, &raw const len)
            )
        }?;
        // SAFETY: the new program has no owner.
        Ok(unsafe { Program::adopt(self.api, handle) })
    }

    /// # Safety
    /// The binary must be intact, and made for this device and driver.
    pub(super) unsafe fn of_binary(&self, binary: &[u8]) -> Result<Program> {
        let (context, start, len) = (self.context()?.1, binary.as_ptr(), binary.len());
        let device = &raw const self.device.0;
        // SAFETY: the caller's promise; each list has one member.
        let handle = unsafe {
            create!(
                self.api,
                clCreateProgramWithBinary(
                    context,
                    1,
                    device,
                    &raw const len,
                    &raw const start,
                    null_mut()
                )
            )
        }?;
        // SAFETY: the new program has no owner.
        Ok(unsafe { Program::adopt(self.api, handle) })
    }

    /// # Safety
    /// The module must be valid SPIR-V.
    pub(super) unsafe fn of_spirv(&self, module: &[u8]) -> Result<Program> {
        // A driver that is older than the query has no such function either.
        if !self.device.text(CL_DEVICE_IL_VERSION).is_ok_and(|it| it.contains("SPIR-V")) {
            return Err(Error::refused("the device's driver takes no SPIR-V"));
        }
        let (context, start) = (self.context()?.1, module.as_ptr().cast());
        // SAFETY: the caller's promise, and the new program has no owner.
        unsafe {
            create!(self.api, clCreateProgramWithIL(context, start, module.len()))
                .map(|it| Program::adopt(self.api, it))
        }
    }

    pub(super) fn compile(&self, program: Program, options: &str) -> Result<Program> {
        let options = CString::new(options).map_err(Error::refused)?;
        let (device, options) = (&raw const self.device.0, options.as_ptr());
        let built = busy(|| {
            // SAFETY: the program and the one device are live, and the options are terminated.
            unsafe {
                call!(self.api, clBuildProgram(program.1, 1, device, options, None, null_mut()))
            }
        });
        guard_exit();
        built.map_err(|error| self.with_log(&program, error)).map(|()| program)
    }

    /// Adds the compiler's log to the error of a failed build.
    pub(super) fn with_log(&self, program: &Program, error: Error) -> Error {
        if error.kind() != ErrorKind::Build {
            return error;
        }
        // SAFETY: the program and the device are live.
        let log = unsafe {
            info!(self.api, clGetProgramBuildInfo(program.1, self.device.0; CL_PROGRAM_BUILD_LOG))
        };
        let log = text(&log.unwrap_or_default());
        // That is all that Rusticl says of it.
        let cause = match log.contains("nir_shader not fully linked") {
            true => {
                ", since the driver's maths library, libclc, lacks a function such as `sin` or \
                     `fma`; install the libclc that this Mesa was made for"
            }
            false => "",
        };
        Error::new(ErrorKind::Build, format_args!("the OpenCL build failed{cause}: {error}\n{log}"))
    }
}

impl Program {
    /// Some drivers compile when they are asked for this.
    pub fn binary(&self) -> Result<Vec<u8>> {
        busy(|| self.read_binary())
    }

    fn read_binary(&self) -> Result<Vec<u8>> {
        // SAFETY: the program is live.
        let size =
            number(&unsafe { info!(self.0, clGetProgramInfo(self.1; CL_PROGRAM_BINARY_SIZES)) }?);
        let mut binary = vec![0u8; size as usize];
        let mut start = binary.as_mut_ptr();
        if size == 0 {
            return Err(Error::new(
                ErrorKind::Driver,
                "the driver gives no binary for its programs",
            ));
        }
        // SAFETY: the program has one device, and `start` has room for that one's binary.
        unsafe {
            call!(
                self.0,
                clGetProgramInfo(
                    self.1,
                    CL_PROGRAM_BINARIES,
                    size_of_val(&start),
                    (&raw mut start).cast(),
                    null_mut()
                )
            )
        }?;
        Ok(binary)
    }
}
