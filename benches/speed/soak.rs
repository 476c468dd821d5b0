//! Shows that memory stays flat under many launches and many allocations.

use crate::Outcome;
use crate::table::Table;
use crate::verify::require;
use gpu_runtime::prelude::*;

/// The process's resident memory in MiB, where the system tells it as Linux does.
pub fn resident() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: f64 = status.split("VmRSS:").nth(1)?.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes / 1024.0)
}

/// Repeats `work`, and notes what the host's memory does after the first tenth.
fn soak(
    table: &mut Table,
    device: &Device,
    name: &str,
    repeats: usize,
    mut work: impl FnMut() -> Outcome,
) -> Outcome {
    (0..repeats / 10).try_for_each(|_| work())?;
    device.sync()?;
    let (host, in_use) = (resident(), device.bytes_in_use());
    (repeats / 10..repeats).try_for_each(|_| work())?;
    device.sync()?;
    require(device.bytes_in_use() == in_use, "the device's memory grew")?;
    if let Some((before, after)) = host.zip(resident()) {
        table.note(
            name,
            format_args!(
                "the host's memory grew by {:.1} MiB, and the device's by 0",
                after - before
            ),
        );
    }
    Ok(())
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    if !table.wants("soak") {
        return Ok(());
    }
    let (mut counts, at) = (Buffer::<u32>::zeroed(device, 1)?, Buffer::<usize>::zeroed(device, 1)?);
    soak(table, device, "soak: a million launches that can fault", 1_000_000, || {
        Ok(gpu!(|i| counts[at[i]] += 1).over(1).enqueue()?)
    })?;
    require(counts.to_vec()? == [1_000_000], "the count of launches")?;
    soak(table, device, "soak: a thousand allocations of 64 MB", 1000, || {
        let mut large = Buffer::<u8>::zeroed(device, 64_000_000)?;
        gpu!(|i| large[4096 * i] = 1).over(64_000_000 / 4096).run()?;
        Ok(())
    })
}
