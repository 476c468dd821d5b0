//! Runs the part of a loop-style kernel that comes before its `#[parallel]` loops, or
//! works out the lengths of `#[local]` arrays.

use super::Request;
use crate::array::ArgumentKind;
use crate::backend::cpu::with_enough_stack;
use crate::body::{Access, AccessMode, Context, Fault, Frame, Observer, Printout, Setup, View};
use crate::kernel::Instance;
use crate::value::Words;
use crate::{Error, Result};
use std::collections::HashMap;
use std::ops::Range;

/// How many elements of a buffer are fetched together.
const PAGE: usize = 4096;

/// Fetches the elements of buffers as a setup reads them.
struct Pages<'a> {
    instance: &'a Instance,
    arrays: &'a [ArgumentKind<'a>],
    pages: Option<HashMap<(usize, usize), Vec<u64>>>,
    error: Option<Error>,
}

impl Observer for Pages<'_> {
    fn load(&mut self, &Access { array, index, .. }: &Access) -> *mut u8 {
        let (size, first) = (self.instance.arrays[array].element.size(), index - index % PAGE);
        let page = self.pages.get_or_insert_default().entry((array, first)).or_insert_with(|| {
            let mut page = vec![0u64; PAGE * size.div_ceil(8)];
            if let ArgumentKind::Buffer(part) = self.arrays[array] {
                let bytes = PAGE.min(part.len - first) * size;
                // SAFETY: the page has room for `PAGE` elements.
                let read = unsafe {
                    part.storage.memory.read(
                        (part.offset + first) * size,
                        page.as_mut_ptr().cast(),
                        bytes,
                    )
                };
                self.error = self.error.take().or(read.err());
            }
            page
        });
        page.as_mut_ptr().cast::<u8>().wrapping_add(index % PAGE * size)
    }
}

/// Runs the setup once for all of these passes. With `leaves_reads` it reads no element, and exports
/// zeros for what would depend on one.
pub fn run_setup(
    request: &Request,
    passes: Range<usize>,
    leaves_reads: bool,
    printout: Option<&Printout>,
) -> Result<Setup> {
    let Request { instance, words, arrays, options } = request;
    let (arrays, group) = (&arrays[..], options.group_size().unwrap_or([1; 3]));
    with_enough_stack(instance, || {
        let views = arrays.iter().zip(0..).map(|(array, id)| match array {
            ArgumentKind::Host(host) => View::new(host.start, host.len, AccessMode::Direct),
            _ => View::new(std::ptr::null_mut(), array.len(), AccessMode::Observed(id)),
        });
        let (views, inputs, pass) = (views.collect(), Default::default(), passes.start);
        let frame =
            Frame { words, arrays: views, inputs, size: [1; 3], pass, group, owned: Vec::new() };
        let mut setup = Setup {
            size: [1; 3],
            words: Words::from_slice(words),
            has_read_buffers: false,
            leaves_reads,
        };
        let mut pages = Pages { instance, arrays, pages: None, error: None };
        let mut cx = Context::new(&instance.kept_constants, Some(&mut pages));
        // SAFETY: a request's arguments suit its instance; a setup checks every index, and only reads.
        let _ = unsafe { (instance.cpu_bodies()?.setup)(&frame, &mut setup, &mut cx) };
        let outcome =
            cx.outcome().map_err(|fault| instance.error_of(Fault { item: None, ..fault }));
        if let Some(printout) = printout {
            let reached = if outcome.is_ok() { passes.clone() } else { pass..pass + 1 };
            reached.for_each(|pass| printout.add_all(&cx.lines, pass, |_| None));
        }
        setup.has_read_buffers = pages.pages.is_some();
        pages.error.map_or(outcome, Err).map(|()| setup)
    })
}
