//! Lists the devices in order of preference, with their limits, and says why any cannot be used.

use gpu_runtime::prelude::*;

fn size(bytes: usize) -> String {
    match bytes {
        _ if bytes >= isize::MAX as usize => "what the host can allocate".to_owned(),
        _ if bytes >= 1 << 20 => format!("{} MiB", bytes >> 20),
        _ => format!("{} KiB", bytes >> 10),
    }
}

fn main() -> gpu_runtime::Result<()> {
    for (position, device) in Device::all().iter().enumerate() {
        let limits = device.limits();
        println!("{position}: {device}");
        println!("   vendor:          {} ({})", device.vendor(), device.driver());
        println!("   type:            {}", device.kind());
        println!("   compute units:   {}", limits.compute_units);
        println!("   work-item sizes: {:?}", limits.max_group_size);
        println!("   group limit:     {} work-items", limits.max_group_items);
        println!("   memory:          {}", size(limits.memory_bytes));
        println!("   largest buffer:  {}", size(limits.max_buffer_bytes));
        println!("   local memory:    {}", size(limits.local_bytes));
        println!("   f64:             {}", if limits.has_f64 { "yes" } else { "no" });
    }
    let unusable = Device::unusable();
    for (name, why) in &unusable {
        println!("{name} cannot be used: {why}");
    }
    if let Some(why) = Device::why_no_cuda()
        && unusable.iter().all(|(_, said)| said.to_string() != why)
    {
        println!("no CUDA device: {why}");
    }
    println!("preferred device: {}", Device::preferred()?);
    Ok(())
}
