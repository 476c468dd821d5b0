//! Removes the references that are values, as a struct of slices or a closure holds them.
//!
//! Such a *loan* is a tuple of a handle, the first element and a length. The handle is the number of
//! the array that was lent. A helper with a loan in its signature is always inlined, so that each
//! handle is seen to be one of a few numbers, and each access goes to the array itself.

mod origins;
mod redirect;

use super::each_block;
use super::inline::inline_call;
use crate::analysis::{arrays_loaded, diverging_barriers};
use crate::ir::*;
use crate::passes::returns;
use crate::sorted::Set;
use origins::{Origin, Origins};

/// The positions of a loan's fields.
const HANDLE: usize = 0;
const FIRST: usize = 1;
pub const LEN: usize = 2;

/// The most statements and expressions that inlining may make of one function.
const MOST_NODES: usize = 200_000;

const DANGLES: &str = "a reference into the method's own receiver, or into a part of an element, \
                       outlives its use there; write a free function that takes the array, or \
                       return the value";
const TEMPORARY: &str = "a reference to a temporary value leaves the block that makes it; give the \
                         value a name with `let` ahead of that block";
const OUTER_CHANGES: &str = "a `#[parallel]` loop cannot change a variable declared outside it, \
                             though it may write through its references; declare it inside the loop";
const OUTER_TARGET: &str = "a reference that is kept in a variable ahead of the `#[parallel]` loops \
                            must lead to one of the kernel's arrays; move its `let` into the loops";
const SETUP_ACCESS: &str = "an array that the kernel writes cannot be indexed before the \
                            `#[parallel]` loops; do it inside them";
const DIVERGES: &str = "a barrier is under a condition that a closure or a reference makes differ \
                        between the items of a group; move it out";

/// Whether a function can only be inlined, since its callers decide where its loans lead.
pub fn is_only_inlined(program: &Program, function: &Function) -> bool {
    let values = function.value_params().map(|var| function.variables[var].ty);
    let mut types =
        values.chain(function.arrays.iter().map(|it| it.element)).chain(function.result);
    function.result.is_some() && types.any(|ty| program.has_loans(ty))
}

/// Resolves those of the last function, and returns whether it has any.
///
/// # Errors
/// Why the kernel is refused.
pub fn resolve(program: &mut Program) -> Result<bool, String> {
    let main = program.main();
    if !main.variables.iter().any(|it| program.has_loans(it.ty)) && !is_only_inlined(program, main)
    {
        return Ok(false);
    }
    name_all_fields(program);
    let mut function = std::mem::take(program.main_mut());
    let outcome = inline_lenders(program, &mut function).and_then(|()| {
        if !is_only_inlined(program, &function) {
            return remove(program, &mut function);
        }
        check_escapes(program, function.clone())?;
        remove_returns(&mut function);
        Ok(())
    });
    let outcome = outcome.map_err(|cause| format!("in `{}`, {cause}", function.name));
    *program.main_mut() = function;
    outcome.map(|()| true)
}

fn name_all_fields(program: &mut Program) {
    let mut at = 0;
    while let Some(ty) = program.types.get(at).cloned() {
        ty.fields().iter().for_each(|field| _ = program.intern(field));
        at += 1;
    }
}

/// Empties the functions that have been inlined into all their callers.
pub fn drop_lenders(program: &mut Program) {
    for number in 0..program.functions.len() {
        if is_only_inlined(program, &program.functions[number]) {
            program.functions[number].body.clear();
        }
    }
}

/// The zero that `returns::remove` starts a result with is never returned, and so is no origin of it.
fn remove_returns(function: &mut Function) {
    let result = function.variables.len();
    returns::remove(function);
    if let Some(Stmt::Let(var, start)) = function.body.first_mut()
        && *var == result
    {
        *start = None;
    }
}

fn inline_lenders(program: &mut Program, function: &mut Function) -> Result<(), String> {
    let (mut refusal, mut nodes) = (None, 0);
    each_block(function, &mut |function, block| {
        rewrite_stmts(block, &mut |stmt, block| {
            let callee =
                if let Stmt::Call(it) = &stmt { program.functions.get(it.callee) } else { None };
            let (Stmt::Call(call), Some(callee)) =
                (&stmt, callee.filter(|it| is_only_inlined(program, it)))
            else {
                return block.push(stmt);
            };
            let is_array = |it: &Argument| matches!(it, Argument::Array { .. });
            let wanted = callee.params.iter().map(|it| matches!(it, Param::Array(_)));
            nodes += node_count(&callee.body);
            if !wanted.eq(call.arguments.iter().map(is_array)) {
                refusal = Some(format!("in the call of `{}`, {LENT_OTHERWISE}", callee.name));
            } else if nodes > MOST_NODES {
                refusal = Some(format!(
                    "the helpers that take closures or views are copied into each call, and make \
                     over {MOST_NODES} operations here; call them in a loop, or pass slices"
                ));
            } else {
                inline_call(function, &callee.clone(), &mut program.sites, call, block);
            }
        });
    });
    refusal.map_or(Ok(()), Err)
}

/// Makes a tuple of each loan that is made. Gives the array of each handle, the parameters first.
fn number_targets(function: &mut Function, program: &Program) -> Vec<ArrayRef> {
    let mut targets = Vec::from_iter((0..function.arrays.len()).map(ArrayRef::Param));
    each_block(function, &mut |function, block| {
        rewrite_stmts(block, &mut |stmt, block| {
            let Stmt::Call(Call { kind: CallKind::Loan, result: Some(result), arguments, .. }) =
                &stmt
            else {
                return block.push(stmt);
            };
            let [Argument::Array { array, .. }, Argument::Value(first), Argument::Value(len)] =
                &arguments[..]
            else {
                unreachable!("a loan is made of one array and its window")
            };
            let (handle, first) = match loan_at(program, function, array) {
                Some(loan) => (loan.clone().field(HANDLE, Ty::U32), offset(loan, first.clone())),
                None => {
                    let known = targets.iter().position(|it| it == array);
                    targets.extend(known.is_none().then(|| array.clone()));
                    (Expr::int(Ty::U32, known.unwrap_or(targets.len() - 1)), first.clone())
                }
            };
            let loan = ExprKind::Tuple(vec![handle, first, len.clone()]);
            block.push(Stmt::Let(*result, Some(Expr::new(function.variables[*result].ty, loan))));
        });
    });
    targets
}

/// The loan that stands where an array is named, if one does.
fn loan_at(program: &Program, function: &Function, array: &ArrayRef) -> Option<Expr> {
    let ArrayRef::Place(place) = array else { return None };
    let var = place.root.variable().filter(|_| program.is_loan(place.ty))?;
    Some(place.within(function.read(var)))
}

/// The index in the lent array of a loan's element.
fn offset(loan: Expr, index: Expr) -> Expr {
    let first = loan.field(FIRST, Ty::USIZE);
    if index.as_int() == Some(0) { first } else { first + index }
}

/// Refuses a helper that gives its caller a loan of one of its own variables. Rust allows that where
/// the variable is a copy that only the lowering makes.
fn check_escapes(program: &Program, mut function: Function) -> Result<(), String> {
    let targets = number_targets(&mut function, program);
    let mut origins = Origins::new(program, &function, &targets);
    origins.follow(&function.body);
    let escapes = |stmt: &Stmt| {
        let value = match stmt {
            Stmt::Return(Some(value)) => value,
            Stmt::Store(element, value) if element.array.variable().is_none() => value,
            _ => return false,
        };
        let handles = origins.leaves(value.ty).into_iter().filter(|it| it.is_handle);
        handles
            .flat_map(|it| origins.targets(value, &it.path))
            .any(|it| targets[it].variable().is_some())
    };
    if any_stmt(&function.body, &escapes) { Err(DANGLES.to_owned()) } else { Ok(()) }
}

fn remove(program: &mut Program, function: &mut Function) -> Result<(), String> {
    let targets = number_targets(function, program);
    let whole = function.clone();
    let before = Program { types: program.types.clone(), ..Program::default() };
    let mut origins = Origins::new(&before, &whole, &targets);
    let exports = whole.setup.as_ref().map_or(&[][..], |it| &it.exports);
    if let Some(setup) = &whole.setup {
        origins.follow(&setup.body);
        origins.follow(&setup.idle);
    }
    let (mut setup, mut body) = (function.setup.take(), std::mem::take(&mut function.body));
    for block in setup.iter_mut().flat_map(|it| [&mut it.body, &mut it.idle]) {
        redirect::run(program, function, &origins, block);
    }
    for &var in exports {
        if origins.export(var).iter().any(|it| !matches!(targets[*it], ArrayRef::Param(_))) {
            return Err(OUTER_TARGET.to_owned());
        }
    }
    let of_exports = |origins: &Origins| -> Vec<Vec<Origin>> {
        exports.iter().flat_map(|var| origins.of_variable(*var)).collect()
    };
    let given = of_exports(&origins);
    origins.follow(&body);
    if of_exports(&origins) != given {
        return Err(OUTER_CHANGES.to_owned());
    }
    redirect::run(program, function, &origins, &mut body);
    // The origins show that the nest gives an export only what it holds already.
    rewrite_stmts(&mut body, &mut |stmt, block| {
        let is_idle = matches!(stmt, Stmt::Assign(..) | Stmt::Store(..))
            && stmt.assigns().iter().any(|var| exports.contains(var));
        block.extend((!is_idle).then_some(stmt));
    });
    for block in setup.iter_mut().map(|it| &mut it.body).chain([&mut body]) {
        widen_scopes(function, &targets, block)?;
    }
    (function.setup, function.body) = (setup, body);
    check_remains(program, function)
}

/// Declares at the start each lent variable that is now named outside its block. Rust has made sure
/// that one of the user's is not reached there. A temporary could be, so that is refused.
fn widen_scopes(
    function: &mut Function,
    targets: &[ArrayRef],
    body: &mut Block,
) -> Result<(), String> {
    fn note(block: &Block, mut ended: Set<VarId>, outlived: &mut Set<VarId>) {
        for stmt in block {
            let mut used = Set::new();
            stmt.note_used(&mut used);
            outlived.extend(used.into_iter().filter(|var| ended.contains(var)));
            stmt.blocks().into_iter().for_each(|inner| note(inner, ended.clone(), outlived));
            ended.retain(|var| stmt.declares() != Some(*var));
        }
    }
    let (declared, mut outlived) = (variables_declared(body), Set::new());
    let lent = targets.iter().filter_map(ArrayRef::variable).filter(|var| declared.contains(var));
    note(body, lent.collect(), &mut outlived);
    if outlived.iter().any(|var| function.variables[*var].name.is_none()) {
        return Err(TEMPORARY.to_owned());
    }
    rewrite_stmts(body, &mut |stmt, block| match stmt.declares() {
        Some(var) if outlived.contains(&var) => stmt.into_assignment(function, block),
        _ => block.push(stmt),
    });
    for var in outlived {
        function.variables[var].mutable = true;
        body.insert(0, Stmt::Let(var, None));
    }
    Ok(())
}

/// Repeats the macro's checks that could not see through loans.
fn check_remains(program: &Program, function: &Function) -> Result<(), String> {
    let is_written = |id: &ArrayId| function.arrays[*id].role != Role::Read;
    let writes = |stmt: &Stmt| {
        stmt.arrays().iter().any(|(it, writes)| *writes && matches!(it, ArrayRef::Param(_)))
    };
    for block in function.setup.iter().flat_map(|it| [&it.body, &it.idle]) {
        if any_stmt(block, &writes) || arrays_loaded(program, block).iter().any(is_written) {
            return Err(SETUP_ACCESS.to_owned());
        }
    }
    if diverging_barriers(function).is_empty() { Ok(()) } else { Err(DIVERGES.to_owned()) }
}
