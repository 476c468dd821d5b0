//! Makes a reduction of an array that the kernel only updates in a reduction's forms.

use crate::analysis::Updates;
use crate::ir::*;
use crate::{Options, Reduction};

/// Turns the stores to the array into [`Stmt::Bin`]s.
pub fn accumulate(main: &mut Function, array: ArrayId, options: Options) -> Updates {
    let (updates, body) = Updates::of(main, array, options.contracts_explicitly())
        .expect("its pattern has been found");
    (main.body, main.arrays[array].role) = (body, Role::Bins(updates.reduction));
    updates
}

/// Makes a total of bins that have one element, whose updates all name it.
pub fn make_total(main: &mut Function, array: ArrayId, reduction: Reduction) {
    main.arrays[array].role = Role::Total(reduction);
    rewrite_stmts(&mut main.body, &mut |stmt, block| match stmt {
        Stmt::Bin(element, term, overflow) if element.array == ArrayRef::Param(array) => {
            block.push(Stmt::Accumulate(array, term, overflow))
        }
        stmt => block.push(stmt),
    });
}
