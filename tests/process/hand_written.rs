//! Hand-written kernels in OpenCL C, and other libraries' work on our buffers.

use crate::{add, alone, assert_error, assert_refused, first_opencl};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::{self, Program};

#[test]
fn hand_written_kernels_are_checked_as_far_as_they_can_be() {
    alone(&[], || launch_hand_written_kernels().unwrap());
}

fn launch_hand_written_kernels() -> gpu_runtime::Result<()> {
    let device = first_opencl();
    let source = "__kernel void flip(__global int* v, __local int* own, int add) {
        own[get_local_id(0)] = v[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        v[get_global_id(0)] = own[get_local_size(0) - 1 - get_local_id(0)] + add;
    }";
    let program = Program::build(&device, source, "")?;
    // SAFETY: the driver has just made the binary.
    let (flip, loaded) = (
        program.kernel("flip")?,
        unsafe { Program::load(&device, &program.binary()?) }?.kernel("flip")?,
    );
    let (mut v, mut floats) =
        (Buffer::from_slice(&device, &[1, 2, 3, 4])?, Buffer::<f32>::zeroed(&device, 4)?);
    // SAFETY: the range is the buffer's length, and there is local memory for a group.
    unsafe {
        flip.over(4).group(2).buffer_mut(&mut v).local::<i32>(2).value(10).enqueue()?;
        loaded.over(4).group(4).buffer_mut(&mut v).local::<i32>(4).value(0).run()?;
    }
    assert_eq!(v.to_vec()?, [13, 14, 11, 12]);

    let refused = |launch: raw::Launch, part: &str| {
        // SAFETY: it is refused before it runs.
        assert_refused(unsafe { launch.run() }, &[part]);
    };
    refused(flip.over(4).buffer_mut(&mut v), "takes 3 arguments");
    refused(
        flip.over(4).buffer_mut(&mut floats).local::<i32>(4).value(1),
        "argument 0 is declared `int*`",
    );
    refused(flip.over(4).buffer_mut(&mut v).local::<i32>(4).value(1.0f32), "argument 2");
    refused(flip.over(4).buffer_mut(&mut v).local::<i32>(1 << 40).value(1), "local memory");
    refused(flip.over(4).group(3).buffer_mut(&mut v).local::<i32>(4).value(1), "multiple");
    assert!(program.kernel("flop").unwrap_err().to_string().contains("it has: flip"));
    let built = Program::build(&device, "__kernel void k() { undeclared = 1; }", "");
    assert_error(built, ErrorKind::Build, &["undeclared"]);
    Ok(())
}

#[test]
fn another_library_can_work_on_a_buffer_through_the_handles() {
    alone(&[], || fill_through_the_handles().unwrap());
}

fn fill_through_the_handles() -> gpu_runtime::Result<()> {
    let device = first_opencl();
    let (mut v, pattern) = (Buffer::<u32>::zeroed(&device, 4)?, 7u32);
    let (queue, memory) = (raw::handles(&device)?.queue, raw::memory(&v)?);
    // SAFETY: it fills the first two elements.
    unsafe {
        cl3::command_queue::enqueue_fill_buffer(
            queue,
            memory,
            (&raw const pattern).cast(),
            4,
            0,
            8,
            0,
            std::ptr::null(),
        )
    }
    .unwrap();
    add(1, &mut v).enqueue()?;
    assert_eq!(v.to_vec()?, [8, 8, 1, 1]);
    assert!(raw::handles(&Device::threads()).is_err());
    Ok(())
}
