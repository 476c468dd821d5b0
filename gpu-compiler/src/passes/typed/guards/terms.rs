//! Takes a `#[reduce]` scalar out of a kernel whose work-items are long. Each item stores its term, which
//! any schedule can do, and a second kernel combines those in an order that no schedule changes.

use super::add_argument;
use crate::analysis::reduced_fields;
use crate::ir::exprs::size;
use crate::ir::*;

/// Gives the kernel one more argument, with each work-item's term of a total, and leaves the total
/// alone. Returns the collector, which takes the two arrays and runs over the same work-items.
pub fn store_terms(program: &mut Program, total: ArrayId, dimensions: usize) -> Program {
    let Array { name, element, role } = program.main().arrays[total].clone();
    let reduction = role.reduction().expect("a total has a reduction");
    let ty = program.type_of(element);
    let neutral = program.literal(&ty, ty.neutral(reduction));
    let item = (0..dimensions).rev().fold(size(0), |slower, it| {
        slower * Expr::id(Id::GlobalSize, it) + Expr::id(Id::Global, it)
    });

    let main = program.main_mut();
    let terms = Array { name: format!("terms_of_{name}"), element, role: Role::Write };
    let terms = add_argument(main, terms);
    main.arrays[total].role = Role::Write;
    let (mut body, mut start) = (std::mem::take(&mut main.body), Block::new());
    let term = main.declare_mut(&mut start, "term", neutral);
    let store = Stmt::Store(main.element(terms, item.clone()), main.read(term));
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::Accumulate(id, value, _) if id == total => {
            block.push(main.assign(term, main.read(term).binary(reduction.primitive(), value)))
        }
        Stmt::Bin(field, value, _) if field.array == ArrayRef::Param(total) => {
            let place = field.held_in(term);
            let both = place.within(main.read(term)).binary(reduction.primitive(), value);
            block.push(Stmt::Assign(place, both))
        }
        Stmt::Return(_) => block.extend([store.clone(), stmt]),
        stmt => block.push(stmt),
    });
    main.body = [start, body, vec![store]].concat();

    let mut collector = Function { name: main.name.clone(), ..Function::default() };
    let total = collector.add_array(name, element, role);
    let terms = collector.add_array("terms".to_owned(), element, Role::Read);
    let term = collector.element(terms, item);
    if ty.scalar().is_some() || ty.is_chosen_by(reduction) {
        collector.body.push(Stmt::Accumulate(total, term.load(), None));
    } else {
        for field in reduced_fields(program, &term, reduction) {
            let own = Element {
                array: ArrayRef::Param(total),
                index: Box::new(size(0)),
                ..field.clone()
            };
            collector.body.push(Stmt::Bin(own, field.load(), None));
        }
    }
    Program { types: program.types.clone(), functions: vec![collector], ..Program::default() }
}
