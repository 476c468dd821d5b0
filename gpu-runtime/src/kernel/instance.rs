//! A kernel with its generics filled in: what launches, proofs and back ends work from.
#![deny(unsafe_code)]

use super::{Assumptions, Function, KernelCode, KernelDefinition, Linker, Role, Shape, Site};
use crate::body::{Bodies, KeptConstant};
use crate::sync::Registry;
use crate::value::{ScalarType, Type};
use std::any::TypeId;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most sets of values that a kernel's changing constants may have. Each costs a build.
const MOST_VALUES: usize = 64;

/// The instances of one kernel. Each is made once, and lives as long as the process.
pub type Instances = Registry<TypeId, Instance>;

pub struct Instance {
    /// How many instances were made before it: its place in a [`PerInstance`](super::PerInstance).
    pub(super) id: usize,
    pub(crate) kernel: &'static KernelDefinition,
    /// The kernel, then every helper that it reaches, each with the number of its first site.
    pub(crate) functions: Vec<(&'static Function, usize)>,
    /// The arrays that the caller passes, then the `#[local]` ones.
    pub(crate) arrays: Vec<ArrayParam>,
    /// An upper bound on the arrays and tuples that one work-item holds.
    pub(crate) private_bytes: usize,
    /// The same for the arrays and tuples that its expressions give, if each has its own place.
    pub(crate) temporary_bytes: usize,
    pub(crate) cpu: Bodies,
    /// Why it cannot run: one of its names does not mean what the macro took it for.
    broken_assumption: Option<&'static str>,
    /// The constants that may change, as this instance read them.
    pub(crate) kept_constants: Vec<KeptConstant>,
    /// The same kernel with other values for those.
    next: OnceLock<&'static Instance>,
}

pub struct ArrayParam {
    pub(crate) name: &'static str,
    pub(crate) role: Role,
    pub(crate) element: ScalarType,
    /// The length of a `#[local]` array.
    pub(crate) local_len: Option<usize>,
}

impl Instance {
    /// The instance for the present values of the kernel's constants, and why it cannot run.
    #[inline]
    pub(crate) fn of<K: KernelCode>(
        assumptions: impl Assumptions,
    ) -> (&'static Self, Option<&'static str>) {
        let make = || {
            let mut linker = Linker::default();
            let main = K::describe(&mut linker);
            let broken_assumption = assumptions().or(linker.broken_assumption);
            Self { broken_assumption, ..Self::new(K::kernel(), main, Bodies::of::<K>()) }
        };
        let first = K::kernel().instances.get(TypeId::of::<K>(), make);
        match first.kept_constants.is_empty() {
            true => (first, first.broken_assumption),
            false => first.current(&make),
        }
    }

    fn current(&'static self, make: &dyn Fn() -> Self) -> (&'static Self, Option<&'static str>) {
        let mut instance = self;
        for _ in 0..MOST_VALUES {
            let functions = instance.functions.iter();
            if functions.flat_map(|(it, _)| &it.constants).all(|it| it.is_current()) {
                return (instance, instance.broken_assumption);
            }
            let mut is_new = false;
            instance = instance.next.get_or_init(|| {
                is_new = true;
                Box::leak(Box::new(make()))
            });
            if is_new {
                return (instance, instance.broken_assumption);
            }
        }
        let advice = "a static that it reads through a `Deref` has had too many values; pass the value as a parameter";
        (self, Some(advice))
    }

    pub(crate) fn new(kernel: &'static KernelDefinition, main: Function, cpu: Bodies) -> Self {
        let main = &*Box::leak(Box::new(main));
        let mut functions = vec![(main, 0)];
        let (mut next, mut sites) = (0, main.definition.sites.len());
        while let Some(&(caller, _)) = functions.get(next) {
            for &callee in &caller.callees {
                if !functions.iter().any(|(known, _)| std::ptr::eq(*known, callee)) {
                    functions.push((callee, sites));
                    sites += callee.definition.sites.len();
                }
            }
            next += 1;
        }
        let arrays = main.arrays().map(|param| ArrayParam {
            name: param.name,
            role: param.role,
            element: main.scalar(param.slot),
            local_len: match param.role {
                Role::Local(slot) => Some(main.types[slot].len()),
                _ => None,
            },
        });
        let variables = functions.iter().flat_map(|(function, _)| {
            function.definition.variables.iter().map(|slot| &function.types[*slot])
        });
        let aggregates = variables.filter(|ty| ty.scalar().is_none());
        let private_bytes = aggregates.map(Type::size).fold(0, usize::saturating_add);
        let temporaries = functions.iter().flat_map(|(function, _)| {
            let mentioned = function.types.iter().zip(function.definition.mentions);
            mentioned
                .filter(|(ty, _)| ty.scalar().is_none())
                .map(|(ty, count)| ty.size().saturating_mul(*count))
        });
        let temporary_bytes = temporaries.fold(0, usize::saturating_add);
        let kept_constants = functions.iter().flat_map(|(function, _)| {
            let constants = function.constants.iter().enumerate();
            constants.filter_map(|(id, it)| Some((function.code, id, it.kept.as_deref()?)))
        });
        static MADE: AtomicUsize = AtomicUsize::new(0);
        Self {
            id: MADE.fetch_add(1, Relaxed),
            kernel,
            kept_constants: kept_constants.collect(),
            broken_assumption: None,
            next: OnceLock::new(),
            arrays: arrays.collect(),
            functions,
            private_bytes,
            temporary_bytes,
            cpu,
        }
    }

    pub(crate) fn main(&self) -> &'static Function {
        self.functions[0].0
    }

    pub(crate) fn name(&self) -> &'static str {
        self.main().definition.name
    }

    pub(crate) fn is_grouped(&self) -> bool {
        self.kernel.shape == Shape::Grouped
    }

    pub(crate) fn reduces(&self) -> bool {
        self.arrays.iter().any(|array| array.role.reduction().is_some())
    }

    pub(crate) fn has_open_loops(&self) -> bool {
        self.functions.iter().any(|(function, _)| function.definition.has_open_loops)
    }

    pub(crate) fn first_site(&self, function: &Function) -> usize {
        self.functions.iter().find(|(known, _)| std::ptr::eq(*known, function)).map_or(0, |it| it.1)
    }

    /// Every site, in the order of their numbers.
    pub(crate) fn sites(&self) -> impl Iterator<Item = (&'static Function, &'static Site)> {
        let of = |&(function, _): &(&'static Function, usize)| {
            function.definition.sites.iter().map(move |site| (function, site))
        };
        self.functions.iter().flat_map(of)
    }

    /// The sites that a variant checks, with their numbers.
    pub(crate) fn kept_sites(&self, fast: bool) -> impl Iterator<Item = (usize, &'static Site)> {
        let mut fully_checked = Vec::new();
        Self::find_fully_checked(self.main(), fast, &mut fully_checked, &mut Vec::new());
        self.sites().enumerate().filter_map(move |(number, (function, site))| {
            let is_kept = !site.provable || fully_checked.contains(&std::ptr::from_ref(function));
            (is_kept && function.can_fault(site)).then_some((number, site))
        })
    }

    fn find_fully_checked(
        function: &Function,
        fast: bool,
        fully_checked: &mut Vec<*const Function>,
        seen_fast: &mut Vec<*const Function>,
    ) {
        let seen = if fast { &mut *seen_fast } else { &mut *fully_checked };
        if seen.contains(&std::ptr::from_ref(function)) {
            return;
        }
        seen.push(function);
        for (callee, provable) in function.callees.iter().zip(function.definition.provable_calls) {
            Self::find_fully_checked(callee, fast && *provable, fully_checked, seen_fast);
        }
    }

    /// The private memory of a work-item, with the scalars that it keeps across barriers.
    pub(crate) fn bytes_in_a_group(&self) -> usize {
        let main = self.main();
        let carried = main.definition.carried.iter().filter(|_| self.is_grouped());
        let scalars = carried.filter_map(|slot| main.types[*slot].scalar());
        self.private_bytes.saturating_add(scalars.map(ScalarType::size).sum())
    }

    pub(crate) fn local_bytes(&self) -> usize {
        let bytes =
            |array: &ArrayParam| Some(array.local_len?.saturating_mul(array.element.size()));
        self.arrays.iter().filter_map(bytes).fold(0, usize::saturating_add)
    }

    pub(crate) fn uses(&self, ty: ScalarType) -> bool {
        self.functions.iter().any(|(function, _)| function.types.iter().any(|it| it.holds(ty)))
    }
}
