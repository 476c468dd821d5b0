//! Finds out whether the result of an integer reduction fits its type, in whatever order it is made.
//!
//! A second reduction, its tally, takes the same terms in a type that does not overflow: sums in
//! `i64`, with 64-bit terms rounded to their high halves, and products in `f32`. One more kernel
//! starts the tally from the array's values beforehand, and compares the two afterwards.

use super::add_argument;
use crate::analysis::reduced_fields;
use crate::ir::exprs::{bytes_of, size};
use crate::ir::*;
use crate::operations::Primitive;
use crate::{Reduction, ScalarType, Type};

/// A scalar of the elements whose result must fit, with the first check of that.
struct Checked {
    field: Element,
    /// Its place in an element of the tally.
    count: Element,
    site: SiteId,
}

/// Gives the kernel one more argument, the tally of an array whose overflow is a fault. For structs
/// it has a field for each of theirs that can overflow. Returns the tally's [`auditor`].
pub fn tally(program: &mut Program, array: ArrayId) -> Program {
    let Array { name, element, role } = program.main().arrays[array].clone();
    let reduction = role.reduction().expect("only a reduction has a tally");
    let mut fields: Vec<(Element, SiteId)> = Vec::new();
    each_stmt(&program.main().body, &mut |stmt| {
        let new = checked_update(program.main(), stmt, array);
        fields.extend(new.filter(|new| fields.iter().all(|it| it.0.fields != new.0.fields)));
    });
    let count = Type::Scalar(tally_type(reduction));
    let whole =
        if element.scalar().is_some() { count } else { Type::tuple(vec![count; fields.len()]) };
    let (whole, sites) = (program.intern(&whole), program.sites.clone());
    let tally = add_argument(
        program.main_mut(),
        Array { name: format!("tally_{name}"), element: whole, role },
    );
    let counts = program.main().element(tally, size(0));
    let checked = fields.into_iter().zip(reduced_fields(program, &counts, reduction));
    let checked =
        Vec::from_iter(checked.map(|((field, site), count)| Checked { field, count, site }));
    add_terms(program.main_mut(), &sites, array, &checked);
    auditor(program, [element, whole], reduction, &checked)
}

/// What a statement updates of the array, and its check for overflow.
fn checked_update(main: &Function, stmt: &Stmt, array: ArrayId) -> Option<(Element, SiteId)> {
    match stmt {
        Stmt::Accumulate(id, _, site) if *id == array => {
            Some((main.element(array, size(0)), (*site)?))
        }
        Stmt::Bin(element, _, site) if element.array == ArrayRef::Param(array) => {
            Some((element.clone(), (*site)?))
        }
        _ => None,
    }
}

/// The type of the tally's elements.
fn tally_type(reduction: Reduction) -> ScalarType {
    if reduction == Reduction::Mul { ScalarType::F32 } else { ScalarType::I64 }
}

/// A value as a tally counts it.
fn counted(value: Expr, reduction: Reduction) -> Expr {
    let shifted = |it: Expr, by| it.binary(Primitive::shr, Expr::int(Ty::U32, by));
    let is_halved = reduction == Reduction::Add && bytes_of(value.ty) == 8;
    let value = if is_halved { shifted(shifted(value, 31) + 1, 1) } else { value };
    value.cast(Ty::Scalar(tally_type(reduction)))
}

/// Repeats each update of an array in its tally.
fn add_terms(main: &mut Function, sites: &[Site], array: ArrayId, checked: &[Checked]) {
    let reduction = main.arrays[array].role.reduction().expect("only a reduction has a tally");
    let mut body = std::mem::take(&mut main.body);
    rewrite_stmts(&mut body, &mut |mut stmt, block| {
        let Some((field, site)) = checked_update(main, &stmt, array) else {
            return block.push(stmt);
        };
        let found = checked.iter().find(|it| it.field.fields == field.fields);
        let count = found.expect("all were listed").count.clone();
        let term = stmt.exprs_mut().swap_remove(0);
        *term = main.declare(block, "term", term.clone());
        let term = match sites[site].predicate {
            Some(Primitive::sub_overflows) => {
                counted(term.clone().unary(Primitive::neg), reduction).unary(Primitive::neg)
            }
            _ => counted(term.clone(), reduction),
        };
        let again = match (stmt.target_mut(), &count.array) {
            (None, ArrayRef::Param(tally)) => Stmt::Accumulate(*tally, term, None),
            (Some(Element { index, site, .. }), _) => {
                **index = main.declare(block, "", (**index).clone());
                Stmt::Bin(Element { site: *site, index: index.clone(), ..count }, term, None)
            }
            _ => unreachable!("a tally is a parameter"),
        };
        block.extend([stmt, again]);
    });
    main.body = body;
}

/// The kernel that has a work-item for each element. It takes the array, its tally, and whether the
/// reduction has run; if so it faults where they disagree.
fn auditor(
    program: &Program,
    [element, counts]: [Ty; 2],
    reduction: Reduction,
    checked: &[Checked],
) -> Program {
    let mut main = Function { name: program.main().name.clone(), ..Function::default() };
    let array = main.add_array("reduced".to_owned(), element, Role::Read);
    let tally = main.add_array("tally".to_owned(), counts, Role::Write);
    let has_run = main.add_value_param(Some("has_run".to_owned()), Ty::BOOL);
    let (mut body, mut sites) = (Block::new(), Vec::new());
    for (origin, Checked { field, count, site }) in checked.iter().enumerate() {
        let [value, tally] = [(array, field), (tally, count)].map(|(id, like)| Element {
            fields: like.fields.clone(),
            ..Element::unchecked(ArrayRef::Param(id), like.ty, Expr::id(Id::Global, 0))
        });
        let value = main.declare(&mut body, "value", counted(value.load(), reduction));
        // A result that has wrapped is off by a multiple of 2^bits.
        let allowed = match reduction {
            Reduction::Mul => {
                value.clone().unary(Primitive::abs)
                    / Expr::literal(ScalarType::F32, 4f32.to_bits().into())
            }
            _ => Expr::int(value.ty, if bytes_of(field.ty) == 8 { i32::MAX as usize } else { 0 }),
        };
        let is_off = allowed.below((tally.clone().load() - value.clone()).unary(Primitive::abs));
        let check = Stmt::when(is_off, vec![Stmt::Fail(origin, Vec::new())]);
        body.push(Stmt::If(main.read(has_run), vec![check], vec![Stmt::Store(tally, value)]));
        let site = program.sites[*site].clone();
        sites.push(Site { origin, predicate: None, depends: Depends::DATA, ..site });
    }
    let (types, functions) = (program.types.clone(), vec![Function { body, ..main }]);
    Program { types, sites, functions, ..Program::default() }
}
