//! Fills and copies that stay on a device.

use super::{BufferView, BufferViewMut};
use crate::array::ArgumentKind;
use crate::device::{Access, Claim, Pending, QueuedFault, Submission, Use};
use crate::{Element, Error, Result};
use gpu_macros::kernel;
use std::sync::Arc;

#[kernel]
pub fn fill<T: Element>(value: T, elements: &mut [T]) {
    #[parallel]
    for i in 0..elements.len() {
        elements[i] = value;
    }
}

/// `source` must be that of an array of `T`.
pub fn copy<T: Element>(source: ArgumentKind, target: &mut BufferViewMut<T>) -> Result<()> {
    let (into, len) = (target.0, source.len());
    let from = match source {
        _ if len != into.len => {
            return Err(Error::refused(format_args!(
                "`copy_from` was given {len} elements for a buffer of {}",
                into.len
            )));
        }
        ArgumentKind::Buffer(part) => part,
        ArgumentKind::Host(it) => {
            // SAFETY: the argument borrows a slice of `T`.
            return target.write(0, unsafe { std::slice::from_raw_parts(it.start.cast(), len) });
        }
        _ => {
            return Err(Error::refused(
                "`copy_from` cannot read a graph's array; use `Plan::download`",
            ));
        }
    };
    let (_claim, device) = (Claim::of([(from, false), (into, true)])?, into.storage.device());
    // SAFETY: both hold `T`s and are claimed, and the borrows keep them apart.
    let copy = || unsafe { into.copy_from(from, size_of::<T::Stored>()) };
    let uses = || [Use(from, Access::Read), Use::rewriting(into)].into_iter();
    if from.storage.device() != device {
        uses().try_for_each(Use::check)?;
        return copy().map(|()| Use::rewriting(into).complete());
    }
    let mut submission = Submission::open_to_leave(device)?;
    // Spoilt elements are copied too, since a new buffer holds no valid ones.
    let (inherited, queued) = (submission.depend_on(uses()), copy());
    submission.leave(uses(), inherited.and(queued.clone())).and(queued)?;
    device.backend().flush()
}

/// The elements, or the fault that has spoilt them.
type Found<T> = Result<Vec<T>, Arc<QueuedFault>>;

pub fn to_vec_later<T: Element>(view: BufferView<T>) -> Pending<Found<T>, Vec<T>> {
    let find = |view: BufferView<T>| match view.0.storage.settled_fault()? {
        Some(fault) => Ok(Err(fault)),
        None => view.to_vec().map(Ok),
    };
    let deliver = |found: Found<T>| found.map_err(|fault| fault.give());
    if !view.device().backend().queues_work() {
        return Pending::ready(find(view), deliver);
    }
    match view.try_clone() {
        Ok(copy) => Pending::after_queue(view.device(), move || find(copy.view(..)?), deliver),
        Err(error) => Pending::ready(Err(error), deliver),
    }
}
