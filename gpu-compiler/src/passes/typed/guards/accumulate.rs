//! Makes a reduction of an array that the kernel only updates in a reduction's forms.

use crate::analysis::Updates;
use crate::ir::*;
use crate::{Options, Reduction};

/// Turns the stores to the array into [`Stmt::Bin`]s.
pub fn accumulate(program: &mut Program, array: ArrayId, options: Options) -> Updates {
    let found = Updates::of(program, array, None, options.contracts_explicitly());
    let updates;
    (updates, *program) = found.expect("its pattern has been found");
    program.main_mut().arrays[array].role = Role::Bins(updates.reduction);
    updates
}

/// Makes a total of bins that have one element, whose updates all name it. Those of its fields stay
/// [`Stmt::Bin`]s.
pub fn make_total(main: &mut Function, array: ArrayId, reduction: Reduction) {
    main.arrays[array].role = Role::Total(reduction);
    rewrite_stmts(&mut main.body, &mut |stmt, block| match stmt {
        Stmt::Bin(element, term, overflow) if element.array == ArrayRef::Param(array) => block
            .push(match element.fields.is_empty() {
                true => Stmt::Accumulate(array, term, overflow),
                false => Stmt::Bin(Element { site: None, ..element }, term, overflow),
            }),
        stmt => block.push(stmt),
    });
}
