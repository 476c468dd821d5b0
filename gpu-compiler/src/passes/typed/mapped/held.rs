//! Keeps a load that no work-item may have asked for within the part of its array that is on the device.

use crate::ir::exprs::bytes_of;
use crate::ir::*;

/// Makes a load give zero unless its element is on the device.
pub fn guard_load(element_bytes: &[usize], expr: &mut Expr) {
    let ExprKind::Load(element) = &mut expr.kind else { return };
    *element.index = element.index.clone().cast(Ty::U32);
    let is_there = is_held(element_bytes, element);
    *expr = expr.clone().only_if(is_there);
}

/// Whether an element, whose index is a `u32`, is on the device.
pub fn is_held(element_bytes: &[usize], element: &Element) -> Expr {
    let index = *element.index.clone();
    match &element.array {
        ArrayRef::Param(id) => {
            let [from, count] = held(*id, element_bytes[*id] / bytes_of(element.ty));
            (index - from).below(count)
        }
        table => index.below(Expr::new(Ty::USIZE, ExprKind::Len(table.clone())).cast(Ty::U32)),
    }
}

/// The first of an array's scalars that is on the device, and how many are, if an element has so many.
pub fn held(array: ArrayId, scalars: usize) -> [Expr; 2] {
    [DeviceValue::HeldFrom(array), DeviceValue::HeldCount(array)]
        .map(|it| Expr::device(it) * scalars)
}
