//! An entry point's name, and the order of its arguments as `abi` gives it.

use crate::ir::{Param, Role};
use crate::schedule::{GroupCount, Lowered, Schedule, Variant};
use crate::template::print::ascii;
use crate::{Kernel, Target};

/// A function that the host launches.
#[derive(Default)]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// The position of the fault records among its arguments, if it takes them.
    pub records: Option<usize>,
    /// The same for the log.
    pub log: Option<usize>,
    /// The same for the buffer of constant tables.
    pub tables: Option<usize>,
    /// The position of the buffer through which its groups meet, and its bytes, which start as zeros.
    pub meeting: Option<(usize, usize)>,
    /// The position of the first of the local arguments that end the list, if it has any.
    pub locals: Option<usize>,
    /// The bytes of local memory that a launch must ask for besides its arguments. Through CUDA it then
    /// has no local argument.
    pub shared_bytes: usize,
    /// How many groups it needs, if it is mapped.
    pub groups: Option<GroupCount>,
    /// The size of those, if it takes only one.
    pub group: Option<[usize; 3]>,
    /// The bytes of a thread's arrays, where the driver does not tell them.
    pub private_bytes: usize,
    /// For each array of its function, the position of its argument if it has one.
    #[cfg_attr(not(feature = "spirv"), allow(dead_code))]
    pub(super) arrays: Vec<Option<usize>>,
    /// That of the local memory for collectives.
    pub(super) exchange: Option<usize>,
    /// Whether its group votes on faults.
    pub(super) votes: bool,
}

fn entry_name(kernel: &Kernel, variant: Option<Variant>) -> String {
    // Drivers name files after kernels.
    let mut name = format!("k_{:.40}_", ascii(kernel.name()));
    name += match variant {
        None => "fold",
        Some(Variant::AsWritten) => "as_written",
        Some(Variant::Masked) => "masked",
        Some(Variant::Tuned(_)) => "tuned",
    };
    let schedule = variant.map_or(Schedule::PLAIN, Variant::schedule);
    if let Some(mapping) = schedule.mapping {
        let threads = mapping.threads() * mapping.pieces();
        return format!("{name}_{}_by_{threads}", mapping.sides[0].items());
    }
    if schedule.is_interleaved() {
        name += &format!("_{}x{}", schedule.lanes[0], schedule.lanes[1]);
    }
    // Oclgrind gives a kernel the local arrays of each other one whose name begins with its own.
    match variant {
        Some(Variant::Tuned(_)) => name + if schedule.narrow { "_32" } else { "_64" },
        _ => name,
    }
}

impl EntryPoint {
    /// `has_tables` says that the program has a buffer of them.
    pub(super) fn of(
        kernel: &Kernel,
        target: Target,
        lowered: &Lowered,
        only_group: Option<[usize; 3]>,
        has_tables: bool,
    ) -> Self {
        let (function, is_variant) = (lowered.program.main(), lowered.variant.is_some());
        let ids = function.params.iter().filter_map(|param| match *param {
            Param::Array(id) => Some((id, function.arrays[id].role)),
            Param::Value(_) => None,
        });
        let (mut positions, mut arrays, mut meeting) =
            (1.., vec![None; function.arrays.len()], None);
        let mut take = |is_taken: bool| is_taken.then(|| positions.next())?;
        for (id, role) in ids.clone().filter(|it| !matches!(it.1, Role::Local(_))) {
            arrays[id] = take(true);
            if let Role::Meeting(words) = role {
                meeting = arrays[id].zip(Some(4 * words));
            }
        }
        let records = take(is_variant && (lowered.can_fault || kernel.has_open_loops));
        let log = take(records.is_some() && kernel.prints);
        let tables = take(is_variant && has_tables);
        let mut locals = None;
        for (id, _) in ids.filter(|it| matches!(it.1, Role::Local(_)) && is_variant) {
            arrays[id] = take(kernel.written.main().sized_position(id).is_some());
            locals = locals.or(arrays[id]);
        }
        let exchange = take(is_variant && kernel.exchange_bytes(1, target).is_some());
        Self {
            name: entry_name(kernel, lowered.variant),
            records,
            log,
            tables,
            meeting,
            locals: locals.or(exchange),
            shared_bytes: 0,
            groups: lowered.groups.clone(),
            group: lowered
                .mapping()
                .map(|it| [it.threads(), 1, 1])
                .or(only_group.filter(|_| is_variant)),
            private_bytes: 0,
            arrays,
            exchange,
            votes: kernel.has_barriers(target) && lowered.can_fault,
        }
    }

    /// The one of the self-test, which takes its inputs and its answers.
    pub(super) fn of_self_test() -> Self {
        Self { name: "self_test".to_owned(), ..Self::default() }
    }
}
