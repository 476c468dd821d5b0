//! Builds and launches OpenCL C that the user wrote.

use super::OpenCl;
use super::api::{Kernel, Program, info, number, text};
use crate::backend::Block;
use crate::backend::common::choice::group_for;
use crate::backend::common::command::Grid;
use crate::range::per_dimension;
use crate::value::ScalarType;
use crate::{Error, Result, limit, lock};
use gpu_compiler::emit::scalar_name;
use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
    CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_NUM_ARGS,
};
use opencl3::program::CL_PROGRAM_KERNEL_NAMES;
use std::ptr::null_mut;
use std::sync::Mutex;

const ARGUMENT_INFO: &str = "-w -cl-kernel-arg-info";

pub struct RawProgram(Program);

pub struct RawKernel {
    kernel: Mutex<Kernel>,
    /// Each parameter's address space and type, where the driver tells them.
    parameters: Vec<Option<(u32, String)>>,
    most_items: usize,
    required_group: Option<[usize; 3]>,
    local_bytes: usize,
}

#[derive(Clone, Copy)]
pub enum RawArgument<'a> {
    Value(ScalarType, u64),
    Memory(ScalarType, Option<&'a Block>),
    /// With the number of elements.
    Local(ScalarType, usize),
}

impl RawProgram {
    pub fn build(device: &OpenCl, source: &str, options: &str) -> Result<Self> {
        // A length of 0 would tell the driver to look for a terminator.
        device.build(&format!("{source}\n"), &format!("{ARGUMENT_INFO} {options}")).map(Self)
    }

    /// # Safety
    /// The binary must be intact, and made for this device and driver.
    pub unsafe fn load(device: &OpenCl, binary: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { device.load(binary, ARGUMENT_INFO) }.map(Self)
    }

    pub fn binary(&self) -> Result<Vec<u8>> {
        self.0.binary()
    }

    pub fn kernel(&self, device: &OpenCl, name: &str) -> Result<RawKernel> {
        let api = device.api;
        // SAFETY: the program is live.
        let names =
            text(&unsafe { info!(api, clGetProgramInfo(self.0.1; CL_PROGRAM_KERNEL_NAMES)) }?);
        if !names.split(';').any(|known| known == name) {
            return Err(Error::refused(format_args!(
                "the program has no kernel `{name}`; it has: {}",
                names.replace(';', ", ")
            )));
        }
        let kernel = Kernel::new(&self.0, name)?;
        // SAFETY: the kernel is live.
        let count =
            number(&unsafe { info!(api, clGetKernelInfo(kernel.1; CL_KERNEL_NUM_ARGS)) }?) as u32;
        let parameter = |at: u32| {
            // SAFETY: the kernel is live.
            let space = unsafe {
                info!(api, clGetKernelArgInfo(kernel.1, at; CL_KERNEL_ARG_ADDRESS_QUALIFIER))
            }
            .ok()?;
            // SAFETY: as above.
            let ty =
                unsafe { info!(api, clGetKernelArgInfo(kernel.1, at; CL_KERNEL_ARG_TYPE_NAME)) }
                    .ok()?;
            Some((number(&space) as u32, text(&ty)))
        };
        // SAFETY: the kernel and the device are live.
        let required = unsafe {
            info!(
                api,
                clGetKernelWorkGroupInfo(kernel.1, device.device.0; CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
            )
        }?;
        let required: Vec<usize> =
            required.chunks(size_of::<usize>()).map(|size| number(size) as usize).collect();
        Ok(RawKernel {
            parameters: (0..count).map(parameter).collect(),
            most_items: device.most_items(&kernel)?,
            required_group: <[usize; 3]>::try_from(required).ok().filter(|group| group[0] != 0),
            local_bytes: device.local_bytes(&kernel)?,
            kernel: Mutex::new(kernel),
        })
    }
}

impl RawArgument<'_> {
    fn describe(&self) -> String {
        match self {
            Self::Value(ty, _) => format!("a `{}`", ty.name()),
            Self::Memory(ty, _) => format!("a buffer of `{}`", ty.name()),
            Self::Local(ty, _) => format!("local memory of `{}`", ty.name()),
        }
    }

    /// A type that is no built-in scalar or vector is the user's own, and may be anything.
    fn suits(&self, space: u32, declared: &str) -> bool {
        let (ty, is_in_space) = match *self {
            Self::Value(ty, _) => (ty, space == CL_KERNEL_ARG_ADDRESS_PRIVATE),
            Self::Local(ty, _) => (ty, space == CL_KERNEL_ARG_ADDRESS_LOCAL),
            Self::Memory(ty, _) => {
                (ty, ![CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_LOCAL].contains(&space))
            }
        };
        let name = declared.trim_end_matches(['*', ' ']).replace("unsigned ", "u");
        let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let built_in = ["char", "short", "int", "long", "float", "double"]
            .contains(&element.trim_start_matches('u'));
        let compared = if matches!(self, Self::Value(..)) { &name } else { element };
        is_in_space && (!built_in || compared == scalar_name(ty))
    }
}

impl RawKernel {
    fn check(&self, device: &OpenCl, arguments: &[RawArgument]) -> Result<()> {
        let (wanted, given) = (self.parameters.len(), arguments.len());
        if wanted != given {
            return Err(Error::refused(format_args!(
                "the kernel takes {wanted} arguments, and was given {given}"
            )));
        }
        let mut local_bytes = self.local_bytes;
        for (at, (argument, parameter)) in arguments.iter().zip(&self.parameters).enumerate() {
            if let Some((space, declared)) = parameter
                && !argument.suits(*space, declared)
            {
                let given = argument.describe();
                return Err(Error::refused(format_args!(
                    "argument {at} is declared `{declared}`, and was given {given}"
                )));
            }
            if let RawArgument::Local(ty, len) = argument {
                local_bytes = local_bytes.saturating_add(len.saturating_mul(ty.size()));
            }
        }
        limit("local memory", local_bytes, device.limits.local_bytes)
    }

    /// The range is not padded, so a group that is chosen here divides it.
    fn group(
        &self,
        device: &OpenCl,
        size: [usize; 3],
        group: Option<[usize; 3]>,
    ) -> Result<[usize; 3]> {
        let group = group.or(self.required_group).unwrap_or_else(|| {
            let wanted = group_for(device.processor(), size, self.most_items.min(256));
            per_dimension(|it| {
                (1..=wanted[it]).rfind(|part| size[it].is_multiple_of(*part)).unwrap_or(1)
            })
        });
        device.check_group(group)?;
        device.check_kernel_limit(group, self.most_items)?;
        if (0..3).any(|it| !size[it].is_multiple_of(group[it])) {
            return Err(Error::refused(format_args!(
                "the range {size:?} is not a multiple of the group {group:?}"
            )));
        }
        Ok(group)
    }

    /// # Safety
    /// The arguments must suit the kernel and be on its device, and it must keep to their memory.
    pub unsafe fn enqueue(
        &self,
        device: &OpenCl,
        arguments: &[RawArgument],
        range: crate::Extent,
        group: Option<[usize; 3]>,
    ) -> Result<()> {
        self.check(device, arguments)?;
        if range.items() == 0 {
            return Ok(());
        }
        let (group, connection, kernel) =
            (self.group(device, range.size, group)?, device.connection()?, lock(&self.kernel));
        for (at, argument) in arguments.iter().enumerate() {
            // SAFETY: the kernel is locked, and the caller's arguments suit it.
            unsafe {
                match *argument {
                    RawArgument::Value(ty, word) => {
                        kernel.set_bytes(at, &word.to_le_bytes()[..ty.size()])
                    }
                    RawArgument::Memory(_, block) => {
                        kernel.set_memory(at, block.map_or(null_mut(), |block| block.handle))
                    }
                    RawArgument::Local(ty, len) => kernel.set_local(at, len.max(1) * ty.size()),
                }
            }
            .map_err(|error| error.within(format_args!("argument {at}")))?;
        }
        let grid = Grid { dimensions: range.dimensions, threads: range.size, group };
        // SAFETY: the caller's promise; the arguments are set, and the kernel is still locked.
        unsafe { connection.queue.run(&kernel, grid) }?;
        connection.note_use(arguments.iter().filter_map(|argument| match argument {
            RawArgument::Memory(_, block) => *block,
            _ => None,
        }))
    }
}
