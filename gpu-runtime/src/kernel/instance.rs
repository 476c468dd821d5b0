//! A kernel with its generics filled in: what launches, proofs and back ends work from.
#![deny(unsafe_code)]

use super::{Ancestry, Assumptions, Constant, Function, KernelCode, Linker, linked_kernel};
use crate::body::{Bodies, Definition, KeptConstant};
use crate::sync::Registry;
use crate::{Error, Result};
use gpu_compiler::{Companion, Guarded, Guards, Kernel, Marks, OnDevice, RaceSite};
use once_cell::race::OnceBox;
use std::any::TypeId;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most sets of values that a kernel's changing constants may have. Each costs a build.
const MOST_VALUES: usize = 64;

/// The instances of one kernel. Each is made once, and lives as long as the process.
pub type Instances = Registry<TypeId, Instance>;

/// The compiler's [`Kernel`], with what only this process has of it.
pub struct Instance {
    /// How many instances were made before it: its place in a [`PerInstance`](super::PerInstance).
    pub(super) id: usize,
    kernel: Kernel,
    /// `None` if it was made at run time, since only a macro can make CPU bodies.
    cpu: Option<Bodies>,
    /// The file and line of a closure.
    pub(super) closure_at: Option<(&'static str, u32)>,
    /// Whether its items are the user's, unlike those of a prologue or a [`Companion`].
    pub(super) has_work_items: bool,
    /// If a device runs it in another's place: that one, and the sites that show its races.
    pub(super) guarding: Option<(&'static Instance, Vec<RaceSite>)>,
    guarded: Registry<Guards, GuardedInstance>,
    /// Why it cannot run: one of its names does not mean what the macro took it for.
    broken_assumption: Option<&'static str>,
    /// The constants that may change, as this instance read them.
    changing: Vec<&'static Constant>,
    /// The values of those constants and of the converted tables, for CPU bodies.
    pub(crate) kept_constants: Vec<KeptConstant>,
    /// The same kernel with other values for the constants that may change.
    next: OnceBox<Instance>,
    on_device: OnceBox<Option<SetupOnDevice>>,
    pub(crate) ancestry: Ancestry,
}

/// A loop-style kernel whose setup reads its arrays on the device.
pub struct SetupOnDevice {
    /// A kernel of one work-item that runs first, and how many words it leaves in one more array.
    pub prologue: Option<(Instance, usize)>,
    /// It takes that array last.
    pub nest: Instance,
}

/// The compiler's [`Guarded`].
pub struct GuardedInstance {
    pub instance: Instance,
    /// Each reduction that has a [`Companion`], with that.
    pub companions: Vec<(usize, Instance)>,
    pub marks: Option<Marks>,
}

impl GuardedInstance {
    pub fn race_sites(&self) -> &[RaceSite] {
        self.instance.guarding.as_ref().map_or(&[], |it| &it.1)
    }
}

impl std::ops::Deref for Instance {
    type Target = Kernel;

    #[inline]
    fn deref(&self) -> &Kernel {
        &self.kernel
    }
}

impl Instance {
    /// The instance for the present values of the kernel's constants, and why it cannot run.
    #[inline]
    pub(crate) fn of<K: KernelCode>(
        assumptions: impl Assumptions,
    ) -> (&'static Self, Option<&'static str>) {
        let make = || {
            let mut linker = Linker::default();
            linker.position::<K>(&assumptions);
            Self::linked(linker, K::definition(), Bodies::of::<K>(), K::CLOSURE_AT)
        };
        let first = K::instances().get(&TypeId::of::<K>(), make);
        match first.changing.is_empty() {
            true => (first, first.broken_assumption),
            false => first.current(&make),
        }
    }

    fn current(&'static self, make: &dyn Fn() -> Self) -> (&'static Self, Option<&'static str>) {
        let mut instance = self;
        for _ in 0..MOST_VALUES {
            if instance.changing.iter().all(|it| it.is_current()) {
                return (instance, instance.broken_assumption);
            }
            let mut is_new = false;
            instance = instance.next.get_or_init(|| {
                is_new = true;
                Box::new(make())
            });
            if is_new {
                return (instance, instance.broken_assumption);
            }
        }
        let advice = "a static that it reads through a `Deref` has had too many values; pass the value as a parameter";
        (self, Some(advice))
    }

    fn linked(
        linker: Linker,
        definition: &Definition,
        cpu: Bodies,
        closure_at: Option<(&'static str, u32)>,
    ) -> Self {
        let (mut units, mut changing, mut kept_constants) = (Vec::new(), Vec::new(), Vec::new());
        for Function { code, constants, filled } in linker.functions {
            units.push(filled);
            for (id, constant) in
                constants.into_iter().enumerate().filter(|(_, it)| it.kept.is_some())
            {
                let constant: &'static Constant = Box::leak(Box::new(constant));
                changing.extend(constant.reader.and(Some(constant)));
                kept_constants.extend(constant.kept.as_deref().map(|value| (code, id, value)));
            }
        }
        let (kernel, broken_assumption) = match linked_kernel(linker.broken_assumption, units) {
            Ok(kernel) => (kernel, None),
            Err(refusal) => (Kernel::empty(definition.unit()), Some(refusal)),
        };
        Self {
            cpu: Some(cpu),
            closure_at,
            broken_assumption,
            changing,
            kept_constants,
            ..Self::new(kernel)
        }
    }

    /// An instance that is made at run time. Only a device with a driver can run it.
    pub(crate) fn new(kernel: Kernel) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        Self {
            id: MADE.fetch_add(1, Relaxed),
            kernel,
            cpu: None,
            closure_at: None,
            has_work_items: true,
            guarding: None,
            guarded: Registry::new(),
            broken_assumption: None,
            changing: Vec::new(),
            kept_constants: Vec::new(),
            next: OnceBox::new(),
            on_device: OnceBox::new(),
            ancestry: Ancestry::default(),
        }
    }

    pub(crate) fn fused(kernel: Kernel, ancestry: Ancestry) -> Self {
        Self { ancestry, ..Self::new(kernel) }
    }

    #[inline]
    pub(crate) fn cpu_bodies(&self) -> Result<&Bodies> {
        let lack = "the kernel was made at run time, so it has no code for the host";
        self.cpu.as_ref().ok_or_else(|| Error::refused(lack))
    }

    /// `None` unless its setup reads arrays, and its range needs none of their elements.
    #[inline]
    pub(crate) fn setup_on_device(&self) -> Option<&SetupOnDevice> {
        if self.setup_reads.is_empty() {
            return None;
        }
        let make = || {
            let OnDevice { prologue, nest } = self.with_setup_on_device()?;
            let prologue = prologue.map(|(kernel, words)| (self.derived(kernel, false), words));
            Some(SetupOnDevice { prologue, nest: self.derived(nest, true) })
        };
        self.on_device.get_or_init(|| Box::new(make())).as_ref()
    }

    /// What a device runs in its place, for launches that need these guards.
    pub(crate) fn guarded_by(&'static self, guards: Guards) -> &'static GuardedInstance {
        self.guarded.get(&guards, || {
            let Guarded { kernel, companions, marks, race_sites } = self.kernel.guarded(&guards);
            let derived = |Companion { array, kernel }| (array, self.derived(kernel, false));
            GuardedInstance {
                instance: Self {
                    guarding: Some((self, race_sites)),
                    ancestry: self.ancestry.clone(),
                    ..self.derived(kernel, true)
                },
                companions: companions.into_iter().map(derived).collect(),
                marks,
            }
        })
    }

    fn derived(&self, kernel: Kernel, has_work_items: bool) -> Self {
        Self { closure_at: self.closure_at, has_work_items, ..Self::new(kernel) }
    }
}
