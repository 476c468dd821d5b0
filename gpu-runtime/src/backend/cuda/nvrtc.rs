//! Compiles CUDA C++ with NVRTC, which needs no GPU.

use crate::backend::driven::exit::{busy, guard_exit};
use crate::{Error, ErrorKind, Result};
use libloading::Library;
use std::ffi::{CString, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};

/// From this version on it makes cubins and lists its architectures.
const OLDEST: (i32, i32) = (11, 2);
/// A major version above the driver's is looked for up to this one, to say that it is too new.
pub const NEWEST_KNOWN: i32 = 13;
/// The architecture with the instructions that only Hopper has, and the first version with all that are used.
pub const HOPPER: &str = "sm_90a";
const FIRST_FOR_HOPPER: (i32, i32) = (12, 4);
const ADVICE: &str = "install the CUDA toolkit, conda-forge's `cuda-nvrtc` or PyPI's `nvidia-cuda-nvrtc`, \
                      and put its library on the loader's path";

type Status = u32;
type Handle = *mut c_void;
type Strings = *const *const c_char;

/// The functions that give one of a program's results: its size, and then its bytes.
type Reader = (
    unsafe extern "C" fn(Handle, *mut usize) -> Status,
    unsafe extern "C" fn(Handle, *mut c_char) -> Status,
);

/// One version of NVRTC, which is never unloaded.
pub struct Compiler {
    version: (i32, i32),
    /// The compute capabilities that it knows, such as 90.
    capabilities: Vec<i32>,
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        i32,
        Strings,
        Strings,
    ) -> Status,
    compile: unsafe extern "C" fn(Handle, i32, Strings) -> Status,
    destroy: unsafe extern "C" fn(*mut Handle) -> Status,
    log: Reader,
    cubin: Reader,
    ptx: Reader,
}

struct Program<'a>(Handle, &'a Compiler);

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: it owns the program.
        unsafe { (self.1.destroy)(&raw mut self.0) };
    }
}

fn check(status: Status) -> Result<()> {
    let name = match status {
        0 => return Ok(()),
        1 => "NVRTC_ERROR_OUT_OF_MEMORY",
        5 => "NVRTC_ERROR_INVALID_OPTION",
        6 => "NVRTC_ERROR_COMPILATION",
        7 => "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
        _ => "an error",
    };
    Err(Error::new(ErrorKind::Build, format_args!("NVRTC failed with {name} ({status})")))
}

/// The names that its library may have. Those that a driver of this major version can use come
/// first, the newest first.
fn file_names(driver: i32) -> impl Iterator<Item = String> {
    let versioned = |major| format!("libnvrtc.so.{major}");
    let others = ["libnvrtc.so.11.2", "libnvrtc.so"].map(str::to_owned);
    (12..=driver)
        .rev()
        .map(versioned)
        .chain(others)
        .chain((driver + 1..=NEWEST_KNOWN).map(versioned))
}

impl Program<'_> {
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
    /// The first that suits a driver of this major version, and a card of this compute capability.
    /// The error says what to install.
    pub fn find(driver: i32, capability: i32) -> Result<Self> {
        let mut first_misfit = None;
        for name in file_names(driver) {
            // SAFETY: loading the library has no conditions.
            let Ok(library) = unsafe { Library::new(&name) }.map(ManuallyDrop::new) else {
                continue;
            };
            // SAFETY: it is NVRTC, and stays loaded.
            let misfit = match unsafe { Self::of(&library) }.ok().filter(|it| it.version >= OLDEST)
            {
                None => format!("{name} is older than NVRTC 11.2: {ADVICE}"),
                Some(it) if it.version.0 > driver => {
                    it.too_new(&format!("a driver of CUDA {driver}"))
                }
                Some(it) if it.architecture(capability).is_none() => it.too_new("this card"),
                Some(it) => return Ok(it),
            };
            first_misfit.get_or_insert(misfit);
        }
        let absent = || format!("NVRTC, CUDA's compiler library, was not found: {ADVICE}");
        Err(Error::refused(first_misfit.unwrap_or_else(absent)))
    }

    fn too_new(&self, what: &str) -> String {
        format!("{self} is too new for {what}: install an older one")
    }

    /// # Safety
    /// The library must be NVRTC, and never be unloaded.
    unsafe fn of(library: &Library) -> std::result::Result<Self, libloading::Error> {
        type Version = unsafe extern "C" fn(*mut i32, *mut i32) -> Status;
        type Numbers = unsafe extern "C" fn(*mut i32) -> Status;
        let (mut version, mut count) = ((0, 0), 0);
        // SAFETY: those are the functions' types, and each call has room for its answers.
        unsafe {
            library.get::<Version>("nvrtcVersion")?(&raw mut version.0, &raw mut version.1);
            library.get::<Numbers>("nvrtcGetNumSupportedArchs")?(&raw mut count);
            let mut capabilities = vec![0; count as usize];
            library.get::<Numbers>("nvrtcGetSupportedArchs")?(capabilities.as_mut_ptr());
            Ok(Self {
                version,
                capabilities,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
            })
        }
    }

    /// What to compile for: the card itself, or else PTX for an earlier one. `None` if it is too old.
    pub fn architecture(&self, capability: i32) -> Option<String> {
        let nearest = self.capabilities.iter().filter(|it| **it <= capability).max()?;
        Some(match *nearest == capability {
            true if capability == 90 && self.version >= FIRST_FOR_HOPPER => HOPPER.to_owned(),
            true => format!("sm_{nearest}"),
            false => format!("compute_{nearest}"),
        })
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
            (self.create)(
                &raw mut program,
                source.as_ptr(),
                c"program.cu".as_ptr(),
                0,
                null(),
                null(),
            )
        })?;
        let program = Program(program, self);
        // SAFETY: the program is live, and there are that many terminated options.
        let status =
            busy(|| unsafe { (self.compile)(program.0, options.len() as i32, options.as_ptr()) });
        guard_exit();
        if let Err(error) = check(status) {
            let log = program.read(self.log)?;
            let log = String::from_utf8_lossy(&log);
            return Err(Error::new(
                ErrorKind::Build,
                format_args!("{error}\n{}", log.trim_end_matches('\0')),
            ));
        }
        match architecture.starts_with("sm") {
            true => program.read(self.cubin),
            false => program.read(self.ptx),
        }
    }
}

impl std::fmt::Display for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "NVRTC {}.{}", self.version.0, self.version.1)
    }
}
