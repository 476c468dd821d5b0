//! Finds the part of a setup that needs the elements of arrays.

use crate::ir::*;
use crate::sorted::Set;

/// For each statement at the top of a setup: whether it may read an array parameter, or shares a
/// variable that such a statement sets. `None` if the range needs one of those.
///
/// The host can leave those statements to a device, and so need not wait for a buffer. A later loop
/// goes with them, since their checks may be all that keeps it from running forever.
pub fn array_readers(setup: &Setup) -> Option<Vec<bool>> {
    let reads_array = |stmt: &Stmt| {
        let is_load = |it: &Expr| {
            matches!(&it.kind, ExprKind::Load(Element { array: ArrayRef::Param(_), .. }))
        };
        stmt.arrays().iter().any(|(array, _)| matches!(array, ArrayRef::Param(_)))
            || stmt.exprs().iter().any(|expr| expr.any(&is_load))
    };
    let blocks = || setup.body.iter().map(std::slice::from_ref);
    let set: Vec<_> = blocks().map(|it| &variables_declared(it) | &variables_changed(it)).collect();
    let named: Vec<_> = blocks().zip(&set).map(|(it, set)| &variables_used(it) | set).collect();
    let mut readers: Vec<bool> = setup.body.iter().map(|stmt| stmt.holds(&reads_array)).collect();
    let first = readers.iter().position(|it| *it).unwrap_or(readers.len());
    for (is_reader, stmt) in readers.iter_mut().zip(&setup.body).skip(first) {
        *is_reader |= stmt.holds(&Stmt::is_loop);
    }
    let mut unknown = Set::new();
    loop {
        let before = unknown.len();
        for (at, is_reader) in readers.iter_mut().enumerate() {
            *is_reader |= named[at].iter().any(|var| unknown.contains(var));
            unknown.extend(set[at].iter().filter(|_| *is_reader).copied());
        }
        if unknown.len() == before {
            break;
        }
    }
    let gives_range = |stmt: &Stmt| stmt.holds(&|it| matches!(it, Stmt::Extent(..)));
    let needs_array =
        setup.body.iter().zip(&readers).any(|(stmt, reads)| *reads && gives_range(stmt));
    (!needs_array).then_some(readers)
}
