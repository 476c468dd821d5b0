//! Hand-written kernels in SPIR-V.

use crate::pretend::{self, Persona};
use crate::{alone, assert_refused, first_opencl};
use cl3::device::CL_DEVICE_IL_VERSION;
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;

/// `kernel void set(global uint* into, uint value) { *into = value; }`
fn module() -> Vec<u8> {
    let instructions: [(u32, &[u32]); 15] = [
        (17, &[4]),                                   // Capability Addresses
        (17, &[6]),                                   // Capability Kernel
        (14, &[2, 2]),                                // MemoryModel Physical64 OpenCL
        (15, &[6, 5, u32::from_le_bytes(*b"set\0")]), // EntryPoint Kernel
        (19, &[1]),                                   // TypeVoid
        (21, &[2, 32, 0]),                            // TypeInt
        (32, &[3, 5, 2]),                             // TypePointer CrossWorkgroup
        (33, &[4, 1, 3, 2]),                          // TypeFunction
        (54, &[1, 5, 0, 4]),                          // Function
        (55, &[3, 6]),                                // FunctionParameter
        (55, &[2, 7]),                                // FunctionParameter
        (248, &[8]),                                  // Label
        (62, &[6, 7]),                                // Store
        (253, &[]),                                   // Return
        (56, &[]),                                    // FunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 9, 0];
    for (code, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | code);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_driver_without_spirv_and_a_file_of_another_kind_are_refused() {
    alone(&[], || {
        let device = pretend::device(Persona::cpu("old"));
        pretend::answer(CL_DEVICE_IL_VERSION, 0);
        // SAFETY: one is valid, and the other does not start as SPIR-V does.
        unsafe {
            assert_refused(Program::load_spirv(&device, &module()), &["takes no SPIR-V"]);
            assert_refused(Program::load_spirv(&device, b"kernel"), &["not SPIR-V"]);
        }
    });
}

#[test]
#[ignore = "needs a driver that takes SPIR-V, such as Intel's"]
fn a_module_runs_on_a_buffer() {
    let device = first_opencl();
    let mut into = Buffer::<i32>::zeroed(&device, 2).unwrap();
    // SAFETY: the module is valid, and its one work-item writes the first element.
    unsafe {
        let set = Program::load_spirv(&device, &module()).unwrap().kernel("set").unwrap();
        set.over(1).buffer_mut(&mut into).value(7).run().unwrap();
    }
    assert_eq!(into.to_vec().unwrap(), [7, 0]);
}
