//! What stencils in tiles pass to each other. A group has its own copy of that, so none may store an element
//! that another could still load.

use super::places::digits;
use super::{Group, Reason, Use};
use crate::ir::{ArrayId, Role};

/// What a member other than the last writes to an array.
#[derive(Clone, PartialEq)]
pub struct Stage {
    pub array: ArrayId,
    pub writer: usize,
    pub last_reader: usize,
    /// Which local array has it.
    pub local: usize,
    /// Whether the cells that the writer lacks must be loaded, and whether its own must be stored.
    pub is_loaded: bool,
    pub is_stored: bool,
}

impl Stage {
    /// Whether the array means this stage in a member.
    pub fn is_used_by(&self, member: usize) -> bool {
        (self.writer..=self.last_reader).contains(&member)
    }
}

/// The stages of one array, and whether the kernel can do without that.
pub fn of(group: &Group, array: ArrayId) -> Result<(Vec<Stage>, bool), Reason> {
    let (life, uses, last) = (group.arrays[array], group.uses(array), group.members.len() - 1);
    let crossing = Reason::crossing(&uses);
    let writers = Vec::from_iter(uses.iter().filter(|it| it.role == Role::Write));
    let Some(first) = writers.first().filter(|it| it.position < last) else {
        return group.conflicts(array)?.map_or(Ok((Vec::new(), false)), |_| Err(crossing));
    };
    let final_writer = writers[writers.len() - 1];

    let is_replaced =
        |it: &Use| it.footprint.is_overwritten && it.footprint.window.len() == life.len;
    let is_fresh = life.is_zeros && writers.len() == 1;
    let are_whole = writers.iter().all(|it| is_replaced(it));
    let are_alike = writers.iter().all(|it| set_the_same_elements(it, first));
    let next = Vec::from_iter(group.next.iter().flat_map(|it| it.uses(array, last + 1)));
    let is_overwritten = matches!(&next[..], [it] if is_replaced(it) || (are_alike && set_the_same_elements(it, first)));
    let is_stored = life.is_needed && !is_overwritten && final_writer.position < last;
    let (is_read_first, is_changed) =
        (uses[0].role == Role::Read, is_stored || final_writer.position == last);
    if !(is_fresh || are_whole || are_alike)
        || (is_read_first && is_changed)
        || !uses.iter().all(|it| it.reach.is_plain)
    {
        return Err(crossing);
    }

    let is_loaded = !life.is_zeros && !are_whole;
    let lives = uses.chunk_by(|_, next| next.role == Role::Read);
    let stages =
        lives.filter(|it| it[0].role == Role::Write && it[0].position < last).map(|life| {
            let (writer, last_reader) = (life[0].position, life[life.len() - 1].position);
            let is_stored = is_stored && writer == final_writer.position;
            Stage { array, writer, last_reader, local: 0, is_loaded, is_stored }
        });
    Ok((stages.collect(), !(life.is_needed || is_read_first || is_loaded || is_changed)))
}

/// Whether each work-item of two members sets one element, the same in both, and reads none.
fn set_the_same_elements(one: &Use, other: &Use) -> bool {
    let elements = |it: &Use| match it.reach.indices[..] {
        [index] if it.role == Role::Write && it.reach.is_plain && it.reach.only_fills() => {
            Some((index.offsets.exact()?, digits(&index, it.member.size)))
        }
        _ => None,
    };
    elements(one).is_some_and(|it| Some(it) == elements(other))
}
