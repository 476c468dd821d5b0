//! Builds one of a kernel's programs, or loads it from the cache, and holds its entry points.

use super::OpenCl;
use super::api::{Kernel, Mem, Program, info, number};
use crate::backend::Backend;
use crate::backend::common::choice::{self, Processor};
use crate::backend::common::disk_cache::{CACHE, hash};
use crate::kernel::Instance;
use crate::value::ScalarType;
use crate::variant::Variant;
use crate::{Error, Result, limit};
use gpu_compiler::Target;
use gpu_compiler::emit::{EntryPoint, Request, link};
use gpu_compiler::schedule::Form;
use opencl3::kernel::{
    CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE,
};

/// Local memory that the driver and the vote may need.
const RESERVED_LOCAL_BYTES: usize = 64;

/// NVIDIA's limit for one thread. A launch above it fails only once it is queued.
const GPU_PRIVATE_BYTES: usize = 512 << 10;

pub struct Built {
    /// One for each form that was asked for.
    pub entries: Vec<Entry>,
    pub fold: Option<Entry>,
    /// Local memory that the entries leave for reductions.
    pub spare_local_bytes: usize,
    /// Whether its entries are told which part of each array is on the device.
    pub takes_held: bool,
    /// The buffer of constant tables, and that through which groups meet, if the entries have them.
    _buffers: [Option<Mem>; 2],
    /// Tells this program and device from others.
    pub hash: u64,
}

pub type Entry = choice::Entry<Kernel>;

impl Built {
    pub fn new(device: &OpenCl, instance: &Instance, request: &Request) -> Result<Self> {
        let limits = &device.limits;
        if instance.uses(ScalarType::F64) && !limits.has_f64 {
            return Err(Error::refused("the kernel uses `f64`, which the device lacks"));
        }
        let for_reductions = if instance.reduces() { 8 * (instance.arrays.len() + 1) } else { 0 };
        let local_bytes = limits.local_bytes.saturating_sub(RESERVED_LOCAL_BYTES + for_reductions);
        limit("local memory", instance.local_bytes(), local_bytes)?;

        let linked = link(instance, request).map_err(Error::refused)?;
        let held_bytes = if linked.takes_held { 8 * instance.arrays.len() } else { 0 };
        let argument_bytes = instance.argument_bytes() + held_bytes;
        limit("arguments and outer `let`s", argument_bytes, device.most_argument_bytes)?;
        if linked.needs_wide_atomics && !limits.has_64_bit_atomics {
            return Err(Error::refused(
                "the kernel needs 64-bit atomics, which the device lacks; without them a \
                 `#[reduce]` array of 64-bit integers can use `add`, `and`, `or` and `xor`",
            ));
        }
        device.check_usable()?;
        let upload = |bytes: &[u8]| Mem::holding(&device.connection()?.context, bytes);
        let tables = linked.tables.as_deref().map(upload).transpose()?;
        let meeting = linked.entries.iter().filter_map(|it| Some(it.meeting?.1)).max();
        let meeting = meeting.map(|bytes| upload(&vec![0; bytes])).transpose()?;

        let options = device.options(!instance.options.fast_math);
        let key = device.cache_key(&options, &linked.text);
        let entries = |program: &Program| {
            let entry = |point, variant| {
                Entry::new(
                    device,
                    instance,
                    program,
                    point,
                    variant,
                    [tables.as_ref(), meeting.as_ref()],
                )
            };
            let variant =
                |form: &Form| Variant { is_fast: !form.is_masked(), schedule: form.schedule() };
            let entries =
                linked.entries.iter().zip(request.forms).map(|(it, form)| entry(it, variant(form)));
            let fold = linked.fold.as_ref().map(|it| entry(it, Variant::CHECKED));
            Ok((entries.collect::<Result<Vec<_>>>()?, fold.transpose()?))
        };
        let cached = CACHE.load(&key).and_then(|binary| {
            // SAFETY: the cache gives only intact entries, and the key names device and driver.
            unsafe { device.load(&binary, &options) }.and_then(|it| entries(&it)).ok()
        });
        let (mut entries, fold) = match cached {
            Some(entries) => entries,
            None => {
                log::info!("building kernel `{}`", instance.name());
                #[cfg(feature = "testing")]
                crate::hooks::count_build();
                let program = device.build(&linked.text, &options)?;
                let entries = entries(&program).map_err(|it| device.with_log(&program, it))?;
                if let Some(Ok(binary)) = CACHE.is_on().then(|| program.binary()) {
                    CACHE.store(&key, &binary);
                }
                entries
            }
        };
        if let Some(group) = request.only_group {
            device.check_kernel_limit(group, entries[0].most_items)?;
            if device.quirks.understates_kernel_limits {
                entries.iter_mut().for_each(|entry| entry.most_items = group.iter().product());
            }
        }
        // A compiler may pad the `#[local]` arrays, or use local memory for its own ends.
        let declared = instance.local_bytes() + RESERVED_LOCAL_BYTES;
        let used = entries.iter().chain(&fold).map(|it| it.local_bytes).fold(declared, usize::max);
        let room = limits.local_bytes.saturating_sub(for_reductions);
        limit("local memory in the compiled kernel", used, room)?;
        let (spare_local_bytes, hash) = (room - used, hash(key.as_bytes()));
        Ok(Self {
            entries,
            fold,
            spare_local_bytes,
            takes_held: linked.takes_held,
            _buffers: [tables, meeting],
            hash,
        })
    }

    /// Checks the memory that a group needs.
    pub fn check_group(
        &self,
        device: &OpenCl,
        instance: &Instance,
        group: [usize; 3],
    ) -> Result<()> {
        let items: usize = group.iter().product();
        if device.is_cpu && instance.is_grouped {
            limit(
                "private memory in a group",
                instance.bytes_in_a_group.saturating_mul(items),
                gpu_compiler::Kernel::CPU_GROUP_PRIVATE_BYTES,
            )?;
        }
        self.check_local(
            device,
            instance,
            items,
            instance.exchange_bytes(items, device.target()).unwrap_or(0),
        )
    }

    /// Checks that a group has room for its totals, and for `more` bytes beside its fixed arrays.
    pub fn check_local(
        &self,
        device: &OpenCl,
        instance: &Instance,
        items: usize,
        more: usize,
    ) -> Result<()> {
        let (fixed, totals) = (
            instance.local_bytes(),
            if self.fold.is_some() && !device.is_cpu { 8 * items } else { 0 },
        );
        limit("local memory", more.saturating_add(fixed + totals), fixed + self.spare_local_bytes)
    }
}

impl Entry {
    fn new(
        device: &OpenCl,
        instance: &Instance,
        program: &Program,
        point: &EntryPoint,
        variant: Variant,
        [tables, meeting]: [Option<&Mem>; 2],
    ) -> Result<Self> {
        let kernel = Kernel::new(program, &point.name)?;
        for (position, memory) in [
            point.records.zip(Some(&device.connection()?.records)),
            point.tables.zip(tables),
            point.meeting.map(|it| it.0).zip(meeting),
        ]
        .into_iter()
        .flatten()
        {
            // SAFETY: no other thread has the kernel yet, and the buffers outlive it.
            unsafe { kernel.set_memory(position, memory.1) }?;
        }
        let most_items = match (device.is_cpu, instance.is_grouped) {
            // The driver's limit counts threads, and here one runs the whole group.
            (true, true) => device.limits.max_group_items.min(instance.most_cpu_group_items()),
            (true, false) => device.most_items(&kernel)?.min(instance.most_cpu_group_items()),
            (false, _) => match variant.schedule.mapping {
                Some(mapping) if device.quirks.understates_kernel_limits => mapping.threads(),
                _ => device.most_items(&kernel)?,
            },
        };
        if !device.is_cpu {
            let bytes = device.kernel_number(&kernel, CL_KERNEL_PRIVATE_MEM_SIZE)?;
            limit("private memory in the compiled kernel", bytes, GPU_PRIVATE_BYTES)?;
        }
        let local_bytes = device.local_bytes(&kernel)?;
        Ok(Self {
            variant,
            kernel,
            most_items,
            local_bytes,
            locals: point.locals,
            groups: point.groups.clone(),
        })
    }
}

impl OpenCl {
    pub(super) fn processor(&self) -> Processor<'_> {
        Processor { limits: &self.limits, is_cpu: self.is_cpu }
    }

    pub(super) fn target(&self) -> Target {
        Target {
            is_gpu: !self.is_cpu,
            has_warps: self.has_warps,
            rounds_division_correctly: self.limits.rounds_division_correctly,
            has_64_bit_atomics: self.limits.has_64_bit_atomics,
            constant_memory: self.constant_memory,
            compute_units: self.limits.compute_units,
            local_bytes: self.limits.local_bytes,
            most_threads: self.limits.max_group_items.min(self.limits.max_group_size[0]),
        }
    }

    /// PoCL prints warnings unless told not to. A device that cannot round exactly refuses to.
    pub(super) fn options(&self, is_exact: bool) -> String {
        let rounding = is_exact && self.limits.rounds_division_correctly;
        format!("-w{}", if rounding { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" })
    }

    pub(super) fn cache_key(&self, options: &str, source: &str) -> String {
        format!("{}\n{options}\n{source}", self.identity)
    }

    fn kernel_number(&self, kernel: &Kernel, name: u32) -> Result<usize> {
        // SAFETY: the kernel and the device are live.
        unsafe { info!(self.api, clGetKernelWorkGroupInfo(kernel.1, self.device.0; name)) }
            .map(|bytes| number(&bytes) as usize)
    }

    pub(super) fn most_items(&self, kernel: &Kernel) -> Result<usize> {
        let most = self.kernel_number(kernel, CL_KERNEL_WORK_GROUP_SIZE)?;
        Ok(most.clamp(1, self.limits.max_group_items))
    }

    /// Counts a `__local` argument only once it has been set.
    pub(super) fn local_bytes(&self, kernel: &Kernel) -> Result<usize> {
        self.kernel_number(kernel, CL_KERNEL_LOCAL_MEM_SIZE)
    }

    /// Refuses a group above the limit that the driver gives for one kernel, where that is real.
    pub(super) fn check_kernel_limit(&self, group: [usize; 3], most_items: usize) -> Result<()> {
        let items: usize = group.iter().product();
        if items <= most_items || self.quirks.understates_kernel_limits {
            return Ok(());
        }
        Err(Error::refused(format_args!(
            "a group of {items} work-items ({group:?}) is too large: the driver's limit for this kernel is {most_items} work-items"
        )))
    }

    pub(super) fn check_group(&self, group: [usize; 3]) -> Result<()> {
        let (most_items, most_size) = (self.limits.max_group_items, self.limits.max_group_size);
        let items: usize = group.iter().product();
        if items <= most_items && group.iter().zip(most_size).all(|(size, most)| *size <= most) {
            return Ok(());
        }
        Err(Error::refused(format_args!(
            "a group of {items} work-items ({group:?}) is too large: the limit is {most_items} work-items, within {most_size:?}"
        )))
    }
}
