//! Builds an instance's program, or loads it from the cache, and holds its entry points.

use super::OpenCl;
use super::api::{Kernel, Program, call, create, info, number, text};
use super::cache::{CACHE, hash};
use super::exit::{busy, guard_exit};
use super::given::Given;
use super::recent::Recent;
use super::self_test;
use super::tuner::Tuner;
use crate::kernel::{Instance, Role};
use crate::source::{
    CPU_GROUP_PRIVATE_BYTES, HEADER_WORDS, Variant, entry_name, fold_name, link,
    most_cpu_group_items, records_position,
};
use crate::value::ScalarType;
use crate::{Error, ErrorKind, Result, limit};
use opencl3::kernel::CL_KERNEL_WORK_GROUP_SIZE;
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
    /// Local memory that the `#[local]` arrays leave for reductions.
    pub spare_local_bytes: usize,
    /// Held from setting a kernel's arguments until it is queued.
    pub state: Mutex<State>,
}

pub struct Entry {
    pub variant: Variant,
    pub kernel: Kernel,
    pub most_items: usize,
}

pub struct State {
    /// The bytes of the `Launch` struct.
    pub launch: Vec<u8>,
    pub given: Given,
    pub recent: Recent,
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
        let variants = Variant::all(instance, !device.is_cpu);
        #[cfg(feature = "testing")]
        let variants = crate::testing::limited(variants);
        let linked = link(instance, &variants, !device.is_cpu, only_group);
        if linked.needs_wide_atomics && !limits.has_64_bit_atomics {
            return Err(Error::refused("the kernel needs 64-bit atomics, which the device lacks"));
        }
        device.self_test.get(|| self_test::run(device))?;

        let options = device.options(!instance.kernel.fast_math);
        let key = device.cache_key(&options, &linked.text);
        let entries = |program: &Program| {
            let entries = variants
                .iter()
                .map(|it| Entry::of_variant(device, instance, program, *it, only_group));
            let has_totals =
                instance.arrays.iter().any(|array| matches!(array.role, Role::Total(_)));
            let fold = has_totals.then(|| {
                Entry::new(device, instance, program, &fold_name(instance), Variant::CHECKED)
            });
            Ok((entries.collect::<Result<_>>()?, fold.transpose()?))
        };
        let cached = CACHE
            .load(&key)
            .and_then(|binary| device.load(&binary, &options).and_then(|it| entries(&it)).ok());
        let (entries, fold) = match cached {
            Some(entries) => entries,
            None => {
                log::info!("building kernel `{}`", instance.name());
                #[cfg(feature = "testing")]
                crate::testing::count_build();
                let program = device.build(&linked.text, &options)?;
                if let Some(Ok(binary)) = CACHE.is_on().then(|| program.binary()) {
                    CACHE.store(&key, &binary);
                }
                entries(&program)?
            }
        };
        let state = Mutex::new(State {
            launch: Vec::new(),
            given: Given::default(),
            recent: Recent::default(),
            tuner: Tuner::new(hash(key.as_bytes())),
        });
        Ok(Self { entries, fold, spare_local_bytes: local_bytes - instance.local_bytes(), state })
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
        only_group: Option<[usize; 3]>,
    ) -> Result<Self> {
        let entry = Self::new(device, instance, program, &entry_name(instance, variant), variant)?;
        if variant.uses_records(instance) {
            entry.kernel.set_memory(records_position(instance), device.connection()?.records.1)?;
        }
        let most_items = only_group.map_or(entry.most_items, |group| group.iter().product());
        Ok(Self { most_items, ..entry })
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
        Ok(Self { variant, kernel, most_items })
    }
}

impl OpenCl {
    /// PoCL prints warnings unless told not to. A device that cannot round exactly refuses to.
    pub(super) fn options(&self, is_exact: bool) -> String {
        let rounding = is_exact && self.limits.rounds_division_correctly;
        format!("-w{}", if rounding { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" })
    }

    pub(super) fn cache_key(&self, options: &str, source: &str) -> String {
        format!("{}\n{options}\n{source}", self.identity)
    }

    pub(super) fn most_items(&self, kernel: &Kernel) -> Result<usize> {
        let bytes = info!(
            self.api,
            clGetKernelWorkGroupInfo(kernel.1, self.device.0, CL_KERNEL_WORK_GROUP_SIZE)
        )?;
        Ok((number(&bytes) as usize).clamp(1, self.limits.max_group_items))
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
        let (context, start, len) =
            (self.connection()?.context.1, source.as_ptr().cast(), source.len());
        let handle = create!(
            self.api,
            clCreateProgramWithSource(context, 1, &raw const start, &raw const len)
        )?;
        self.compile(Program(self.api, handle), options)
    }

    pub(super) fn load(&self, binary: &[u8], options: &str) -> Result<Program> {
        let (context, start, len) = (self.connection()?.context.1, binary.as_ptr(), binary.len());
        let device = &raw const self.device.0;
        let handle = create!(
            self.api,
            clCreateProgramWithBinary(
                context,
                1,
                device,
                &raw const len,
                &raw const start,
                null_mut()
            )
        )?;
        self.compile(Program(self.api, handle), options)
    }

    fn compile(&self, program: Program, options: &str) -> Result<Program> {
        let options = CString::new(options).map_err(Error::refused)?;
        let (device, options) = (&raw const self.device.0, options.as_ptr());
        let built = busy(|| {
            call!(self.api, clBuildProgram(program.1, 1, device, options, None, null_mut()))
        });
        guard_exit();
        match built {
            Err(error) if error.kind() == ErrorKind::Build => {
                let log = info!(
                    self.api,
                    clGetProgramBuildInfo(program.1, self.device.0, CL_PROGRAM_BUILD_LOG)
                );
                let log = text(&log.unwrap_or_default());
                Err(Error::new(
                    ErrorKind::Build,
                    format_args!("the OpenCL build failed: {error}\n{log}"),
                ))
            }
            built => built.map(|()| program),
        }
    }
}

impl Program {
    /// Some drivers compile when they are asked for this.
    pub fn binary(&self) -> Result<Vec<u8>> {
        busy(|| self.read_binary())
    }

    fn read_binary(&self) -> Result<Vec<u8>> {
        let size = number(&info!(self.0, clGetProgramInfo(self.1, CL_PROGRAM_BINARY_SIZES))?);
        let mut binary = vec![0u8; size as usize];
        let mut start = binary.as_mut_ptr();
        if size == 0 {
            return Err(Error::new(
                ErrorKind::Driver,
                "the driver gives no binary for its programs",
            ));
        }
        call!(
            self.0,
            clGetProgramInfo(
                self.1,
                CL_PROGRAM_BINARIES,
                size_of_val(&start),
                (&raw mut start).cast(),
                null_mut()
            )
        )?;
        Ok(binary)
    }
}
