//! Moves the part of a setup that reads arrays to the device, so that the host need not wait.
//!
//! That part reads only arrays that the nest does not write. Where it has no loop, each work-item
//! repeats it. Otherwise a kernel of one work-item runs it first, and leaves its results in one
//! more array, a word for each scalar.

use crate::Type;
use crate::analysis::{array_readers, is_float, leads_to};
use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::Set;

/// Leaves the nest, and gives the kernel that runs first with how many words it leaves, if there is
/// one. `is_fast_math` says that the nest's floats are less exact than the setup's. `None` if the
/// host must run all of the setup.
pub fn move_to_device(nest: &mut Program, is_fast_math: bool) -> Option<Option<(Program, usize)>> {
    let setup = nest.main().setup.clone()?;
    // The macro could not see what is read through a loan.
    let has_loans = |var: &VarId| nest.has_loans(nest.main().variables[*var].ty);
    let readers =
        array_readers(&setup).filter(|_| !variables_declared(&setup.body).iter().any(has_loans))?;
    // The macro could not see that such a call loops, and so left it to the host.
    let loops = leads_to(nest, &Stmt::is_loop);
    let calls_a_loop = |stmt: &Stmt| matches!(stmt, Stmt::Call(call) if loops[call.callee]);
    let mut later = setup.body.iter().zip(&readers).skip_while(|(_, reads)| !**reads);
    if later.any(|(stmt, reads)| !reads && stmt.holds(&calls_a_loop)) {
        return None;
    }
    nest.main_mut().setup = None;
    let moved = setup.body.iter().zip(&readers).filter(|(_, reads)| **reads);
    let set: Set<VarId> = moved.flat_map(|(stmt, _)| stmt.declares()).collect();
    let results: Vec<VarId> =
        setup.exports.iter().copied().filter(|var| set.contains(var)).collect();

    // The host still passes a value for each export, so the device's variables are new ones.
    let mut part = with_inputs(&setup.body, &readers);
    let mut fresh = Fresh::rename(nest.main_mut(), &mut part);
    let results: Vec<(VarId, VarId)> =
        results.into_iter().map(|var| (var, fresh.variable(var))).collect();
    let mut prologue = nest.clone();
    prologue.main_mut().body = part.clone();
    let needs_own_kernel = |stmt: &Stmt| {
        let is_exact = |expr: &Expr| !matches!(&expr.kind, ExprKind::Op(op) if is_float(op.on));
        stmt.is_loop() || (is_fast_math && !stmt.exprs().iter().all(|expr| expr.all(&is_exact)))
    };
    let needs = leads_to(&prologue, &needs_own_kernel);
    let prologue = (needs.last() == Some(&true)).then(|| {
        let main = prologue.main_mut();
        main.arrays.iter_mut().for_each(|array| array.role = Role::Read);
        let (stores, words) = transfer(&mut prologue, &results, Role::Write);
        prologue.main_mut().body.extend(stores);
        part = transfer(nest, &results, Role::Read).0;
        (prologue, words)
    });
    let body = &mut nest.main_mut().body;
    Fresh::of(results).block(body);
    body.splice(0..0, part);
    Some(prologue)
}

/// The chosen statements, and the others that set a variable which they need.
fn with_inputs(body: &Block, chosen: &[bool]) -> Block {
    let (mut needed, mut part) = (Set::new(), Block::new());
    for (stmt, is_chosen) in body.iter().zip(chosen).rev() {
        let block = std::slice::from_ref(stmt);
        let sets = stmt.declares().into_iter().chain(variables_changed(block));
        if *is_chosen || sets.into_iter().any(|var| needed.contains(&var)) {
            needed.extend(variables_used(block));
            part.push(stmt.clone());
        }
    }
    part.reverse();
    part
}

/// Gives the kernel the array of results, and makes the code that writes or reads all of it.
fn transfer(program: &mut Program, results: &[(VarId, VarId)], role: Role) -> (Block, usize) {
    let array = program.main_mut().add_array("setup".to_owned(), Ty::U64, role);
    let (mut transfer, mut block, mut words) =
        (Transfer { program, array, is_store: role == Role::Write }, Block::new(), 0);
    for &(_, var) in results {
        let variable = &mut transfer.program.main_mut().variables[var];
        variable.mutable |= !transfer.is_store;
        let place = Place::variable(var, variable.ty);
        let count = transfer.program.type_of(place.ty).word_count();
        block.extend((!transfer.is_store).then_some(Stmt::Let(var, None)));
        transfer.place(place, Expr::int(Ty::USIZE, words), &mut block);
        words += count;
    }
    (block, words)
}

struct Transfer<'a> {
    program: &'a mut Program,
    array: ArrayId,
    is_store: bool,
}

impl Transfer<'_> {
    /// `first` is the position of the first word.
    fn place(&mut self, place: Place, first: Expr, block: &mut Block) {
        match self.program.type_of(place.ty) {
            Type::Tuple(fields, _) => {
                let mut words = 0;
                for (position, field) in fields.iter().enumerate() {
                    let ty = self.program.intern(field);
                    let fields = [&place.fields[..], &[(position, ty)]].concat();
                    self.place(
                        Place { root: place.root, fields, ty },
                        first.clone() + words,
                        block,
                    );
                    words += field.word_count();
                }
            }
            Type::Scalar(_) => {
                let main = self.program.main();
                let (word, root) = (main.element(self.array, first), place.root.variable());
                let value = place.within(main.read(root.expect("a result is a variable")));
                let read = Expr::op(Primitive::from_word, place.ty, vec![word.clone().load()]);
                block.push(match self.is_store {
                    true => Stmt::Store(word, value.unary(Primitive::to_word)),
                    false => Stmt::Assign(place, read),
                });
            }
            Type::Array(element, len) => {
                let (ty, mut iteration) = (self.program.intern(&element), Block::new());
                let main = self.program.main_mut();
                let at = main.add_variable(None, Ty::USIZE, false);
                let own = Element::unchecked(ArrayRef::Place(place), ty, main.read(at));
                let copy = main.declare_mut(&mut iteration, "element", own.clone().load());
                let (first, value) =
                    (main.read(at) * element.word_count() + first, main.read(copy));
                self.place(Place::variable(copy, ty), first, &mut iteration);
                iteration.extend((!self.is_store).then_some(Stmt::Store(own, value)));
                let steps = Steps::counting(at, Expr::int(Ty::USIZE, len));
                block.push(Stmt::For(steps, iteration));
            }
        }
    }
}
