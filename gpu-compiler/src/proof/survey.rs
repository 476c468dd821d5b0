//! A proof, and with it where each work-item's accesses are. Fusion compares those of several launches.

use super::access::SymbolicAccess;
use super::evaluate::{Ids, evaluate};
use super::{Proof, Question};
use crate::Kernel;
use crate::analysis::Interval;
use crate::ir::*;

/// What holds of a launch, whatever some of its values are.
pub struct Survey {
    /// The proof.
    pub proof: Proof,
    /// One for each of the caller's arrays.
    pub(crate) reaches: Vec<Reach>,
}

/// How the work-items reach into one array.
pub(crate) struct Reach {
    pub indices: Vec<Index>,
    /// A guess at how often a work-item loads from it.
    pub loads: f64,
    /// Whether every work-item stores a whole element.
    is_filled: bool,
    /// Whether the kernel's own body makes every access, and none can fault.
    pub is_plain: bool,
}

/// A multiple of each id, plus some offset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Index {
    pub strides: [i128; 3],
    pub offsets: Interval,
}

impl Survey {
    /// Takes nothing for granted of each value that `is_unknown`. `None` if the kernel is too involved.
    /// The question must have no groups.
    pub fn new(kernel: &Kernel, question: &Question, is_unknown: &[bool]) -> Option<Self> {
        let (proof, accesses, ids) = evaluate(kernel, question, question, 0, is_unknown)?;
        let reach = |array: ArrayId| {
            let own = || accesses.iter().filter(|it| it.argument == array);
            let mut indices = Vec::from_iter(own().map(|it| Index::of(it, &ids)));
            indices.dedup();
            Reach {
                indices,
                loads: own().filter(|it| !it.writes).map(|it| it.frequency).sum(),
                is_filled: own().any(|it| it.writes && it.is_certain),
                is_plain: is_plain(&kernel.program.main().body, array, &proof.unproved),
            }
        };
        let reaches = (0..question.lens.len()).map(reach).collect();
        Some(Self { proof, reaches })
    }
}

impl Reach {
    /// Whether every work-item stores a whole element, and none loads one.
    pub fn only_fills(&self) -> bool {
        self.is_filled && self.loads == 0.0
    }
}

impl Index {
    fn of(access: &SymbolicAccess, ids: &Ids) -> Self {
        let (form, mut strides) = (&access.index.form, [0; 3]);
        let mut offsets = Some(Interval::point(form.constant));
        for (&(symbol, factor), span) in form.terms.iter().zip(&access.spans) {
            let add = |sum: i128, value: i128| sum.checked_add(value.checked_mul(factor)?);
            match ids.global.iter().position(|id| id.form.factor(symbol) == 1) {
                Some(dimension) => strides[dimension] = factor,
                None => offsets = offsets.and_then(|it| it.corners(*span, add)),
            }
        }
        // Small numbers cannot overflow when they are multiplied by sizes.
        let is_small = |number: i128| number.unsigned_abs() < 1 << 64;
        offsets.filter(|it| strides.into_iter().chain([it.low, it.high]).all(is_small)).map_or(
            Self { strides: [0; 3], offsets: access.index.range },
            |offsets| Self { strides, offsets },
        )
    }
}

fn is_plain(body: &Block, array: ArrayId, unproved: &[SiteId]) -> bool {
    let (array, mut is_plain) = (ArrayRef::Param(array), true);
    let may_fault = |sites: &[SiteId]| sites.iter().any(|it| unproved.contains(it));
    let is_safe = |it: &Element| {
        it.array != array
            || !may_fault(it.site.as_slice()) && !it.index.any(&|part| may_fault(part.sites()))
    };
    each_stmt(body, &mut |stmt| {
        stmt.each_element(&mut |element, _| is_plain &= is_safe(element));
        is_plain &= !matches!(stmt, Stmt::Call(_)) || stmt.arrays().iter().all(|it| *it.0 != array);
    });
    is_plain
}
