//! Words the error of two work-items that collide.
#![deny(unsafe_code)]

use super::Instance;
use crate::error::FaultPlace;
use crate::{Error, ErrorKind};
use gpu_compiler::ir::Site;

/// The most lines that are named for an access whose own is not known.
const MOST_LINES: usize = 4;

/// One side of a race.
#[derive(Clone, Copy)]
pub struct Toucher {
    pub item: [usize; 3],
    pub site: &'static Site,
    pub writes: bool,
}

impl Instance {
    /// `finder` is the access that showed the race, and `rival` the earlier one if that is known.
    pub(crate) fn race(
        &self,
        (array, index): (usize, usize),
        finder: Toucher,
        rival: Option<Toucher>,
    ) -> Error {
        let show = |Toucher { item, site, writes }: Toucher| {
            let verb = if writes { "writes" } else { "reads" };
            format!("work-item {} {verb} it at {}:{}", self.show_ids(item), site.file, site.line)
        };
        let (first, second) = match rival {
            Some(rival) => (show(rival), show(finder)),
            None => (show(finder), self.possible_rivals(array, finder.writes)),
        };
        let (name, is_local) = (&self.arrays[array].name, self.arrays[array].local_len.is_some());
        let advice = match (self.is_grouped, self.usage(array).is_read()) {
            _ if is_local => ", with no barrier between them; add a `barrier()`, or use atomics",
            (true, _) => {
                ", with no barrier between them; add a `barrier()` if they are of one group, and \
                 otherwise write to a second array"
            }
            (false, true) => {
                "; write the results to a second array, or combine the items' values with \
                 `#[reduce]` or atomics"
            }
            (false, false) => {
                "; give each work-item its own elements, or first choose one item for each with \
                 `#[reduce(min)]`"
            }
        };
        let (Toucher { site, item, .. }, kernel) = (finder, self.title());
        Error::placed(
            ErrorKind::Race,
            format!("in {kernel}: data race on `{name}[{index}]`: {first}, and {second}{advice}"),
            FaultPlace { file: &site.file, line: site.line, work_item: Some(item) },
        )
    }

    /// Where another item may have collided with a load or a store.
    fn possible_rivals(&self, array: usize, with_store: bool) -> String {
        let (usage, mut lines) = (self.usage(array), Vec::new());
        for touch in usage.touches.iter().filter(|it| it.writes || with_store) {
            let site = touch.site.map(|it| &self.program.sites[it]);
            lines.extend(
                site.map(|it| format!("{}:{}", it.file, it.line)).filter(|it| !lines.contains(it)),
            );
        }
        if lines.len() > MOST_LINES {
            lines.splice(MOST_LINES.., ["another line".to_owned()]);
        }
        let verb = if with_store && usage.is_read() { "reads or writes" } else { "writes" };
        format!("another {verb} it at {}", lines.join(" or "))
    }
}
