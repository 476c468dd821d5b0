//! Runs hand-written OpenCL C on the same buffer as a Rust kernel.

use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;

const SOURCE: &str = "
__kernel void scale4(__global float4* values, float factor) {
    values[get_global_id(0)] *= factor;
}";

fn main() -> gpu_runtime::Result<()> {
    let device = Device::preferred()?;
    println!("device: {device}");
    if !device.is_opencl() {
        println!("hand-written OpenCL C needs an OpenCL device, so there is nothing to run");
        return Ok(());
    }
    let scale4 = Program::build(&device, SOURCE, "")?.kernel("scale4")?;

    let mut values = Buffer::zeroed(&device, 8)?;
    gpu!(|i| values[i] = i as f32).over(8).enqueue()?;
    // SAFETY: two work-items of four floats each cover the buffer exactly.
    unsafe { scale4.over(2).buffer_mut(&mut values).value(1.5f32).run()? };
    println!("{:?}", values.to_vec()?);
    Ok(())
}
