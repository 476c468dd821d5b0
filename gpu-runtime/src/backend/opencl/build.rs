//! Builds an instance's program, or loads it from the cache, and holds its entry points.

use super::OpenCl;
use super::api::{Kernel, Mem, Program, call, create, info, number, text};
use super::arguments::BoundArguments;
use crate::backend::Backend;
use crate::backend::common::choice::{self, Processor};
use crate::backend::common::disk_cache::{CACHE, hash};
use crate::backend::common::exit::{busy, guard_exit};
use crate::backend::common::launch_cache::LaunchCache;
use crate::backend::common::tuner::Tuner;
use crate::kernel::{Instance, Role};
use crate::source::{
    CPU_GROUP_PRIVATE_BYTES, HEADER_WORDS, Target, Variant, entry_name, fold_name, link,
    most_cpu_group_items, records_position,
};
use crate::value::ScalarType;
use crate::{Error, ErrorKind, Result, limit};
use opencl3::kernel::{CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Mutex;

/// Local memory that the driver and the vote may need.
const RESERVED_LOCAL_BYTES: usize = 64;

pub struct Built {
    /// The checked entry, then the plain fast one, then the others.
    pub entries: Vec<Entry>,
    pub fold: Option<Entry>,
    /// Local memory that the entries leave for reductions.
    pub spare_local_bytes: usize,
    /// The buffer that the entries read constant tables from, if they have one.
    _tables: Option<Mem>,
    /// Held from setting a kernel's arguments until it is queued.
    pub state: Mutex<State>,
}

pub type Entry = choice::Entry<Kernel>;

pub struct State {
    /// The bytes of the `Launch` struct.
    pub launch: Vec<u8>,
    pub arguments: BoundArguments,
    pub launches: LaunchCache,
    pub tuner: Tuner,
}

impl Built {
    /// With `only_group`, the program takes groups of no other size.
    pub fn new(
        device: &OpenCl,
        instance: &Instance,
        only_group: Option<[usize; 3]>,
    ) -> Result<Self> {
        let limits = &device.limits;
        if instance.uses(ScalarType::F64) && !limits.has_f64 {
            return Err(Error::refused("the kernel uses `f64`, which the device lacks"));
        }
        let for_reductions = if instance.reduces() { 8 * (instance.arrays.len() + 1) } else { 0 };
        let local_bytes = limits.local_bytes.saturating_sub(RESERVED_LOCAL_BYTES + for_reductions);
        limit("local memory", instance.local_bytes(), local_bytes)?;
        limit("arguments and outer `let`s", argument_bytes(instance), device.most_argument_bytes)?;
        let variants = Variant::all(instance, device.target());
        #[cfg(feature = "testing")]
        let variants = crate::hooks::limited(variants);
        let linked = link(instance, &variants, device.target(), only_group);
        if linked.needs_wide_atomics && !limits.has_64_bit_atomics {
            return Err(Error::refused(
                "the kernel needs 64-bit atomics, which the device lacks; without them a \
                 `#[reduce]` array of 64-bit integers can use `add`, `and`, `or` and `xor`",
            ));
        }
        device.check_usable()?;
        let upload = |tables| Mem::read_only(&device.connection()?.context, tables);
        let tables = linked.tables.as_deref().map(upload).transpose()?;

        let options = device.options(!instance.kernel.fast_math);
        let key = device.cache_key(&options, &linked.text);
        let entries = |program: &Program| {
            let entries = variants
                .iter()
                .map(|it| Entry::of_variant(device, instance, program, *it, tables.as_ref()));
            let has_totals =
                instance.arrays.iter().any(|array| matches!(array.role, Role::Total(_)));
            let fold = has_totals.then(|| {
                Entry::new(device, instance, program, &fold_name(instance), Variant::CHECKED)
            });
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
        if let Some(group) = only_group {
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
        let state = Mutex::new(State {
            launch: Vec::new(),
            arguments: BoundArguments::default(),
            launches: LaunchCache::default(),
            tuner: Tuner::new(hash(key.as_bytes())),
        });
        Ok(Self { entries, fold, spare_local_bytes: room - used, _tables: tables, state })
    }

    /// Checks the memory that a group needs.
    pub fn check_group(
        &self,
        device: &OpenCl,
        instance: &Instance,
        group: [usize; 3],
    ) -> Result<()> {
        let items: usize = group.iter().product();
        if device.is_cpu && instance.is_grouped() {
            limit(
                "private memory in a group",
                instance.bytes_in_a_group() * items,
                CPU_GROUP_PRIVATE_BYTES,
            )?;
        }
        if self.fold.is_some() && !device.is_cpu {
            let local_bytes = instance.local_bytes();
            limit("local memory", local_bytes + 8 * items, local_bytes + self.spare_local_bytes)?;
        }
        Ok(())
    }
}

fn argument_bytes(instance: &Instance) -> usize {
    let main = instance.main();
    let values: usize =
        main.values().map(|(param, _)| main.types[param.slot].size().next_multiple_of(8)).sum();
    8 * (HEADER_WORDS + 3 + 4 * instance.arrays.len()) + values
}

impl Entry {
    fn of_variant(
        device: &OpenCl,
        instance: &Instance,
        program: &Program,
        variant: Variant,
        tables: Option<&Mem>,
    ) -> Result<Self> {
        let entry = Self::new(device, instance, program, &entry_name(instance, variant), variant)?;
        let mut position = records_position(instance);
        if variant.uses_records(instance) {
            // SAFETY: no other thread has the kernel yet, and the records outlive it.
            unsafe { entry.kernel.set_memory(position, device.connection()?.records.1) }?;
            position += 1;
        }
        if let Some(tables) = tables {
            // SAFETY: no other thread has the kernel yet, and `Built` keeps the tables with it.
            unsafe { entry.kernel.set_memory(position, tables.1) }?;
        }
        Ok(entry)
    }

    fn new(
        device: &OpenCl,
        instance: &Instance,
        program: &Program,
        name: &str,
        variant: Variant,
    ) -> Result<Self> {
        let kernel = Kernel::new(program, name)?;
        let most_items = match (device.is_cpu, instance.is_grouped()) {
            // The driver's limit counts threads, and here one runs the whole group.
            (true, true) => device.limits.max_group_items.min(most_cpu_group_items(instance)),
            (true, false) => device.most_items(&kernel)?.min(most_cpu_group_items(instance)),
            (false, _) => device.most_items(&kernel)?,
        };
        let local_bytes = device.local_bytes(&kernel)?;
        Ok(Self { variant, kernel, most_items, local_bytes })
    }
}

impl OpenCl {
    pub(super) fn processor(&self) -> Processor<'_> {
        Processor { limits: &self.limits, is_cpu: self.is_cpu }
    }

    fn target(&self) -> Target {
        Target {
            is_gpu: !self.is_cpu,
            rounds_division_correctly: self.limits.rounds_division_correctly,
            has_64_bit_atomics: self.limits.has_64_bit_atomics,
            constant_memory: self.constant_memory,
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

    pub(super) fn most_items(&self, kernel: &Kernel) -> Result<usize> {
        // SAFETY: the kernel and the device are live.
        let bytes = unsafe {
            info!(
                self.api,
                clGetKernelWorkGroupInfo(kernel.1, self.device.0; CL_KERNEL_WORK_GROUP_SIZE)
            )
        }?;
        Ok((number(&bytes) as usize).clamp(1, self.limits.max_group_items))
    }

    /// Counts a `__local` argument only once it has been set.
    pub(super) fn local_bytes(&self, kernel: &Kernel) -> Result<usize> {
        // SAFETY: the kernel and the device are live.
        unsafe { info!(self.api, clGetKernelWorkGroupInfo(kernel.1, self.device.0; CL_KERNEL_LOCAL_MEM_SIZE)) }
            .map(|bytes| number(&bytes) as usize)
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

    pub(super) fn build(&self, source: &str, options: &str) -> Result<Program> {
        #[cfg(feature = "testing")]
        let source = &crate::hooks::edited(source);
        assert!(!source.is_empty(), "a length of 0 tells the driver to look for a terminator");
        let (context, start, len) =
            (self.connection()?.context.1, source.as_ptr().cast(), source.len());
        // SAFETY: the one string has this length, which is not 0.
        let handle = unsafe {
            create!(
                self.api,
                clCreateProgramWithSource(context, 1, &raw const start, &raw const len)
            )
        }?;
        // SAFETY: the new program has no owner.
        self.compile(unsafe { Program::adopt(self.api, handle) }, options)
    }

    /// # Safety
    /// The binary must be intact, and made for this device and driver.
    pub(super) unsafe fn load(&self, binary: &[u8], options: &str) -> Result<Program> {
        let (context, start, len) = (self.connection()?.context.1, binary.as_ptr(), binary.len());
        let device = &raw const self.device.0;
        // SAFETY: the caller's promise; each list has one member.
        let handle = unsafe {
            create!(
                self.api,
                clCreateProgramWithBinary(
                    context,
                    1,
                    device,
                    &raw const len,
                    &raw const start,
                    null_mut()
                )
            )
        }?;
        // SAFETY: the new program has no owner.
        self.compile(unsafe { Program::adopt(self.api, handle) }, options)
    }

    fn compile(&self, program: Program, options: &str) -> Result<Program> {
        let options = CString::new(options).map_err(Error::refused)?;
        let (device, options) = (&raw const self.device.0, options.as_ptr());
        let built = busy(|| {
            // SAFETY: the program and the one device are live, and the options are terminated.
            unsafe {
                call!(self.api, clBuildProgram(program.1, 1, device, options, None, null_mut()))
            }
        });
        guard_exit();
        built.map_err(|error| self.with_log(&program, error)).map(|()| program)
    }

    /// Adds the compiler's log to the error of a failed build.
    fn with_log(&self, program: &Program, error: Error) -> Error {
        if error.kind() != ErrorKind::Build {
            return error;
        }
        // SAFETY: the program and the device are live.
        let log = unsafe {
            info!(self.api, clGetProgramBuildInfo(program.1, self.device.0; CL_PROGRAM_BUILD_LOG))
        };
        let log = text(&log.unwrap_or_default());
        Error::new(ErrorKind::Build, format_args!("the OpenCL build failed: {error}\n{log}"))
    }
}

impl Program {
    /// Some drivers compile when they are asked for this.
    pub fn binary(&self) -> Result<Vec<u8>> {
        busy(|| self.read_binary())
    }

    fn read_binary(&self) -> Result<Vec<u8>> {
        // SAFETY: the program is live.
        let size =
            number(&unsafe { info!(self.0, clGetProgramInfo(self.1; CL_PROGRAM_BINARY_SIZES)) }?);
        let mut binary = vec![0u8; size as usize];
        let mut start = binary.as_mut_ptr();
        if size == 0 {
            return Err(Error::new(
                ErrorKind::Driver,
                "the driver gives no binary for its programs",
            ));
        }
        // SAFETY: the program has one device, and `start` has room for that one's binary.
        unsafe {
            call!(
                self.0,
                clGetProgramInfo(
                    self.1,
                    CL_PROGRAM_BINARIES,
                    size_of_val(&start),
                    (&raw mut start).cast(),
                    null_mut()
                )
            )
        }?;
        Ok(binary)
    }
}
