//! Runs a launch on the plain device: whole, and with no setup or proof, so that a panic is Rust's own.

use super::Request;
use crate::backend::cpu::plain::PlainBody;
use crate::backend::{BoundArray, Submitted};
use crate::device::Submission;
use crate::ids::Item;
use crate::variant::{Reason, VariantUsed};
use crate::{Device, DeviceKind, Result};
use std::time::Instant;

/// Whether the request is for that device, which no launch falls back on.
#[inline]
pub fn is_bound(request: &Request, submission: Option<&Submission>) -> bool {
    let is_plain = |device: &Device| device.kind() == DeviceKind::Plain;
    Device::plain_exists()
        && match submission {
            Some(submission) => is_plain(submission.device()),
            None => matches!(request.bound_device(), Ok(Some(device)) if is_plain(&device)),
        }
}

/// # Safety
/// The arrays must be the request's, whole and in host memory, and nothing else may use them meanwhile.
pub unsafe fn run(request: &Request, arrays: &[BoundArray]) -> Result<Submitted> {
    let Request { instance, words, options, .. } = request;
    let (body, start) = (PlainBody::find(instance)?, options.is_profiled.then(Instant::now));
    let size = options.range.map_or([1; 3], |range| range.size);
    let group = options.group_size().unwrap_or([1; 3]);
    for pass in 0..options.passes {
        // SAFETY: the caller's promise, and a request's words suit its instance.
        unsafe { body.run(words, arrays, Item { ids: [0; 3], size, group, pass }) };
    }
    Ok(Submitted::finished(VariantUsed::all_checked(instance, Reason::PlainBody), start))
}
