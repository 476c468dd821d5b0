//! Builds one of a kernel's programs, or loads it from the cache, and holds its entry points.

use super::disk_cache::{CACHE, hash};
use crate::backend::Backend;
use crate::backend::driven::Driven;
use crate::backend::driven::driver::{
    Abilities, BuildOptions, Driver, Kernel, Resources, TRIAL_GROUP,
};
use crate::backend::driven::memory::Owned;
use crate::kernel::Instance;
use crate::variant::Variant;
use crate::{Error, Result, limit};
use gpu_compiler::emit::EntryPoint;
use gpu_compiler::ir::SiteId;
use gpu_compiler::link;
use gpu_compiler::model::Obstacle;
use gpu_compiler::schedule::{GroupCount, Request};

/// Local memory that the driver and the vote may need.
const RESERVED_LOCAL_BYTES: usize = 64;

/// NVIDIA's limit for one thread. A launch above it fails only once it is queued.
const GPU_PRIVATE_BYTES: usize = 512 << 10;
/// No Vulkan driver has refused a thread this much.
const SAFE_PRIVATE_BYTES: usize = 4 << 10;
/// The most threads on one of NVIDIA's compute units.
const RESIDENT_THREADS: usize = 2048;

/// An entry point, which the driver knows as a `K`.
pub struct Entry<K> {
    pub variant: Variant,
    pub kernel: K,
    pub most_items: usize,
    /// The local memory that it takes apart from its arguments.
    pub local_bytes: usize,
    /// The position of the first of its local arguments that a launch sizes.
    pub locals: Option<usize>,
    /// How many groups it needs, if it is mapped.
    pub groups: Option<GroupCount>,
}

pub struct Built<D: Driver> {
    /// One for each variant that was asked for. Unless they are mapped, the first has the plain schedule.
    pub entries: Vec<Entry<D::Kernel>>,
    /// The checks that the fast ones keep, in order.
    pub checks: Vec<SiteId>,
    pub is_specialised: bool,
    /// Why none of them is interleaved, if the kernel is the cause.
    pub obstacle: Option<Obstacle>,
    pub finisher: Option<Entry<D::Kernel>>,
    /// Local memory that the entries leave for reductions.
    pub spare_local_bytes: usize,
    /// Whether its entries are told which part of each array is on the device.
    pub takes_held: bool,
    /// The buffer of constant tables, and that through which groups meet, if the entries have them.
    _buffers: [Option<Owned<D>>; 2],
    /// Tells this program and device from others.
    pub hash: u64,
}

impl<D: Driver> Built<D> {
    pub fn new(
        device: &Driven<D>,
        instance: &Instance,
        request: &Request,
        obstacle: Option<Obstacle>,
    ) -> Result<Self> {
        let (driver, limits) = (&device.driver, &device.abilities.limits);
        if !limits.has_f64 && instance.computes_with_f64() {
            return Err(Error::refused("the kernel uses `f64`, which the device lacks"));
        }
        let for_reductions = if instance.reduces() { 8 * (instance.arrays.len() + 1) } else { 0 };
        let local_bytes = limits.local_bytes.saturating_sub(RESERVED_LOCAL_BYTES + for_reductions);
        limit("local memory", instance.local_bytes(), local_bytes)?;

        let linked = link(instance, request).map_err(Error::refused)?;
        let held_bytes = if linked.takes_held { 8 * instance.arrays.len() } else { 0 };
        let argument_bytes = instance.argument_bytes() + held_bytes;
        limit("arguments and outer `let`s", argument_bytes, device.abilities.most_argument_bytes)?;
        if linked.needs_wide_atomics && !limits.has_64_bit_atomics {
            return Err(Error::refused(
                "the kernel needs 64-bit atomics, which the device lacks; without them a \
                 `#[reduce]` array of 64-bit integers can use `add`, `and`, `or` and `xor`",
            ));
        }
        if linked.needs_device_fences && !request.target.has_device_fences {
            return Err(Error::refused(
                "the kernel needs fences between work-groups, which the device lacks; without \
                 them the atomics of an array parameter must be `Relaxed`",
            ));
        }
        device.check_usable()?;
        #[cfg(feature = "testing")]
        crate::hooks::keep_texts(instance, request);
        #[cfg(all(feature = "testing", feature = "vulkan"))]
        crate::backend::driven::bystander::compile_too(instance, request);
        let upload = |bytes: &[u8]| Owned::holding(driver, bytes);
        let tables = linked.tables.as_deref().map(upload).transpose()?;
        let meeting = linked.entry_points.iter().filter_map(|it| Some(it.meeting?.1)).max();
        let meeting = meeting.map(|bytes| upload(&vec![0; bytes])).transpose()?;

        let options = driver.options(BuildOptions {
            approximates: instance.options.fast_math,
            contracts: linked.may_contract,
            most_registers: linked.most_registers,
            prefers_later_c: linked.prefers_later_c,
        });
        let key = device.cache_key(&options, &linked.code);
        let entries = |program: &D::Program| {
            let entry = |point, variant| {
                device.entry(instance, program, point, variant, [tables.as_ref(), meeting.as_ref()])
            };
            let variants = request
                .variants
                .iter()
                .map(|it| Variant { is_fast: !it.is_masked(), schedule: it.schedule() });
            let entries =
                linked.entry_points.iter().zip(variants).map(|(it, variant)| entry(it, variant));
            let finisher = linked.finisher.as_ref().map(|it| entry(it, Variant::CHECKED));
            Ok((entries.collect::<Result<Vec<_>>>()?, finisher.transpose()?))
        };
        let cached = CACHE.load(&key).and_then(|binary| {
            // SAFETY: the cache gives only intact entries, and the key names device and driver.
            unsafe { driver.load(&binary, &options) }.and_then(|it| entries(&it)).ok()
        });
        let (mut entries, finisher) = match cached {
            Some(entries) => entries,
            None => {
                log::info!("building kernel `{}`", instance.name());
                #[cfg(feature = "testing")]
                crate::hooks::count_build();
                let program = device.compile(&linked.code, &options)?;
                let entries = entries(&program)?;
                if let Some(Ok(binary)) = CACHE.is_on().then(|| driver.binary(&program)) {
                    CACHE.store(&key, &binary);
                }
                entries
            }
        };
        if let Some(group) = request.only_group {
            device.check_kernel_limit(group, entries[0].most_items)?;
            if device.abilities.understates_kernel_limits {
                entries.iter_mut().for_each(|entry| entry.most_items = group.iter().product());
            }
        }
        // A compiler may pad the `#[local]` arrays, or use local memory for its own ends.
        let declared = instance.local_bytes() + RESERVED_LOCAL_BYTES;
        let used =
            entries.iter().chain(&finisher).map(|it| it.local_bytes).fold(declared, usize::max);
        let room = limits.local_bytes.saturating_sub(for_reductions);
        limit("local memory in the compiled kernel", used, room)?;
        let (spare_local_bytes, hash) = (room - used, hash(key.as_bytes()));
        Ok(Self {
            entries,
            checks: request.kept.to_vec(),
            is_specialised: request.facts.is_some(),
            obstacle,
            finisher,
            spare_local_bytes,
            takes_held: linked.takes_held,
            _buffers: [tables, meeting],
            hash,
        })
    }

    /// Checks the memory that a group needs.
    pub fn check_group(
        &self,
        device: &Driven<D>,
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
            instance.exchange_bytes(items, device.abilities.target).unwrap_or(0),
        )
    }

    /// Checks that a group has room for its totals, and for `more` bytes beside its fixed arrays.
    pub fn check_local(
        &self,
        device: &Driven<D>,
        instance: &Instance,
        items: usize,
        more: usize,
    ) -> Result<()> {
        let (fixed, totals) = (
            instance.local_bytes(),
            if self.finisher.is_some() && !device.is_cpu { 8 * items } else { 0 },
        );
        limit("local memory", more.saturating_add(fixed + totals), fixed + self.spare_local_bytes)
    }
}

impl<D: Driver> Driven<D> {
    /// NVIDIA's drivers set private memory aside for every thread that the card could run at once.
    fn most_private_bytes(&self) -> usize {
        let Abilities { limits, target, .. } = &self.abilities;
        let share = limits.memory_bytes / 4 * 3 / (limits.compute_units * RESIDENT_THREADS);
        if target.has_warps { share.min(GPU_PRIVATE_BYTES) } else { GPU_PRIVATE_BYTES }
    }

    fn entry(
        &self,
        instance: &Instance,
        program: &D::Program,
        point: &EntryPoint,
        variant: Variant,
        [tables, meeting]: [Option<&Owned<D>>; 2],
    ) -> Result<Entry<D::Kernel>> {
        let kernel = self.driver.kernel(program, &point.name)?;
        let connection = self.connection()?;
        let fixed = [
            point.records.zip(Some(&connection.records)),
            point.log.zip(point.log.map(|_| connection.log(&self.driver)).transpose()?),
            point.tables.zip(tables),
            point.meeting.map(|it| it.0).zip(meeting),
        ];
        for (position, memory) in fixed.into_iter().flatten() {
            // SAFETY: no other thread has the kernel yet, and the buffers outlive it.
            unsafe { kernel.set_memory(position, memory.handle) }?;
        }
        if point.shared_bytes > 0 {
            // SAFETY: no other thread has the kernel yet.
            unsafe { kernel.set_shared(point.shared_bytes) }?;
        }
        let Resources { most_items, local_bytes, private_bytes } = self.resources(&kernel)?;
        let most_items = match (self.is_cpu, instance.is_grouped) {
            // The driver's limit counts threads, and here one runs the whole group.
            (true, true) => {
                self.abilities.limits.max_group_items.min(instance.most_cpu_group_items())
            }
            (true, false) => most_items.min(instance.most_cpu_group_items()),
            (false, _) => match variant.schedule.mapping {
                Some(mapping) if self.abilities.understates_kernel_limits => mapping.threads(),
                _ => most_items,
            },
        };
        if !self.is_cpu {
            limit(
                "private memory in the compiled kernel",
                private_bytes.max(point.private_bytes),
                self.most_private_bytes(),
            )?;
        }
        let has_local_arguments =
            point.locals.is_some() || instance.reduces() && point.groups.is_none();
        // Vulkan builds for each size of group, and refuses large arrays only then. A launch can fall back
        // only if that comes before its work.
        let on_trial =
            (point.private_bytes > SAFE_PRIVATE_BYTES).then(|| point.group.unwrap_or(TRIAL_GROUP));
        if let Some(group) = point.group.filter(|_| !has_local_arguments).or(on_trial) {
            // SAFETY: no other thread has the kernel yet.
            unsafe { kernel.expect(group) }?;
        }
        Ok(Entry {
            variant,
            kernel,
            most_items,
            local_bytes,
            locals: point.locals,
            groups: point.groups.clone(),
        })
    }
}
