//! Joins the units of a kernel and its helpers into one program, with the types that rustc found.

use crate::Filled;
use crate::ir::*;
use crate::kernel::Numbering;

/// The number of a callee that is no helper.
pub const PRIMITIVE: usize = usize::MAX;

/// Adds a function, whose callees have been added, to the end of a program.
pub fn add(program: &mut Program, filled: &Filled) -> Numbering {
    let Filled { unit, types, constants, callees, members, is_debug } = filled;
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
        program.sites.extend(can_fault.then(|| Site { ty, origin, ..site.clone() }));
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
    numbering.function(&mut function);
    let setup = function.setup.as_mut().map(|setup| &mut setup.body);
    for block in setup.into_iter().chain([&mut function.body]) {
        rewrite_exprs(block, &mut |expr| {
            if let (ExprKind::Const(id), Some(ty)) = (&expr.kind, expr.ty.scalar()) {
                *expr = Expr::literal(ty, program.constants[*id].words[0]);
            }
        });
    }
    program.functions.push(function);
    numbering
}
