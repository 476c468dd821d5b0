//! Gives the `#[reduce]` arguments of a launch their first values.

use super::Request;
use crate::Result;
use crate::array::ArgumentKind;
use crate::backend::Move;
use crate::kernel::{ArrayParam, Role};

/// The bytes of one element, if the parameter is a reduction.
fn start(param: &ArrayParam) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    param.element.lay_out(&mut &param.element.fresh_start(param.role.reduction()?)[..], &mut bytes);
    Some(bytes)
}

/// Does nothing unless the launch starts afresh. A refusal changes no argument, so it must come before this.
pub fn restart_host_arrays(request: &Request) {
    for (param, argument) in request.named_arrays().filter(|_| request.options.is_afresh) {
        if let (ArgumentKind::Host(array), Some(start)) = (argument, start(param)) {
            // SAFETY: the launch has borrowed a reduction mutably, and no device has it yet.
            let all = unsafe { array.bytes_mut(&param.element) };
            all.chunks_exact_mut(start.len()).for_each(|element| element.copy_from_slice(&start));
        }
    }
}

/// With `device_restarts_totals` the totals are left to the entry point that finishes them.
pub fn restart_buffers(request: &Request, device_restarts_totals: bool) -> Result<()> {
    request.buffers().try_for_each(|(param, part)| {
        let (memory, size) = (&part.storage.memory, param.element.size());
        match (param.role, start(param)) {
            (Role::Bins(_), Some(start)) => {
                let (at, bytes) = (part.offset * size, part.len * size);
                // A driver fills only with a pattern as wide as a scalar.
                let pattern = match param.element.scalar() {
                    Some(_) => Some(&start[..]),
                    None => start.iter().all(|it| *it == start[0]).then(|| &start[..1]),
                };
                // SAFETY: the launch may write the part, whose elements are values like this one.
                unsafe {
                    match pattern {
                        Some(pattern) => memory.queue(at, bytes, Move::Fill(pattern)),
                        None => memory.write(at, start.repeat(part.len).as_ptr(), bytes),
                    }
                }
            }
            // SAFETY: the launch may write the part, which is one such value.
            (_, Some(start)) if !device_restarts_totals => unsafe {
                memory.write(part.offset * size, start.as_ptr(), size)
            },
            _ => Ok(()),
        }
    })
}
