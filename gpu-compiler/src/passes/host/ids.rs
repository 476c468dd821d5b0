//! Lets lanes share what depends only on the ids that they have in common.

use crate::ir::*;

/// Makes a parameter of each id from the dimension `first` on, and gives those with their dimensions.
pub fn make_common(function: &mut Function, first: usize) -> Vec<(VarId, usize)> {
    let make = |dimension| {
        let var = function.add_value_param(None, Ty::USIZE);
        rewrite_exprs(&mut function.body, &mut |expr| {
            if expr.kind == ExprKind::Id(Id::Global, dimension) {
                expr.kind = ExprKind::Var(var);
            }
        });
        (var, dimension)
    };
    (first..3).map(make).collect()
}
