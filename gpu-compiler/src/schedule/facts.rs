//! What a variant may take for granted about the launches that it runs.

use crate::ir::{Role, SiteId};
use crate::proof::{Proof, Question};
use crate::{Kernel, ScalarType, Type};
use std::ops::Range;

/// The integers of a launch, in a fixed order: the first id, the count of ids and the range's size
/// in each dimension, then the length of each array, then the values, field by field. Those that
/// the kernel cannot see, and floats and arrays, are zero.
pub type Numbers = Vec<u64>;

pub(crate) const STARTS: usize = 0;
pub(crate) const COUNTS: usize = 3;
pub(crate) const SIZES: usize = 6;
pub(crate) const LENS: usize = 9;

/// What stands for each number where no launch is known.
const USUAL_NUMBER: u64 = 1024;

/// The launches that some variants are made for.
#[derive(Clone)]
pub struct Facts {
    /// Those of one such launch. They decide which schedule is fast, but only the fixed ones decide
    /// which is right.
    pub numbers: Numbers,
    /// For each number, whether all the launches have it.
    pub fixed: Vec<bool>,
    /// The checks that the launches may leave unproved, in order.
    pub kept: Vec<SiteId>,
    /// Whether each `&mut` array is written, and no work-item touches an element that another writes.
    pub is_independent: bool,
    /// Whether every size, and the number of work-items, is below 2^31.
    pub is_narrow: bool,
}

/// Facts are equal if they hold of the same launches, so that a schedule gives both one variant.
impl PartialEq for Facts {
    fn eq(&self, other: &Self) -> bool {
        (&self.fixed, &self.kept, self.is_independent, self.is_narrow)
            == (&other.fixed, &other.kept, other.is_independent, other.is_narrow)
            && self.admit(&other.numbers)
    }
}

impl Facts {
    /// Those of one launch, with all its numbers fixed.
    pub fn of(kernel: &Kernel, question: &Question, proof: &Proof) -> Self {
        let (Question { words, lens, size, items, .. }, mut numbers) = (question, Numbers::new());
        kernel.note_numbers(items.clone(), *size, &|id| lens[id], words, &mut numbers);
        let count = items.iter().map(|it| it.len() as f64).product();
        Self {
            fixed: vec![true; numbers.len()],
            numbers,
            kept: proof.unproved.clone(),
            is_independent: kernel.is_independent(proof),
            is_narrow: kernel.is_narrow(count, *size, &|id| lens[id], words),
        }
    }

    /// Those of any launch that proves all its checks but these.
    pub(crate) fn of_any_launch(kernel: &Kernel, kept: &[SiteId]) -> Self {
        let mut numbers = vec![USUAL_NUMBER; LENS + kernel.arrays.len()];
        kernel.each_value(&[], &mut |_, _| numbers.push(USUAL_NUMBER));
        numbers[STARTS..COUNTS].fill(0);
        numbers[COUNTS + kernel.used_dimensions..SIZES].fill(1);
        let mut fixed = vec![false; numbers.len()];
        for dimension in kernel.most_dimensions()..3 {
            numbers[COUNTS + dimension] = 1;
            (fixed[STARTS + dimension], fixed[COUNTS + dimension]) = (true, true);
        }
        Self { fixed, numbers, kept: kept.to_vec(), is_independent: false, is_narrow: true }
    }

    /// Whether a launch has the numbers that are fixed.
    pub fn admit(&self, numbers: &[u64]) -> bool {
        (0..numbers.len()).all(|at| !self.fixed[at] || self.numbers[at] == numbers[at])
    }
}

impl Kernel {
    /// Whether a launch with this proof [is independent](Facts::is_independent).
    pub fn is_independent(&self, proof: &Proof) -> bool {
        let mut arrays = self.arrays.iter().zip(&proof.footprints);
        proof.shared_array().is_none()
            && arrays.all(|(it, used)| it.role != Role::Write || used.is_written)
    }

    /// Whether a launch of so many `items` [is narrow](Facts::is_narrow), as then is every index that
    /// is in bounds.
    pub fn is_narrow(
        &self,
        items: f64,
        size: [usize; 3],
        len_of: &dyn Fn(usize) -> usize,
        words: &[u64],
    ) -> bool {
        let mut has_small_values = true;
        self.each_value(words, &mut |ty, word| {
            has_small_values &= ty != Some(ScalarType::Usize) || word < 1 << 31
        });
        let passed = self.arrays.iter().take_while(|it| it.local_len.is_none());
        // A mapped variant counts an array of tuples in scalars, which may be bytes.
        let lens = passed.enumerate().map(|(id, array)| match array.element.scalar() {
            Some(_) => len_of(id),
            None => len_of(id).saturating_mul(array.element.size()),
        });
        items < f64::from(i32::MAX) && lens.chain(size).all(|it| it < 1 << 31) && has_small_values
    }

    /// Writes down the numbers of a launch, whose scalars are in `words`.
    pub fn note_numbers(
        &self,
        ids: [Range<usize>; 3],
        size: [usize; 3],
        len_of: &dyn Fn(usize) -> usize,
        words: &[u64],
        numbers: &mut Numbers,
    ) {
        numbers.clear();
        for part in [ids.each_ref().map(|it| it.start), ids.map(|it| it.len()), size] {
            numbers.extend_from_slice(&part.map(|it| it as u64));
        }
        for (id, array) in self.arrays.iter().enumerate() {
            numbers.push(if array.is_measured { len_of(id) as u64 } else { 0 });
        }
        self.each_value(words, &mut |ty, word| {
            numbers.push(if ty.is_some_and(|it| !it.is_float()) { word } else { 0 })
        });
    }

    /// Visits the values field by field, with the type and the word of each that is no array.
    fn each_value(&self, mut words: &[u64], visit: &mut dyn FnMut(Option<ScalarType>, u64)) {
        fn each(ty: &Type, words: &mut &[u64], visit: &mut dyn FnMut(Option<ScalarType>, u64)) {
            if let Type::Tuple(fields, _) = ty {
                return fields.iter().for_each(|field| each(field, words, visit));
            }
            let own = words.split_off(..ty.word_count()).unwrap_or_default();
            visit(ty.scalar(), own.first().copied().unwrap_or(0));
        }
        self.values.iter().for_each(|(_, ty)| each(ty, &mut words, visit));
    }
}
