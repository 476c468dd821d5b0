//! Asks what a hand-written program declares.

use super::OpenCl;
use super::api::{Kernel, Program, info, number, text};
use crate::backend::driven::signature::{Parameter, Signature, Space};
use crate::{Error, Result};
use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
    CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_NUM_ARGS,
};
use opencl3::program::CL_PROGRAM_KERNEL_NAMES;

impl Program {
    pub fn check_has(&self, name: &str) -> Result<()> {
        // SAFETY: the program is live.
        let names =
            text(&unsafe { info!(self.0, clGetProgramInfo(self.1; CL_PROGRAM_KERNEL_NAMES)) }?);
        if names.split(';').any(|known| known == name) {
            return Ok(());
        }
        let names = names.replace(';', ", ");
        Err(Error::refused(format_args!("the program has no kernel `{name}`; it has: {names}")))
    }
}

impl OpenCl {
    pub(super) fn signature(&self, kernel: &Kernel) -> Result<Signature> {
        let (api, kernel, device) = (self.api, kernel.1, self.device.0);
        // SAFETY: the kernel is live.
        let count =
            number(&unsafe { info!(api, clGetKernelInfo(kernel; CL_KERNEL_NUM_ARGS)) }?) as u32;
        let declared = |at: u32| {
            // SAFETY: the kernel is live.
            let ask = |name: u32| unsafe { info!(api, clGetKernelArgInfo(kernel, at; name)) }.ok();
            let space = match number(&ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?) as u32 {
                CL_KERNEL_ARG_ADDRESS_PRIVATE => Space::Private,
                CL_KERNEL_ARG_ADDRESS_LOCAL => Space::Local,
                _ => Space::Buffer,
            };
            Some(Parameter::Declared(space, text(&ask(CL_KERNEL_ARG_TYPE_NAME)?)))
        };
        // SAFETY: the kernel and the device are live.
        let required = unsafe {
            info!(api, clGetKernelWorkGroupInfo(kernel, device; CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
        }?;
        let required =
            Vec::from_iter(required.chunks(size_of::<usize>()).map(|size| number(size) as usize));
        Ok(Signature {
            parameters: Some(
                (0..count).map(|at| declared(at).unwrap_or(Parameter::Unknown)).collect(),
            ),
            required_group: <[usize; 3]>::try_from(required).ok().filter(|group| group[0] != 0),
            takes_local: true,
        })
    }
}
