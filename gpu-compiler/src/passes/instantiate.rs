//! Joins the units of a kernel and its helpers into one program, with the types that rustc found.

use crate::Filled;
use crate::ir::*;

/// What a unit's own numbers stand for in the program.
#[derive(Clone)]
pub struct Numbering {
    types: Vec<Ty>,
    /// `None` for a check that the profile or the type does not have: `/` on floats has none.
    pub sites: Vec<Option<SiteId>>,
    pub first_constant: usize,
    pub callees: Vec<usize>,
    members: Vec<usize>,
}

/// The number of a callee that is no helper.
pub const PRIMITIVE: usize = usize::MAX;

impl Numbering {
    pub fn type_of(&self, ty: Ty) -> Ty {
        match ty {
            Ty::Slot(slot) => self.types[slot],
            scalar => scalar,
        }
    }
}

impl Renumber for Numbering {
    fn ty(&mut self, ty: Ty) -> Ty {
        self.type_of(ty)
    }

    fn site(&mut self, site: SiteId) -> Option<SiteId> {
        self.sites[site]
    }

    fn constant(&mut self, constant: usize) -> usize {
        self.first_constant + constant
    }

    fn callee(&mut self, callee: usize) -> usize {
        self.callees[callee]
    }

    fn field(&mut self, position: usize) -> usize {
        position.checked_sub(FIRST_MEMBER).map_or(position, |member| self.members[member])
    }
}

/// Adds a function, whose callees have been added, to the end of a program. Gives the numbers for
/// the macro's C, if that still is the function.
pub fn add(program: &mut Program, filled: &Filled) -> Option<Numbering> {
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
    let is_changed = super::resolve::run(program, &mut function, unit.template.is_none())
        | super::group_sums::check(&mut function);
    program.functions.push(function);
    (!is_changed).then_some(numbering)
}
