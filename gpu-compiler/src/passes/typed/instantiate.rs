//! Joins the units of a kernel and its helpers into one program, with the types that rustc found.

use crate::Filled;
use crate::ir::*;
use crate::kernel::Numbering;

/// The number of a callee that is no helper.
pub const PRIMITIVE: usize = usize::MAX;

/// Adds a function, whose callees have been added, to the end of a program.
pub fn add(program: &mut Program, filled: &Filled) -> Numbering {
    let Filled { unit, types, constants, callees, formats, members, is_debug, .. } = filled;
    let mut numbering = Numbering {
        types: types.iter().map(|ty| program.intern(ty)).collect(),
        sites: Vec::new(),
        first_constant: program.constants.len(),
        callees: callees.iter().map(|it| it.unwrap_or(PRIMITIVE)).collect(),
        members: members.clone(),
    };
    for site in &unit.sites {
        let (ty, origin) = (numbering.type_of(site.ty), program.sites.len());
        let can_fault = (*is_debug || !site.debug_only)
            && site.predicate.is_none_or(|it| ty.scalar().is_some_and(|ty| it.can_hold(ty)));
        // A closure has all the sites of its maker, but none of the callees that come after it.
        let text = site.text.and_then(|text| match text.formatter {
            Formatter::Callee(callee) => Some(SiteText {
                formatter: Formatter::Linked(formats[*numbering.callees.get(callee)?]),
                ..text
            }),
            Formatter::Linked(_) => Some(text),
        });
        program.sites.extend(can_fault.then(|| Site { ty, origin, text, ..site.clone() }));
        numbering.sites.push(can_fault.then_some(origin));
    }
    program.constants.extend(unit.constants.iter().zip(constants).map(|(constant, words)| {
        Constant {
            name: constant.name.clone(),
            ty: numbering.type_of(constant.ty),
            words: words.clone(),
        }
    }));
    let mut function = unit.function.clone();
    lend_references(program, filled, &numbering, &mut function);
    numbering.function(&mut function);
    super::each_block(&mut function, &mut |_, block| {
        rewrite_exprs(block, &mut |expr| {
            if let (ExprKind::Const(id), Some(ty)) = (&expr.kind, expr.ty.scalar()) {
                *expr = Expr::literal(ty, program.constants[*id].words[0]);
            }
        });
    });
    program.functions.push(function);
    numbering
}

/// Passes each value that has turned out to be a reference as a macro passes one that it can see.
fn lend_references(
    program: &mut Program,
    filled: &Filled,
    numbering: &Numbering,
    function: &mut Function,
) {
    let is_reference = |kind: CallKind, position: usize, argument: &Argument| {
        let Argument::Value(Expr { ty: Ty::Slot(slot), .. }) = *argument else { return false };
        let is_receiver = kind == CallKind::Method && position == 0;
        kind != CallKind::Closure
            && (filled.types[slot].is_loan() || (filled.copied_references[slot] && !is_receiver))
    };
    super::each_block(function, &mut |function, block| {
        rewrite_stmts(block, &mut |mut stmt, block| {
            let Stmt::Call(call) = &mut stmt else { return block.push(stmt) };
            drop_unwanted_captures(program, numbering, call);
            let lent = Vec::from_iter(
                call.arguments.iter().enumerate().map(|(at, it)| is_reference(call.kind, at, it)),
            );
            let mut depends = std::mem::take(&mut call.depends).into_iter();
            for (mut argument, &is_lent) in
                std::mem::take(&mut call.arguments).into_iter().zip(&lent)
            {
                // A reference becomes three arguments: the array, its first element and its length.
                let count = if is_lent { 3 } else { 1 };
                call.depends.extend(depends.next().into_iter().cycle().take(count));
                if let (Argument::Value(value), true) = (&mut argument, lent.contains(&true)) {
                    let var = function.add_variable(None, value.ty, false);
                    block.push(Stmt::Let(var, Some(std::mem::replace(value, function.read(var)))));
                    if is_lent {
                        let whole = program.type_of(numbering.type_of(value.ty));
                        let (array, element) =
                            (ArrayRef::Place(function.place(var)), program.intern(whole.element()));
                        call.arguments.push(Argument::Array { array, element, mutable: false });
                        call.arguments.push(Argument::Value(Expr::int(Ty::USIZE, 0)));
                        *value = function.read(var).field(LENGTH, Ty::USIZE);
                    }
                }
                call.arguments.push(argument);
            }
            note_written_loans(program, filled, numbering, call);
            block.push(stmt);
        });
    });
}

/// Only the callee tells whether it writes through a loan.
fn note_written_loans(program: &Program, filled: &Filled, numbering: &Numbering, call: &mut Call) {
    let Some(callee) = program.functions.get(numbering.callees[call.callee]) else { return };
    for pair in call.arguments.iter_mut().zip(&callee.params) {
        if let (
            Argument::Array {
                array: ArrayRef::Place(Place { ty: Ty::Slot(slot), .. }),
                mutable,
                ..
            },
            Param::Array(id),
        ) = pair
            && filled.types[*slot].is_loan()
        {
            *mutable = callee.arrays[*id].role != Role::Read;
        }
    }
}

/// A helper that is passed for a closure has no parameter for captures.
fn drop_unwanted_captures(program: &Program, numbering: &Numbering, call: &mut Call) {
    let Some(callee) = program.functions.get(numbering.callees[call.callee]) else { return };
    if call.kind == CallKind::Closure && callee.params.len() + 1 == call.arguments.len() {
        call.arguments.pop();
        call.depends.pop();
    }
}
