//! Finds the arrays of atomics whose updates may be made in any order.

use super::Nest;
use crate::ir::*;
use crate::operations::Primitive::{add, nand, sub};

/// Such an array is only ever combined into, by one operation, and no earlier value is looked at.
pub fn find_unordered(nest: &mut Nest) {
    let (used, mut all) = (variables_used(nest.body()), Vec::new());
    each_stmt(nest.body(), &mut |stmt| {
        if let Stmt::Atomic(Atomic { result, method, element, .. }) = stmt
            && let ArrayRef::Param(array) = element.array
        {
            let operation = match *method {
                AtomicMethod::Fetch(sub) => Some(add),
                AtomicMethod::Fetch(primitive) if primitive != nand => Some(primitive),
                _ => None,
            };
            all.push((array, operation.filter(|_| !used.contains(result))));
        }
    });
    for &(array, operation) in &all {
        if operation.is_some() && all.iter().all(|it| it.0 != array || it.1 == operation) {
            nest.unordered.push(array);
        }
    }
}
