//! Cuts a long command by time, since a system resets a card that keeps its display waiting for two seconds.

use super::gpu::Gpu;
use super::pipeline::Command;
use super::stream::Stream;
use crate::Result;
use crate::backend::driven::driver::Queue;
use crate::range::Tile;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// What one submission should take.
const SECONDS: f64 = 0.2;
/// The slowest GPUs do about this many operations in that time.
const FIRST_WORK: f64 = 2e9;
/// A measure of few groups says little of many.
const MOST_GROWTH: f64 = 16.0;

/// The bits of how much of one kernel's work has been seen to fit a submission.
pub struct Pace(AtomicU64);

impl Default for Pace {
    fn default() -> Self {
        Self(AtomicU64::new(FIRST_WORK.to_bits()))
    }
}

impl Pace {
    /// The share of a submission that so much work would take.
    pub fn load(&self, gpu: &Gpu, work: f64) -> f64 {
        let is_watched = gpu.card.may_drive_display;
        #[cfg(feature = "testing")]
        let is_watched = is_watched || crate::hooks::pretends_display();
        if is_watched { work / f64::from_bits(self.0.load(Relaxed)) } else { 0.0 }
    }

    /// Runs some groups at a time, and waits for each piece to learn how large the next can be.
    ///
    /// # Safety
    /// As for [`Queue::run`].
    pub unsafe fn run_in_pieces(
        &self,
        stream: &Stream,
        command: &Command,
        work: f64,
    ) -> Result<()> {
        let (mut left, of_a_group) =
            (vec![command.all_groups()], work / command.all_groups().items());
        stream.finish()?;
        while let Some(groups) = left.pop() {
            let work = of_a_group * groups.items();
            match groups.size().iter().rposition(|it| *it > 1) {
                Some(along) if self.load(stream.gpu, work) > 1.0 => {
                    left.extend(halves(groups, along))
                }
                _ => {
                    let started = Instant::now();
                    // SAFETY: the caller's promise.
                    unsafe { stream.dispatch(command, groups, 0.0) }
                        .and_then(|()| stream.finish())?;
                    let growth = (SECONDS / started.elapsed().as_secs_f64()).min(MOST_GROWTH);
                    self.0.store((work * growth).to_bits(), Relaxed);
                }
            }
        }
        Ok(())
    }
}

/// The later one first.
fn halves(groups: Tile, along: usize) -> [Tile; 2] {
    let (mut later, mut earlier) = (groups, groups);
    later.start[along] = groups.start[along].midpoint(groups.end[along]);
    earlier.end[along] = later.start[along];
    [later, earlier]
}
