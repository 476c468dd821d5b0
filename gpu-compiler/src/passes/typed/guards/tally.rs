//! Finds out whether the result of an integer reduction fits its type, in whatever order it is made.
//!
//! A second reduction, its tally, takes the same terms in a type that does not overflow: sums in
//! `i64`, with 64-bit terms rounded to their high halves, and products in `f32`. One more kernel
//! starts the tally from the array's values beforehand, and compares the two afterwards.

use super::add_argument;
use crate::ir::exprs::bytes_of;
use crate::ir::*;
use crate::operations::Primitive;
use crate::{Reduction, ScalarType};

/// Gives the kernel one more argument, the tally of an array whose overflow is a fault at `site`.
/// Returns the tally's [`auditor`].
pub fn tally(program: &mut Program, array: ArrayId, site: SiteId) -> Program {
    let (sites, main) = (program.sites.clone(), program.main_mut());
    let Array { name, element, role } = main.arrays[array].clone();
    let reduction = role.reduction().expect("only a reduction has a tally");
    let counted = Ty::Scalar(tally_type(reduction));
    let tally = add_argument(main, Array { name: format!("tally_{name}"), element: counted, role });
    add_terms(main, &sites, array, tally);
    auditor(&main.name, element, reduction, &sites[site])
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
fn add_terms(main: &mut Function, sites: &[Site], array: ArrayId, tally: ArrayId) {
    let reduction = main.arrays[array].role.reduction().expect("only a reduction has a tally");
    let mut body = std::mem::take(&mut main.body);
    rewrite_stmts(&mut body, &mut |mut stmt, block| {
        let (element, term, site) = match &mut stmt {
            Stmt::Accumulate(id, term, Some(site)) if *id == array => (None, term, *site),
            Stmt::Bin(element, term, Some(site)) if element.array == ArrayRef::Param(array) => {
                (Some(element), term, *site)
            }
            _ => return block.push(stmt),
        };
        *term = main.declare(block, "term", term.clone());
        let term = match sites[site].predicate {
            Some(Primitive::sub_overflows) => {
                counted(term.clone().unary(Primitive::neg), reduction).unary(Primitive::neg)
            }
            _ => counted(term.clone(), reduction),
        };
        let again = match element {
            None => Stmt::Accumulate(tally, term, None),
            Some(Element { index, site, .. }) => {
                **index = main.declare(block, "", (**index).clone());
                let element = Element { site: *site, ..main.element(tally, (**index).clone()) };
                Stmt::Bin(element, term, None)
            }
        };
        block.extend([stmt, again]);
    });
    main.body = body;
}

/// The kernel that has a work-item for each element. It takes the array, its tally, and whether the
/// reduction has run; if so it faults at `site` where they disagree.
fn auditor(name: &str, element: Ty, reduction: Reduction, site: &Site) -> Program {
    let mut main = Function { name: name.to_owned(), ..Function::default() };
    let array = main.add_array("reduced".to_owned(), element, Role::Read);
    let tally = main.add_array("tally".to_owned(), Ty::Scalar(tally_type(reduction)), Role::Write);
    let has_run = main.add_named("has_run", Ty::BOOL);
    main.params.push(Param::Value(has_run));
    let [value, tally] = [array, tally].map(|it| main.element(it, Expr::id(Id::Global, 0)));
    let mut body = Block::new();
    let value = main.declare(&mut body, "value", counted(value.load(), reduction));
    // A result that has wrapped is off by a multiple of 2^bits.
    let allowed = match reduction {
        Reduction::Mul => {
            value.clone().unary(Primitive::abs)
                / Expr::literal(ScalarType::F32, 4f32.to_bits().into())
        }
        _ => Expr::int(value.ty, if bytes_of(element) == 8 { i32::MAX as usize } else { 0 }),
    };
    let is_off = allowed.below((tally.clone().load() - value.clone()).unary(Primitive::abs));
    let check = Stmt::when(is_off, vec![Stmt::Fail(0, Vec::new())]);
    body.push(Stmt::If(main.read(has_run), vec![check], vec![Stmt::Store(tally, value)]));
    let site = Site { origin: 0, predicate: None, depends: Depends::DATA, ..site.clone() };
    Program { sites: vec![site], functions: vec![Function { body, ..main }], ..Program::default() }
}
