//! The values that a group can stage in local memory, and where each lies there.
//!
//! A term is an expression of read-only arrays, axes and counters. Its tile has a digit for each side
//! of the box and each counter that it depends on, and the items that differ in anything else share an
//! element. Where it depends on an axis and a counter only through their sum, the two make one digit:
//! that is a window.

use super::grid::{Grid, position};
use crate::analysis::{Linear, Ranges};
use crate::ir::exprs::{bytes_of, size, small, substitute};
use crate::ir::*;
use crate::passes::typed::nest::{Nest, axis};

/// Neighbouring threads read well if their elements are at most this many bytes apart.
const NEAR_BYTES: usize = 16;

/// A loop's counter, and how many values it has in one stage.
#[derive(Clone)]
pub struct Counter {
    pub value: Expr,
    pub count: usize,
}

#[derive(Clone, Copy)]
struct Digit {
    side: Option<usize>,
    /// Its position among the term's counters.
    counter: Option<usize>,
    /// In a window, how many steps of the counter one step along the side is worth.
    ratio: i64,
    /// How far apart the elements of its first two values are in global memory.
    stride: usize,
}

pub struct Term {
    pub value: Expr,
    /// The counters of the loops around it. The first is the staged loop's.
    pub counters: Vec<Counter>,
    /// Whether every work-item evaluates all of it in every iteration.
    pub is_sure: bool,
    /// The dimensions of its tile, the fastest first.
    digits: Vec<Digit>,
}

/// Whether each sum in the expression has `ratio` times as much of the axis as of the counter.
fn has_ratio(expr: &Expr, axis: &Expr, counter: &Expr, ratio: &mut Option<i64>) -> bool {
    let Some(form) = Linear::of_sum(expr, &Ranges::default()) else {
        return expr != axis
            && expr != counter
            && expr.operands().iter().all(|it| has_ratio(it, axis, counter, ratio));
    };
    let is_alike = match (form.factor(axis), form.factor(counter)) {
        (0, 0) => true,
        (of_axis, of_counter) => {
            of_axis.checked_rem(of_counter) == Some(0)
                && *ratio.get_or_insert(of_axis / of_counter) == of_axis / of_counter
        }
    };
    is_alike
        && form.terms.iter().all(|(atom, _)| {
            atom == axis || atom == counter || has_ratio(atom, axis, counter, ratio)
        })
}

impl Term {
    pub fn new(nest: &Nest, grid: &Grid, value: &Expr, counters: &[Counter]) -> Self {
        let mut indices = Vec::new();
        value.each(&mut |part| {
            if let ExprKind::Load(element) = &part.kind {
                indices.push(&*element.index);
            }
        });
        let stride = |along: &Expr| {
            indices
                .iter()
                .map(|index| nest.stride(index, along))
                .find(|it| *it > 0)
                .unwrap_or(usize::MAX)
        };
        let mut left: Vec<usize> =
            (0..counters.len()).rev().filter(|at| value.contains(&counters[*at].value)).collect();
        let mut digits = Vec::new();
        for side in (0..2).filter(|side| grid.mapping.sides[*side].items() > 1) {
            let axes = grid.axes(side);
            if !axes.iter().any(|it| value.contains(&axis(*it))) {
                continue;
            }
            let mut digit =
                Digit { side: Some(side), counter: None, ratio: 1, stride: stride(&axis(axes[0])) };
            for (position, &at) in left.iter().enumerate().filter(|_| axes.len() == 1) {
                let (counter, mut ratio) = (&counters[at].value, None);
                let is_window = bytes_of(counter.ty) >= 4
                    && has_ratio(value, &axis(axes[0]), counter, &mut ratio);
                if let Some(ratio) =
                    ratio.filter(|it| is_window && (1..=4).contains(&it.unsigned_abs()))
                {
                    digit = Digit { counter: Some(at), ratio, stride: stride(counter), ..digit };
                    left.remove(position);
                    break;
                }
            }
            digits.push(digit);
        }
        for at in left {
            digits.push(Digit {
                side: None,
                counter: Some(at),
                ratio: 1,
                stride: stride(&counters[at].value),
            });
        }
        Self { value: value.clone(), counters: counters.to_vec(), is_sure: false, digits }
    }

    /// Whether the staged loop's counter is in it.
    pub fn changes_by_iteration(&self) -> bool {
        self.value.contains(&self.counters[0].value)
    }

    /// Whether its loads need no guards in a full stage of a box that is all in the range.
    pub fn fetches_only_real(&self) -> bool {
        let is_window = |digit: &Digit| digit.side.is_some() && digit.counter.is_some();
        self.is_sure && !self.digits.iter().any(is_window)
    }

    /// How many sides it depends on.
    pub fn sides(&self) -> usize {
        self.digits.iter().filter(|it| it.side.is_some()).count()
    }

    /// Whether several threads want the same elements.
    pub fn is_shared(&self, grid: &Grid) -> bool {
        let is_own = |side: usize| {
            self.digits.iter().any(|it| it.side == Some(side) && it.counter.is_none())
        };
        (0..2).any(|side| grid.mapping.sides[side].threads > 1 && !is_own(side))
    }

    /// Whether neighbouring threads want elements that are far apart, but can fetch near ones.
    pub fn is_transposed(&self) -> bool {
        let is_near =
            |digit: &Digit| digit.stride.saturating_mul(bytes_of(self.value.ty)) <= NEAR_BYTES;
        matches!(&self.digits[..], [first, rest @ ..] if first.side == Some(0) && !is_near(first) && rest.iter().any(is_near))
    }

    fn length(&self, grid: &Grid, digit: &Digit) -> usize {
        let items = digit.side.map_or(1, |side| grid.mapping.sides[side].items());
        (items - 1) * digit.ratio.unsigned_abs() as usize
            + digit.counter.map_or(1, |at| self.counters[at].count)
    }

    /// How many values a stage has.
    pub fn count(&self, grid: &Grid) -> usize {
        self.digits.iter().map(|it| self.length(grid, it)).product()
    }

    /// The digits' positions in the order in which threads fetch, the fastest first.
    fn fetch_order(&self) -> Vec<usize> {
        crate::sorted::ranked(
            self.digits.iter().enumerate().map(|(at, it)| (it.stride as f64, at)).collect(),
        )
    }

    /// The number of elements in the term's tile, padding included.
    pub fn tile_len(&self, grid: &Grid) -> usize {
        self.pitches(grid)[self.digits.len()]
    }

    /// The distance in the tile for each digit, and then the tile's length.
    ///
    /// Rows start at multiples of 16 bytes, for wide reads. Those that are written across are
    /// padded, so that the writes go to different banks.
    fn pitches(&self, grid: &Grid) -> Vec<usize> {
        let (mut pitches, vector) = (vec![1], 16 / bytes_of(self.value.ty));
        for (at, digit) in self.digits.iter().enumerate() {
            let mut pitch = pitches[at] * self.length(grid, digit);
            if at == 0 && self.digits.len() > 1 {
                let is_wide = digit.side.is_none_or(|side| grid.mapping.sides[side].run > 1);
                let unit = if is_wide { vector } else { vector.div_ceil(4) };
                pitch = pitch.next_multiple_of(unit);
                if self.fetch_order()[0] != 0 && (pitch / unit).is_multiple_of(2) {
                    pitch += unit;
                }
            }
            pitches.push(pitch);
        }
        pitches[self.digits.len()] = pitches[self.digits.len()].next_multiple_of(vector);
        pitches
    }

    /// Where a lane finds its value in the tile, in an iteration of the stage.
    pub fn index(&self, grid: &Grid, iteration: &Expr) -> Expr {
        let mut index = size(0);
        for (digit, pitch) in self.digits.iter().zip(self.pitches(grid)) {
            if let Some(side) = digit.side {
                index = position(side) * (digit.ratio.unsigned_abs() as usize * pitch) + index;
            }
            if let Some(at) = digit.counter {
                let Counter { value, count } = &self.counters[at];
                let step = if at == 0 { iteration } else { value }.clone().cast(Ty::USIZE);
                index = if digit.ratio < 0 { size(count - 1) - step } else { step } * pitch + index;
            }
        }
        index
    }

    /// The `number`th value that the thread fetches for the stage whose first iteration is `first`:
    /// whether there is one, where it goes in the tile, and the value. That may be of no real item or
    /// iteration, so its loads must be guarded.
    pub fn fetched(&self, grid: &Grid, number: usize, first: &Expr) -> (Expr, Expr, Expr) {
        let (threads, pitches, total) =
            (grid.mapping.threads(), self.pitches(grid), self.count(grid));
        let (thread, skipped) = (grid.thread.clone(), number * threads);
        let (mut index, mut value, mut places, mut faster) =
            (size(0), self.value.clone(), [size(0), size(0)], 1);
        for at in self.fetch_order() {
            let (digit, length) = (&self.digits[at], self.length(grid, &self.digits[at]));
            // The cases keep the part that differs between a thread's values a constant.
            let wide = |place: Expr| place.cast(Ty::USIZE);
            let place = if threads % (faster * length) == 0 {
                wide(thread.clone() / faster % length)
            } else if faster % threads == 0 {
                size(skipped / faster % length)
            } else if threads % faster == 0 && (faster * length) % threads == 0 {
                wide(thread.clone() / faster) + skipped / faster % length
            } else {
                wide((thread.clone() + skipped) / faster % length)
            };
            faster *= length;
            index = place.clone() * pitches[at] + index;
            let ratio = digit.ratio.unsigned_abs() as usize;
            if let Some(side) = digit.side {
                places[side] = place.clone() / ratio;
            }
            if let Some(at) = digit.counter {
                let Counter { value: counter, count } = &self.counters[at];
                let step =
                    if digit.side.is_some() { place % ratio } else { place }.cast(counter.ty);
                let step =
                    if digit.ratio < 0 { Expr::int(counter.ty, count - 1) - step } else { step };
                substitute(
                    &mut value,
                    counter,
                    &if at == 0 { first.clone().cast(counter.ty) + step } else { step },
                );
            }
        }
        value.rewrite(&mut |part| grid.locate(part, &places));
        let exists = if skipped + threads <= total {
            Expr::bool(true)
        } else {
            thread.below(small(total - skipped))
        };
        (exists, index, value)
    }
}
