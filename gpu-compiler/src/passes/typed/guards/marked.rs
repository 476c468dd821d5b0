//! Confirms the `#[reduce]` parameters that a macro has lowered as plain loads and stores.
//!
//! Only the inlined program shows what a helper or a marked operator does to one. Where all of that
//! is updates by the declared operation, devices get those. The CPU bodies keep the loads and stores,
//! and each thread makes them in a copy of its own.

use super::make_total;
use crate::analysis::{Updates, copies_of, is_reducible, scalars_of};
use crate::ir::exprs::size;
use crate::ir::*;
use crate::{Options, Reduction, Type};

/// Gives an array the role that it was declared with.
///
/// # Errors
/// What the kernel does that a reduction cannot, in words for the user.
pub fn confirm(
    program: &mut Program,
    (array, role): (ArrayId, Role),
    options: Options,
) -> Result<(), String> {
    let declared = role.reduction().expect("it is declared with an operation");
    let (is_total, main) = (matches!(role, Role::Total(_)), program.main());
    let (name, ty) = (main.arrays[array].name.clone(), program.type_of(main.arrays[array].element));
    let refusal = |reason: &str| {
        format!("`{name}` is marked `#[reduce({})]`, but {reason}", declared.primitive().name())
    };
    if !is_reducible(&ty, declared) {
        return Err(refusal(&unsuitable(&ty, declared)));
    }
    if reaches_a_call(main, array) {
        return Err(refusal(
            "it is passed to a helper that is too large to inline; call that in fewer places, or \
             have it return the value, and update the parameter in the kernel",
        ));
    }
    if is_total {
        reach_only_element(program.main_mut(), array);
    }
    let found = Updates::of(program, array, Some(declared), options.contracts_explicitly());
    let (updates, rewritten) = found.ok_or_else(|| refusal(&misuse(&ty, declared)))?;
    *program = rewritten;
    program.main_mut().arrays[array].role = Role::Bins(updates.reduction);
    if is_total {
        make_total(program.main_mut(), array, updates.reduction);
    } else if ty.scalar().is_none() && ty.is_chosen_by(declared) {
        write_out_tuples(program, array);
    }
    Ok(())
}

/// Whether the array, or a value from it, is an argument of a helper that is not inlined.
fn reaches_a_call(main: &Function, array: ArrayId) -> bool {
    let array = ArrayRef::Param(array);
    let copies = copies_of(&main.body, &array, &|_| true);
    any_stmt(&main.body, &|stmt| {
        matches!(stmt, Stmt::Call(call) if call.result.is_some_and(|it| copies.contains(&it)))
            || matches!(stmt, Stmt::Call(_)) && stmt.arrays().iter().any(|it| *it.0 == array)
    })
}

fn unsuitable(ty: &Type, declared: Reduction) -> String {
    let (name, operation) = (ty.text(), declared.primitive().name());
    match ty {
        Type::Scalar(_) => format!("`{name}` does not have `{operation}`"),
        _ if ty.is_chosen_by(declared) => format!(
            "`{name}` is compared as a whole, so it must hold only primitives, and a float only \
             in its first field; a marked struct is reduced field by field"
        ),
        _ => format!("`{name}` holds an array; give it a field for each element"),
    }
}

fn misuse(ty: &Type, declared: Reduction) -> String {
    let form = match declared {
        Reduction::Add => "`p += value`",
        Reduction::Mul => "`p *= value`",
        Reduction::And => "`p &= value`",
        Reduction::Or => "`p |= value`",
        Reduction::Xor => "`p ^= value`",
        Reduction::Min | Reduction::Least => "`p = p.min(value)` or `if value < p { p = value }`",
        Reduction::Max | Reduction::Greatest => {
            "`p = p.max(value)` or `if value > p { p = value }`"
        }
    };
    match ty.scalar().is_some() || ty.is_chosen_by(declared) {
        true => format!(
            "the kernel or a helper reads it, or changes it in another way; only update it, \
             always in one form, as in {form}"
        ),
        false => format!(
            "the kernel, a helper or an operator of `{}` reads it, or does not work field by \
             field; only update each field `p` on its own, always in one form, as in {form}",
            ty.text()
        ),
    }
}

/// A total is one element, so every index of it is 0.
fn reach_only_element(main: &mut Function, array: ArrayId) {
    rewrite_elements(&mut main.body, &mut |element| {
        if element.array == ArrayRef::Param(array) {
            (*element.index, element.site) = (size(0), None);
        }
    });
}

/// Has each term list its fields, since the pass that lowers it knows no types.
fn write_out_tuples(program: &mut Program, array: ArrayId) {
    let mut body = std::mem::take(&mut program.main_mut().body);
    rewrite_stmts(&mut body, &mut |mut stmt, block| {
        if let Stmt::Bin(element, term, _) = &mut stmt
            && element.array == ArrayRef::Param(array)
        {
            let whole = program.main_mut().declare(block, "term", term.clone());
            term.kind = ExprKind::Tuple(scalars_of(program, whole));
        }
        block.push(stmt);
    });
    program.main_mut().body = body;
}
