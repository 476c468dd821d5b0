//! Fills and copies that stay on a device.

use super::{BufferView, BufferViewMut};
use crate::array::ArgumentKind;
use crate::device::{Claim, Pending, Submission};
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
    if from.storage.device() != device {
        return from.storage.take_fault().and_then(|()| copy());
    }
    let mut submission = Submission::open_to_leave(device)?;
    let (inherited, queued) = (submission.depend_on(&from.storage.faults).err(), copy());
    submission.leave([&into.storage.faults].into_iter(), inherited);
    queued.and(device.backend().flush())
}

pub fn to_vec_later<T: Element>(view: BufferView<T>) -> Pending<Vec<T>> {
    if !view.device().backend().queues_work() {
        return Pending::ready(view.to_vec());
    }
    let faults = Arc::clone(&view.0.storage.faults);
    match view.try_clone() {
        Ok(copy) => Pending::after_queue(view.device(), move || {
            copy.to_vec().inspect_err(|it| faults.forget(it))
        }),
        Err(error) => Pending::ready(Err(error)),
    }
}
