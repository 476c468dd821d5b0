//! The faults of a fused kernel that only leaves notes of them. A kernel of one work-item runs after it, and
//! faults in its place. The host then reads the note that this one has chosen.

use super::written::{Backing, Place, Sketch};
use crate::device::Storage;
use crate::kernel::Culprit;
use crate::steps::Source;
use crate::value::Words;
use crate::{Device, Error, Result};
use gpu_compiler::fusion::{NOTE_WORDS, renumbered};
use gpu_macros::kernel;

/// Copies the earliest note to the first place, unless an earlier execution has.
#[kernel]
fn report(notes: &mut [u32]) {
    for note in 1..notes.len() / NOTE_WORDS {
        if notes[0] == 0 && notes[note * NOTE_WORDS] != 0 {
            for word in 0..NOTE_WORDS {
                notes[word] = notes[note * NOTE_WORDS + word];
            }
        }
    }
    assert!(notes[0] == 0, "a fused task has faulted");
}

/// The notes of a kernel with so many members.
pub fn place(members: usize) -> Place {
    Place { backing: Backing::Notes, offset: 0, len: (members + 1) * NOTE_WORDS }
}

/// The launch that must follow a fused one, if that leaves notes.
pub fn reporter(fused: &Sketch) -> Option<Sketch> {
    let places = vec![*fused.places.last().filter(|it| it.backing == Backing::Notes)?];
    let request = report(&mut [0u32; 0]).over(1).request;
    let (instance, options) = (request.instance, request.options);
    Some(Sketch { instance, words: Words::new(), options, places, chunked: None })
}

/// For each fused launch of a sequence that leaves notes: its first task, its sketch and their memory.
#[derive(Default)]
pub struct Notes(Vec<(usize, Sketch, Storage)>);

impl Notes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where a launch leaves its notes, if it does.
    pub fn of(&mut self, fused: &Sketch, task: usize, device: &Device) -> Result<Option<Source>> {
        let Some(&Place { backing: Backing::Notes, len, .. }) = fused.places.last() else {
            return Ok(None);
        };
        let is_its = |(own, known, _): &&(usize, Sketch, Storage)| {
            *own == task
                && std::ptr::eq(known.instance, fused.instance)
                && known.options.range == fused.options.range
        };
        let known = self.0.iter().find(is_its).map(|it| it.2.clone());
        let storage = known.map(Ok).unwrap_or_else(|| {
            let storage = Storage::allocate(device, len, size_of::<u32>(), true);
            storage.inspect(|it| self.0.push((task, fused.clone(), it.clone())))
        })?;
        Ok(Some(Source::Shared { storage, offset: 0, len }))
    }

    /// Puts the noted fault in the place of a reporter's.
    pub fn explain(self, (task, error): (usize, Error)) -> (usize, Error) {
        if self.is_empty() {
            return (task, error);
        }
        let sites = &report(&mut [0u32; 0]).request.instance.written.sites;
        let is_reported = sites.iter().any(|it| error.file() == Some(&it.file));
        let mut suspects = self.0.iter().filter(|it| it.0 == task && is_reported);
        let noted = suspects.find_map(|(_, fused, notes)| read(fused, task, notes).transpose());
        noted.map_or((task, error), |it| it.unwrap_or_else(|error| (task, error)))
    }
}

/// The fault in the first note, with its own task.
fn read(fused: &Sketch, task: usize, notes: &Storage) -> Result<Option<(usize, Error)>> {
    let mut note = [0u32; NOTE_WORDS];
    // SAFETY: notes are `u32`s, and the part is as long as one.
    unsafe { notes.first(NOTE_WORDS).read(note.as_mut_ptr()) }?;
    let Some(range) = fused.options.range.filter(|_| note[0] != 0) else { return Ok(None) };
    let [first, second, number] =
        [2, 4, 6].map(|at| u64::from(note[at]) | u64::from(note[at + 1]) << 32);
    let item = renumbered([number as usize, 0, 0], [range.size, [1; 3]]);
    let culprit = Culprit { task, instance: fused.instance, site: note[1] as usize, item };
    Ok(culprit.fault(&[first, second]))
}
