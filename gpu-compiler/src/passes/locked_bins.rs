//! Updates an array of tuples under `min` or `max`, whose elements are too wide for one atomic.
//!
//! A thread takes a lock only if its value beats what it has just read, and an element only ever gets
//! better. So most updates are one read. The holder of a lock waits for nothing, and frees it in the
//! iteration in which it took it, so threads that run in step cannot wait for each other.
//!
//! Fields are read first to last and written last to first. Each that is read is then no older than
//! those before it, so a value that does not beat them has lost to one that is or will be stored.

use crate::Reduction;
use crate::ir::exprs::small;
use crate::ir::*;

/// All such arrays of a kernel share this many.
const LOCKS: usize = 4096;
pub const LOCKS_ROLE: Role = Role::Meeting(LOCKS);

struct Update<'a> {
    function: &'a mut Function,
    reduction: Reduction,
    /// Each field of the element, and of the value.
    fields: Vec<(Element, Expr)>,
    value: Expr,
}

/// Keeps the better of an element, which has no check, and a tuple with these fields.
pub fn choose(
    function: &mut Function,
    reduction: Reduction,
    (element, values): (Element, Vec<Expr>),
    locks: ArrayId,
) -> Block {
    let value = Expr::new(element.ty, ExprKind::Tuple(values.clone()));
    let field = |(position, value): (usize, Expr)| {
        (Element { ty: value.ty, fields: vec![(position, element.ty)], ..element.clone() }, value)
    };
    let fields = values.into_iter().enumerate().map(field).collect();
    let lock = function.element(locks, *element.index.clone() % LOCKS);
    Update { function, reduction: reduction.comparing(), fields, value }.statements(lock)
}

impl Update<'_> {
    fn statements(mut self, lock: Element) -> Block {
        let (mut all, (first, own)) = (Block::new(), self.fields[0].clone());
        let seen = self.read(first, true, &mut all);
        let may_win = !seen.binary(self.reduction.beats(), own);
        let is_pending = self.function.declare_mut(&mut all, "is_pending", may_win);

        let mut locked = Block::new();
        let (wins, stores) = (self.wins(&mut locked), self.stores());
        locked.push(Stmt::when(wins, stores));
        self.atomic(AtomicMethod::Swap, lock.clone(), small(0), false, &mut locked);
        locked.push(self.function.assign(is_pending, Expr::bool(false)));

        let (mut attempt, mut iteration) = (Block::new(), Block::new());
        let was = self.atomic(AtomicMethod::Swap, lock, small(1), false, &mut attempt);
        attempt.push(Stmt::when(was.equals(small(0)), locked));
        let wins = self.wins(&mut iteration);
        iteration.push(self.function.assign(is_pending, wins));
        iteration.push(Stmt::when(self.function.read(is_pending), attempt));
        all.push(Stmt::While(self.function.read(is_pending), iteration));
        all
    }

    /// Reads the element, and gives whether the value beats that.
    fn wins(&mut self, block: &mut Block) -> Expr {
        let seen = self.fields.clone().into_iter().map(|it| self.read(it.0, false, block));
        let seen = Expr { kind: ExprKind::Tuple(seen.collect()), ty: self.value.ty };
        self.value.clone().binary(self.reduction.beats(), seen)
    }

    /// Not every scalar can be swapped, so a field first gets the worst value, and then the new one.
    fn stores(&mut self) -> Block {
        let (mut block, reduction) = (Block::new(), self.reduction);
        let opposite =
            if reduction == Reduction::Least { Reduction::Greatest } else { Reduction::Least };
        for (field, value) in self.fields.clone().into_iter().rev() {
            let (worsen, worst) = (operation(opposite, &field), neutral(reduction, &field));
            self.atomic(worsen, field.clone(), worst, true, &mut block);
            self.atomic(operation(reduction, &field), field, value, false, &mut block);
        }
        block
    }

    fn read(&mut self, field: Element, relaxed: bool, block: &mut Block) -> Expr {
        let (method, worst) = (operation(self.reduction, &field), neutral(self.reduction, &field));
        self.atomic(method, field, worst, relaxed, block)
    }

    /// Gives the earlier value.
    fn atomic(
        &mut self,
        method: AtomicMethod,
        element: Element,
        operand: Expr,
        relaxed: bool,
        block: &mut Block,
    ) -> Expr {
        Atomic { relaxed, ..Atomic::relaxed(self.function, method, element, operand) }.add_to(block)
    }
}

fn operation(reduction: Reduction, field: &Element) -> AtomicMethod {
    AtomicMethod::Fetch(reduction.on_values_of(field.ty.scalar().expect("it is a scalar")))
}

fn neutral(reduction: Reduction, field: &Element) -> Expr {
    Expr::neutral(field.ty.scalar().expect("it is a scalar"), reduction)
}
