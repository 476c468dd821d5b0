//! Splits an axis that the kernel takes apart by `/` and `%` into one for each part.

use super::indices::{as_division, write_out};
use super::{Nest, axis};
use crate::ir::exprs::{size, substitute_all};
use crate::ir::*;

/// `Side::axes` has one bit for each.
pub(super) const MOST_AXES: usize = 8;

pub fn split(nest: &mut Nest, body: &mut Block) {
    while nest.extents.len() < MOST_AXES
        && let Some((number, low, high)) = next_split(nest, body)
    {
        let whole = axis(number) + nest.add_axis(size(high)) * low;
        nest.set_extent(number, size(low));
        substitute_all(body, &axis(number), &whole);
        write_out(nest, body);
    }
}

/// An axis, and the lengths of the two that would do away with a division.
fn next_split(nest: &Nest, body: &Block) -> Option<(usize, usize, usize)> {
    let mut found = None;
    each_expr(body, &mut |expr| {
        let Some((form, divisor, _)) = as_division(&nest.ranges, expr) else { return };
        let is_of_axes = form.terms.iter().all(|(atom, _)| matches!(atom.kind, ExprKind::Id(..)));
        for (number, extent) in nest.extents.iter().enumerate() {
            let (factor, extent) =
                (form.factor(&axis(number)), extent.as_int().unwrap_or(0) as i64);
            if is_of_axes && form.constant % divisor == 0 && factor > 0 && divisor % factor == 0 {
                let low = divisor / factor;
                if (2..extent).contains(&low) && extent % low == 0 {
                    found.get_or_insert((number, low as usize, (extent / low) as usize));
                }
            }
        }
    });
    found
}
