//! A kernel with its types, constants and helpers filled in: what proofs and programs are made from.
#![cfg(feature = "link")]

mod memory;
mod numbering;
mod unscheduled;
mod usage;

pub use unscheduled::{KeptTotal, Unscheduled};

pub(crate) use numbering::Numbering;
pub(crate) use usage::Pattern;
pub use usage::{Part, Usage};

use crate::analysis::{self, aggregate_bytes};
use crate::ir::*;
use crate::template::Template;
use crate::{Options, ScalarType, Target, Type, abi};
use once_cell::race::{OnceBool, OnceBox};

/// The macro's C for each of the first functions, unless a pass has changed that function since.
pub(crate) type Templates = Vec<Option<(Template, Numbering)>>;

/// A kernel, and all that can be said of it before a launch.
pub struct Kernel {
    /// The code as it was written.
    pub written: Program,
    pub(crate) templates: Templates,
    /// The code after inlining and simplifying. Proofs number sites as this does.
    pub program: Program,
    /// What its syntax says.
    pub options: Options,
    /// The arrays that the caller passes, then the `#[local]` ones.
    pub arrays: Vec<ArrayParam>,
    /// The name and type of each scalar argument, and then of each value that the setup exports.
    pub values: Vec<(String, Type)>,
    /// Whether the items of a group know of each other.
    pub is_grouped: bool,
    /// Whether it or a helper has a site that prints.
    pub prints: bool,
    /// How many more than two words the message of one of its faults can have.
    pub(crate) more_words: usize,
    /// What keeps its loops from a schedule in every launch.
    pub(crate) unscheduled: Option<Unscheduled>,
    /// The size of the widest value that a collective combines, or 0.
    pub(crate) collective_bytes: usize,
    /// What its loops have in common.
    pub loops: Loops,
    /// One more than the highest dimension whose global id the body reads.
    pub used_dimensions: usize,
    /// Whether data that a fault has spoilt could keep one of its loops going.
    pub(crate) has_open_loops: bool,
    /// Whether each pass may have its own range and exported values.
    pub setup_reads_pass: bool,
    /// Whether the body asks for the pass.
    pub reads_pass: bool,
    /// The arrays whose elements the setup may read.
    pub setup_reads: Vec<ArrayId>,
    /// Every check that the body has.
    pub sites: Vec<SiteId>,
    /// Those that depend on data, which a fast CPU body keeps.
    pub data_sites: Vec<SiteId>,
    /// An upper bound on the arrays and tuples that one work-item holds.
    pub private_bytes: usize,
    /// The same for the arrays and tuples that its expressions give, if no two share memory.
    pub temporary_bytes: usize,
    /// What each work-item needs where one thread runs a whole group.
    pub bytes_in_a_group: usize,
    /// Only launches whose items may share elements need these.
    usages: OnceBox<Vec<Usage>>,
    is_oblivious: OnceBool,
    /// Each launch on a device that flushes denormals asks for these.
    uses_f32: OnceBool,
    computes_with_f64: OnceBool,
}

/// One of a kernel's arrays.
pub struct ArrayParam {
    /// The user's name for it.
    pub name: String,
    /// What the kernel does with it.
    pub role: Role,
    /// The type of its elements.
    pub element: Type,
    /// The length of a `#[local]` array.
    pub local_len: Option<LocalLen>,
    /// For a `#[reduce]` parameter: the check that its result fits, if it has one.
    pub overflow: Option<SiteId>,
    /// For bins: whether each update must go straight to the array, with no copy between.
    pub is_updated_in_place: bool,
    /// For a `#[reduce]` parameter: whether CPU bodies update it with plain loads and stores.
    pub is_plain_on_host: bool,
    /// Whether a group's CPU body may run another item between a load of it and the use of that.
    pub(crate) is_held_between_lanes: bool,
    /// Whether the body asks for its length.
    pub(crate) is_measured: bool,
}

/// The length of a `#[local]` array.
#[derive(Clone, Copy)]
pub enum LocalLen {
    /// Its type gives it.
    Fixed(usize),
    /// It is this one among the words of a launch's values, which the setup exports.
    Word(usize),
}

impl LocalLen {
    /// The length in a launch with these words.
    pub fn given(self, words: &[u64]) -> usize {
        match self {
            Self::Fixed(len) => len,
            Self::Word(at) => words[at] as usize,
        }
    }
}

/// What a kernel's loops have in common.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Loops {
    /// There are none: wider accesses help.
    None,
    /// One has the same iterations for all work-items, which can share it and its loads.
    Shared,
    /// The work-items go their own ways.
    Separate,
}

impl Kernel {
    /// Works out the other fields. The caller gives `loops` and `bytes_in_a_group`, which take a pass.
    pub(crate) fn described(
        written: Program,
        program: Program,
        templates: Templates,
        options: Options,
        (loops, bytes_in_a_group): (Loops, usize),
    ) -> Self {
        let (main, mut overflows) = (written.main(), vec![None; written.main().arrays.len()]);
        each_stmt(&program.main().body, &mut |stmt| {
            if let Stmt::Accumulate(id, _, site)
            | Stmt::Bin(Element { array: ArrayRef::Param(id), .. }, _, site) = stmt
            {
                overflows[*id] = overflows[*id].or(*site);
            }
        });
        let mut measured = Vec::new();
        each_expr(&program.main().body, &mut |expr| {
            if let ExprKind::Len(ArrayRef::Param(id)) = expr.kind {
                measured.push(id);
            }
        });
        let words =
            main.value_params().map(|var| written.type_of(main.variables[var].ty).word_count());
        let first_len = words.sum::<usize>() - main.setup.as_ref().map_or(0, |it| it.sized.len());
        let mut collective_bytes = 0;
        each_stmt(&main.body, &mut |stmt| {
            if let Stmt::Collective(it) = stmt {
                collective_bytes = written.type_of(it.operands[0].ty).size().max(collective_bytes);
            }
        });
        let arrays = main.arrays.iter().enumerate().map(|(id, array)| ArrayParam {
            is_measured: matches!(array.role, Role::Bins(_))
                || measured.contains(&id) && !matches!(array.role, Role::Local(_)),
            name: array.name.clone(),
            role: array.role,
            overflow: overflows[id],
            is_updated_in_place: matches!(array.role, Role::Bins(it) if array.element.scalar().is_none()
                && written.type_of(array.element).is_chosen_by(it)),
            is_plain_on_host: main.plain_reductions.iter().any(|it| it.0 == id),
            is_held_between_lanes: false,
            element: written.type_of(array.element),
            local_len: match (array.role, main.sized_position(id)) {
                (_, Some(at)) => Some(LocalLen::Word(first_len + at)),
                (Role::Local(whole), None) => Some(LocalLen::Fixed(written.array_len(whole))),
                _ => None,
            },
        });
        let values = main.value_params().map(|var| &main.variables[var]);
        let values = values.map(|it| (it.name.clone().unwrap_or_default(), written.type_of(it.ty)));
        let setup = main.setup.as_ref().map(|setup| setup.body.clone()).unwrap_or_default();
        let mut setup_reads_pass = false;
        each_expr(&setup, &mut |expr| {
            setup_reads_pass |= matches!(expr.kind, ExprKind::Id(Id::Pass, _))
        });
        let mut temporaries = Vec::new();
        for block in written.functions.iter().map(|function| &function.body).chain([&setup]) {
            each_expr(block, &mut |expr| temporaries.push(expr.ty));
        }
        let variables = written.functions.iter().flat_map(|it| &it.variables).map(|it| it.ty);
        let private_bytes = aggregate_bytes(&written, variables);
        let mut more_words = 0;
        for function in &written.functions {
            each_stmt(&function.body, &mut |stmt| match stmt {
                Stmt::Fail(site, words) if written.sites[*site].stream().is_none() => {
                    more_words = words.len().saturating_sub(2).max(more_words)
                }
                _ => {}
            });
        }
        let dimensions = main.ids().into_iter().filter(|(id, _)| *id == Id::Global);
        Self {
            arrays: arrays.collect(),
            values: values.collect(),
            is_grouped: main.is_grouped(),
            prints: written.prints(),
            more_words,
            unscheduled: Unscheduled::of(&program),
            collective_bytes,
            loops,
            used_dimensions: dimensions.map(|(_, dimension)| dimension + 1).max().unwrap_or(1),
            has_open_loops: analysis::has_open_loops(&program),
            setup_reads_pass,
            reads_pass: main.ids().iter().any(|it| it.0 == Id::Pass),
            usages: OnceBox::new(),
            is_oblivious: OnceBool::new(),
            uses_f32: OnceBool::new(),
            computes_with_f64: OnceBool::new(),
            setup_reads: analysis::arrays_loaded(&written, &setup).into_iter().collect(),
            sites: program.live_sites(),
            data_sites: analysis::data_sites(&program),
            private_bytes,
            temporary_bytes: aggregate_bytes(&written, temporaries),
            bytes_in_a_group,
            options,
            templates,
            program,
            written,
        }
    }

    /// The user's name for it.
    pub fn name(&self) -> &str {
        &self.written.main().name
    }

    /// Whether it is in loop style.
    pub fn has_setup(&self) -> bool {
        self.written.main().setup.as_ref().is_some_and(|it| it.dimensions > 0)
    }

    /// How many dimensions its range can have. A nest has one for each loop, and a closure for each id.
    pub(crate) fn most_dimensions(&self) -> usize {
        self.options.dimensions.unwrap_or(3)
    }

    /// Whether a setup must give the lengths of `#[local]` arrays.
    pub fn has_sized_arrays(&self) -> bool {
        self.written.main().setup.as_ref().is_some_and(|it| !it.sized.is_empty())
    }

    /// Whether the items of a group are threads of the device, which wait for each other.
    pub(crate) fn has_barriers(&self, target: Target) -> bool {
        self.is_grouped && target.is_gpu
    }

    /// Whether one thread of the device runs a whole group as lanes.
    pub(crate) fn runs_groups_as_lanes(&self, target: Target) -> bool {
        self.is_grouped && !target.is_gpu
    }

    /// Whether it has a `#[reduce]` parameter.
    pub fn reduces(&self) -> bool {
        self.arrays.iter().any(|array| array.role.reduction().is_some())
    }

    /// Whether it has a `#[reduce]` scalar.
    pub fn has_totals(&self) -> bool {
        self.arrays.iter().any(|array| matches!(array.role, Role::Total(_)))
    }

    /// Whether such a scalar holds a float, so that like launches must keep one order of operations.
    pub fn has_float_total(&self) -> bool {
        let is_float = |it: &ArrayParam| it.element.scalars().iter().any(|it| it.is_float());
        self.arrays.iter().any(|it| matches!(it.role, Role::Total(_)) && is_float(it))
    }

    /// Whether like launches must keep one order of their floats' operations.
    pub fn has_order(&self) -> bool {
        self.has_float_total() || self.options.reorder
    }

    /// What it and its helpers do with one of its arrays.
    pub fn usage(&self, array: ArrayId) -> &Usage {
        &self.usages.get_or_init(|| Box::new(Usage::of_each_array(self)))[array]
    }

    /// Whether a launch's numbers alone decide which elements its work-items touch.
    pub(crate) fn is_oblivious(&self) -> bool {
        self.is_oblivious.get_or_init(|| analysis::is_oblivious(self.program.main()))
    }

    /// Whether a device's code has an `f32`.
    pub fn uses_f32(&self) -> bool {
        self.uses_f32.get_or_init(|| analysis::uses_type(&self.written, ScalarType::F32))
    }

    /// Whether that code does more with an `f64` than to move it.
    pub fn computes_with_f64(&self) -> bool {
        self.computes_with_f64
            .get_or_init(|| analysis::computes_with(&self.written, ScalarType::F64))
    }

    /// The mask that has a masked variant make these checks.
    pub fn mask(&self, sites: &[SiteId]) -> u64 {
        sites.iter().fold(0, |mask, site| mask | abi::check_bit(self.program.sites[*site].origin))
    }

    /// Whether a variant that keeps these checks must look at its thread's fault. The items of a
    /// group must also stop after an earlier launch's.
    pub(crate) fn can_stop(&self, kept: &[SiteId]) -> bool {
        !kept.is_empty() || (self.is_grouped && self.has_open_loops)
    }
}
