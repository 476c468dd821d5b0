//! What the accesses of all work-items add up to.

use super::evaluate::Ids;
use super::form::{LinearForm, Symbol, gcd};
use super::knowledge::Knowledge;
use super::overlap::{Quotient, Shape};
use super::value::Int;
use super::{Doubt, Footprint};
use crate::Kernel;
use crate::analysis::Interval;
use crate::ir::Role;
use crate::sorted::{Map, Set, sort_by_key};
use smallvec::SmallVec;
use std::ops::Range;

pub struct SymbolicAccess {
    pub argument: usize,
    pub index: Int,
    /// The range that each symbol of the index has here.
    pub spans: SmallVec<[Interval; 3]>,
    pub items: Items,
    /// The positions on the way to a field of the element.
    pub fields: SmallVec<[usize; 2]>,
    pub writes: bool,
    /// Whether it happens for every value of the symbols in `Accesses::complete`.
    pub is_certain: bool,
    /// A guess at how often a work-item makes it.
    pub frequency: f64,
}

/// Which work-items reach an access of an array that may be written.
#[derive(Default)]
pub struct Items {
    /// The range of each of `Accesses::places`.
    spans: SmallVec<[Interval; 6]>,
    quotients: Vec<Quotient>,
}

pub struct Accesses {
    pub all: Vec<SymbolicAccess>,
    /// The symbols that tell work-items apart.
    ids: Vec<(Symbol, Interval)>,
    /// The symbols that run through their whole range whatever the others are.
    complete: Vec<(Symbol, Interval)>,
    /// The ids of a group, and then those within it.
    places: Vec<Int>,
    /// The symbols that are the same for all items that run together.
    common: Vec<(Symbol, Interval)>,
    may_write: Vec<bool>,
}

/// One digit of an index: what a step adds, and how many steps there may be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Digit {
    stride: i128,
    is_id: bool,
    steps: i128,
}

impl Accesses {
    pub fn new(kernel: &Kernel, knowledge: &Knowledge, ids: &Ids, steps_taken: &Int) -> Self {
        let places = [ids.group.clone(), ids.local.clone()].concat();
        let symbols = places.iter().flat_map(|id| &id.form.terms);
        let symbols: Vec<_> =
            symbols.map(|term| (term.0, knowledge.symbol_range(term.0))).collect();
        let common = [&ids.pass, steps_taken]
            .into_iter()
            .flat_map(|value| value.form.terms.iter().map(|term| (term.0, value.range)));
        Self {
            all: Vec::new(),
            complete: symbols.clone(),
            ids: symbols,
            places,
            common: common.collect(),
            may_write: kernel.arrays.iter().map(|it| it.role == Role::Write).collect(),
        }
    }

    pub fn items_here(&self, knowledge: &Knowledge, argument: usize) -> Items {
        if !self.may_write[argument] {
            return Items::default();
        }
        let quotient = |(form, divisor, value): &(LinearForm, i128, Int)| {
            Some(Quotient {
                id: self.places.iter().position(|id| id.form == *form)?,
                divisor: *divisor,
                symbol: value.form.terms.first()?.0,
                span: knowledge.range(value),
                remainder: knowledge.form_range(&form.plus(-divisor, &value.form)?),
            })
        };
        Items {
            spans: self.places.iter().map(|id| knowledge.range(id)).collect(),
            quotients: knowledge.path.quotients.iter().filter_map(quotient).collect(),
        }
    }

    fn shape(&self, access: &SymbolicAccess, len: usize) -> Shape {
        let SymbolicAccess { index: Int { form, range }, spans, items, fields, writes, .. } =
            access;
        let factor = |id: &Int| id.form.terms.first().map_or(0, |term| form.factor(term.0));
        let is_other = |symbol| self.ids.iter().chain(&self.common).all(|it| it.0 != symbol);
        let terms = form.terms.iter().zip(spans).map(|(term, span)| (term.0, (term.1, *span)));
        Shape {
            constant: form.constant,
            ids: self.places.iter().map(factor).zip(items.spans.iter().copied()).collect(),
            common: self.common.iter().map(|&(symbol, span)| (form.factor(symbol), span)).collect(),
            others: terms.filter(|it| is_other(it.0)).collect(),
            quotients: items.quotients.clone(),
            range: range.narrowed(Interval::new(0, len as i128 - 1)),
            fields: fields.clone(),
            writes: *writes,
        }
    }

    pub fn takes_all_values(&mut self, counter: &Int) {
        self.complete.extend(counter.form.terms.iter().map(|term| (term.0, counter.range)));
    }

    /// After a branch, a store is certain only if the other side has it too.
    pub fn keep_certain_on_both(&mut self, [first, second]: [Range<usize>; 2]) {
        for at in first {
            let one = &self.all[at];
            let same = |other: &SymbolicAccess| {
                other.is_certain
                    && other.writes
                    && other.argument == one.argument
                    && other.index.form == one.index.form
            };
            self.all[at].is_certain =
                one.is_certain && one.writes && self.all[second.clone()].iter().any(same);
        }
        self.all[second].iter_mut().for_each(|access| access.is_certain = false);
    }

    /// The footprints, and the elements on which work-items may collide.
    pub fn conclude(&self, kernel: &Kernel, lens: &[usize]) -> (Vec<Footprint>, Vec<Doubt>) {
        let mut doubts = Vec::new();
        let footprints =
            lens.iter().zip(&kernel.arrays).enumerate().map(|(argument, (&len, array))| {
                if !matches!(array.role, Role::Read | Role::Write) {
                    return Footprint::whole(len, array.role);
                }
                // An index past the end touches nothing.
                let is_its = |it: &&SymbolicAccess| {
                    it.argument == argument && it.index.range.low < len as i128
                };
                let accesses: Vec<&SymbolicAccess> = self.all.iter().filter(is_its).collect();
                let hull = accesses.iter().map(|it| it.index.range).reduce(Interval::hull);
                let window = hull.map_or(0..0, |it| {
                    it.low.max(0) as usize..(it.high + 1).min(len as i128) as usize
                });
                let is_written = accesses.iter().any(|it| it.writes);
                let earlier = doubts.len();
                if is_written && self.are_private(&accesses) != Some(true) {
                    let shapes = Vec::from_iter(accesses.iter().map(|it| self.shape(it, len)));
                    doubts.extend(Doubt::among(argument, &shapes, window.clone()));
                }
                let is_overwritten = is_written
                    && accesses.iter().all(|it| it.writes)
                    && (self.cover(&accesses, &window)
                        || (doubts.len() == earlier && self.are_enough(&accesses, &window)));
                Footprint { window, is_written, is_overwritten }
            });
        (footprints.collect(), doubts)
    }

    /// Whether an index tells which work-item used it, which spares comparing each pair. That is so if
    /// all are numbers in one system of digits, each worth more than the lesser ones together, with a
    /// digit for each id.
    fn are_private(&self, accesses: &[&SymbolicAccess]) -> Option<bool> {
        let mut digits = Vec::new();
        let mut constants: Vec<i128> = accesses.iter().map(|it| it.index.form.constant).collect();
        for &(id, whole) in &self.ids {
            let span_in = |access: &SymbolicAccess| {
                let at = access.index.form.terms.iter().position(|term| term.0 == id);
                at.map_or(whole, |at| access.spans[at])
            };
            let stride = accesses[0].index.form.factor(id);
            if stride == 0 || accesses.iter().any(|it| it.index.form.factor(id) != stride) {
                return Some(false);
            }
            let span = accesses.iter().map(|it| span_in(it)).reduce(Interval::hull)?;
            digits.push(Digit { stride: stride.abs(), is_id: true, steps: span.high - span.low });
        }
        let mut others: Map<i128, i128> = Map::new();
        for (access, constant) in accesses.iter().zip(&mut constants) {
            let mut own: Map<i128, i128> = Map::new();
            for (&(symbol, factor), span) in access.index.form.terms.iter().zip(&access.spans) {
                if self.ids.iter().all(|(id, _)| *id != symbol) {
                    let least = if factor > 0 { span.low } else { span.high };
                    *constant = constant.checked_add(factor.checked_mul(least)?)?;
                    let steps = own.or_insert_with(factor.abs(), || 0);
                    *steps = steps.checked_add(span.high.checked_sub(span.low)?)?;
                }
            }
            for &(stride, steps) in own.pairs() {
                let most = others.or_insert_with(stride, || 0);
                *most = steps.max(*most);
            }
        }
        let (least, greatest) = (*constants.iter().min()?, *constants.iter().max()?);
        let distance = greatest.checked_sub(least)?;
        if distance > 0 {
            let stride = constants.iter().fold(0, |common, constant| gcd(common, constant - least));
            let steps = others.or_insert_with(stride, || 0);
            *steps = steps.checked_add(distance / stride)?;
        }
        digits.extend(others.pairs().iter().map(|&(stride, steps)| Digit {
            stride,
            is_id: false,
            steps,
        }));
        digits.retain(|digit| digit.steps > 0);
        sort_by_key(&mut digits, |it| *it);
        let (mut reach, mut past_an_id) = (0i128, false);
        for digit in digits {
            past_an_id |= digit.is_id;
            if past_an_id && digit.stride <= reach {
                return Some(false);
            }
            reach = reach.checked_add(digit.stride.checked_mul(digit.steps)?)?;
        }
        Some(true)
    }

    /// Whether work-items that are apart make as many certain stores as the window has elements. Those
    /// of one item are apart if they differ only in their constants.
    fn are_enough(&self, accesses: &[&SymbolicAccess], window: &Range<usize>) -> bool {
        let is_counted =
            |it: &&&SymbolicAccess| it.is_certain && it.index.range.high < window.end as i128;
        let mut counted = accesses.iter().filter(is_counted).map(|it| &it.index.form).peekable();
        let terms = counted.peek().map(|it| &it.terms);
        let constants: Set<i128> =
            counted.filter(|it| Some(&it.terms) == terms).map(|it| it.constant).collect();
        let items: i128 = self.ids.iter().map(|(_, span)| span.high - span.low + 1).product();
        items * constants.len() as i128 >= window.len() as i128
    }

    /// Whether certain stores that differ only in their constants fill the window with no gap.
    fn cover(&self, accesses: &[&SymbolicAccess], window: &Range<usize>) -> bool {
        let fills = |first: &&SymbolicAccess| {
            let form = &first.index.form;
            let alike =
                accesses.iter().filter(|it| it.is_certain && it.index.form.terms == form.terms);
            let constants: Set<i128> = alike.map(|it| it.index.form.constant).collect();
            let (mut start, last) = (*constants.first()?, *constants.last()?);
            let stride = constants.iter().fold(0, |common, constant| gcd(common, constant - start));
            let steps = constants.len() as i128 - 1;
            if stride.checked_mul(steps)? != last - start {
                return None;
            }
            let mut digits = vec![(stride, steps)];
            for &(symbol, factor) in &form.terms {
                let span = self.complete.iter().rfind(|it| it.0 == symbol)?.1;
                start = start.checked_add(factor.checked_mul(if factor > 0 {
                    span.low
                } else {
                    span.high
                })?)?;
                digits.push((factor.abs(), span.high - span.low));
            }
            digits.retain(|digit| digit.1 > 0);
            sort_by_key(&mut digits, |it| *it);
            let reach = digits.iter().try_fold(0i128, |reach, &(stride, steps)| {
                (stride - 1 <= reach).then(|| reach.checked_add(stride.checked_mul(steps)?))?
            })?;
            (start <= window.start as i128 && start.checked_add(reach)? >= window.end as i128 - 1)
                .then_some(())
        };
        accesses.iter().any(|first| first.is_certain && fills(first).is_some())
    }
}
