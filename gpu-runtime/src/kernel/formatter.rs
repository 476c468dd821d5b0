//! The closures that make text of what a kernel prints, or shows in a message.

use super::{Helper, HelperCode, IllTyped, Linker, Slot, Summary};
use crate::body::{Context, Flow, Site};
use crate::value::{Value, Words};
use gpu_compiler::ir::Format;
use std::marker::PhantomData;

/// A callee that stands for the closure `F`, which formats values that kernels hold as a `V`.
pub struct Formatter<V, F>(PhantomData<fn(V, F)>);

#[inline(always)]
pub fn formatter<V: Value, F: Fn(V::UserType) -> String>(
    _: Slot<V>,
    _: F,
) -> Slot<Formatter<V, F>> {
    Slot::new()
}

impl<V: Value, F: Fn(V::UserType) -> String + 'static> Helper for Formatter<V, F> {
    const SUMMARY: Summary = Summary::EMPTY;
    const FORMAT: Format = |mut words| {
        const { assert!(size_of::<F>() == 0) };
        // The host formats later, and without the arrays.
        const {
            assert!(
                !V::HAS_LOANS,
                "kernels cannot show a value that holds a reference; show its elements"
            )
        };
        // SAFETY: the closure captures nothing.
        let format = unsafe { std::mem::zeroed::<F>() };
        format(V::to_user(&V::from_words(&mut words)))
    };

    fn describe(linker: &mut Linker) -> Option<usize> {
        linker.formats.push(Self::FORMAT);
        Some(linker.formats.len() - 1)
    }

    fn code() -> impl HelperCode {
        IllTyped
    }
}

/// What a CPU body does at a site that has a text: it prints that, or faults with it.
#[cold]
pub fn show<H: Helper, V: Value>(
    cx: &mut Context<'_>,
    site: Site,
    values: V,
    item: [usize; 3],
) -> Flow {
    let mut words = Words::new();
    V::to_words(&values, &mut words);
    let Some(stream) = site.details().stream() else {
        return Err(cx.fail_saying(site, H::FORMAT(&words), item));
    };
    cx.print(stream, H::FORMAT, &words);
    Ok(())
}
