//! Runs work-items one after another, and reports two that collide on an element.

use super::frame;
use crate::backend::Job;
use crate::body::{AccessMode, Context, Observer, Site};
use crate::kernel::Role;
use crate::range::Tile;
use crate::variant::{FormUsed, Hindrance};
use crate::{Error, ErrorKind, Result};
use std::collections::HashMap;

#[derive(Clone, Copy)]
struct Touch {
    item: [usize; 3],
    group: usize,
    /// How many barriers the group had passed.
    phase: usize,
    writes: bool,
    site: Site,
}

impl Touch {
    fn is_unordered_with(&self, other: &Self) -> bool {
        self.item != other.item && (self.group != other.group || self.phase == other.phase)
    }
}

/// Groups run in turn, so these few touches stand for all that an element has had.
#[derive(Default)]
struct History {
    write: Option<Touch>,
    first_read: Option<Touch>,
    /// By the last two different work-items that read it.
    recent_reads: [Option<Touch>; 2],
}

struct Checker<'a> {
    job: &'a Job<'a>,
    histories: HashMap<(usize, usize), History>,
    tile: Tile,
    group: usize,
    phase: usize,
    item: [usize; 3],
    race: Option<Error>,
}

/// # Safety
/// The job's blocks must be host memory that holds the footprints of its proof.
pub unsafe fn run(job: &Job) -> Result<FormUsed> {
    let frame = frame::of(job, |id| match job.instance.arrays[id].role {
        Role::Write | Role::Local(_) => AccessMode::Observed(id as u32),
        _ => AccessMode::Direct,
    });
    let (tile, item) = (job.tile, job.tile.start);
    let mut checker =
        Checker { job, histories: HashMap::new(), tile, group: 0, phase: 0, item, race: None };
    for (number, tile) in
        job.tile.pieces(if job.instance.is_grouped { frame.group } else { [1; 3] }).enumerate()
    {
        (checker.tile, checker.group, checker.item) = (tile, number, tile.start);
        let mut cx = Context::new(&job.instance.kept_constants, Some(&mut checker));
        // SAFETY: the caller's promise; one thread runs the checked body.
        let _ = unsafe { (job.instance.cpu.checked)(&frame, &tile, &mut cx) };
        let outcome = cx.outcome().map_err(|fault| job.instance.error_of(fault));
        // A race can be what led to a fault.
        checker.race.take().map_or(outcome, Err)?;
    }
    Ok(FormUsed::all_checked(job.instance, Hindrance::RaceCheck))
}

impl Checker<'_> {
    fn report(&self, array: usize, index: usize, touches: [Touch; 2]) -> Error {
        let dimensions =
            self.job.size.iter().rposition(|size| *size > 1).map_or(1, |last| last + 1);
        let [first, second] = touches.map(|Touch { item, writes, site, .. }| {
            let id = if dimensions == 1 {
                item[0].to_string()
            } else {
                format!("{:?}", &item[..dimensions])
            };
            format!(
                "work-item {id} {} it at {}:{}",
                if writes { "writes" } else { "reads" },
                site.details().file,
                site.details().line
            )
        });
        let name = &self.job.instance.arrays[array].name;
        Error::new(
            ErrorKind::Race,
            format_args!(
                "data race on `{name}[{index}]`: {first}, and {second}, with no barrier between them"
            ),
        )
    }
}

impl Observer for Checker<'_> {
    fn touch(
        &mut self,
        array: usize,
        index: usize,
        element: *mut u8,
        writes: bool,
        site: Site,
    ) -> *mut u8 {
        let touch = Touch { item: self.item, group: self.group, phase: self.phase, writes, site };
        let history = self.histories.entry((array, index)).or_default();
        let is_local = self.job.instance.arrays[array].local_len.is_some();
        if is_local && history.write.is_some_and(|write| write.group != touch.group) {
            *history = History::default();
        }
        let reads = [history.first_read, history.recent_reads[0], history.recent_reads[1]];
        let mut rivals =
            history.write.into_iter().chain(reads.into_iter().flatten().filter(|_| writes));
        let rival = rivals.find(|earlier| earlier.is_unordered_with(&touch));
        if writes {
            history.write = Some(touch);
        } else {
            history.first_read.get_or_insert(touch);
            if history.recent_reads[0].is_some_and(|last| last.item != touch.item) {
                history.recent_reads[1] = history.recent_reads[0];
            }
            history.recent_reads[0] = Some(touch);
        }
        if let Some(rival) = rival.filter(|_| self.race.is_none()) {
            self.race = Some(self.report(array, index, [rival, touch]));
        }
        element
    }

    fn enter(&mut self, lane: usize) {
        self.item = self.tile.piece([1; 3], lane).start;
    }

    fn barrier(&mut self) {
        self.phase += 1;
    }
}
