//! Runs hand-written OpenCL C, or CUDA C++, on the same buffer as a Rust kernel.

use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;

const OPENCL: &str = "
__kernel void scale4(__global float4* values, float factor) {
    values[get_global_id(0)] *= factor;
}";

const CUDA: &str = r#"
extern "C" __global__ void scale4(float4* values, float factor) {
    float4& v = values[blockIdx.x * blockDim.x + threadIdx.x];
    v = make_float4(v.x * factor, v.y * factor, v.z * factor, v.w * factor);
}"#;

fn main() -> gpu_runtime::Result<()> {
    let device = Device::preferred()?;
    println!("device: {device}");
    if !device.is_opencl() && !device.is_cuda() {
        println!(
            "a hand-written kernel needs an OpenCL or CUDA device, so there is nothing to run"
        );
        return Ok(());
    }
    let source = if device.is_cuda() { CUDA } else { OPENCL };
    let scale4 = Program::build(&device, source, "")?.kernel("scale4")?;

    let mut values = Buffer::zeroed(&device, 8)?;
    gpu!(|i| values[i] = i as f32).over(8).enqueue()?;
    // SAFETY: two work-items of four floats each cover the buffer exactly.
    unsafe { scale4.over(2).buffer_mut(&mut values).value(1.5f32).run()? };
    println!("{:?}", values.to_vec()?);
    Ok(())
}
