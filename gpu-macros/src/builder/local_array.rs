//! `#[local]` arrays, which a group's items fill together ahead of the body.

use super::Builder;
use crate::ir::*;
use gpu_compiler::ScalarType;
use proc_macro2::Span;

/// What an array starts as.
pub enum Start {
    Each(Expr),
    Whole(Expr),
}

pub struct LocalArray {
    /// Its type, or that of an element if it has a `len`.
    pub whole: Ty,
    /// If each launch gives its length: what the setup runs for that, and the variable that it leaves it in.
    pub len: Option<(Block, VarId)>,
    /// What computes its start.
    pub filling: Block,
    pub start: Start,
    pub is_atomic: bool,
}

impl Builder {
    pub fn add_local_array(&mut self, name: String, it: LocalArray, span: Span) -> ArrayId {
        let element = if it.len.is_some() { it.whole } else { self.derived(it.whole, "element") };
        let array = self.add_array(name, element, Role::Local(it.whole));
        if let Some((computing, var)) = it.len {
            let setup = self.function.setup.get_or_insert_default();
            setup.body.extend(computing);
            setup.exports.push(var);
            setup.sized.push(array);
            self.function.params.push(Param::Value(var));
        }
        let (stores, ()) = self.nested(|this| this.fill(array, it.start, span));
        self.group_start.extend(it.filling.into_iter().chain(stores));
        self.local_atomics.extend(it.is_atomic.then_some(array));
        array
    }

    fn fill(&mut self, array: ArrayId, start: Start, span: Span) {
        let (element, usize) =
            (self.function.arrays[array].element, self.known_type(ScalarType::Usize));
        let var = self.function.add_variable(None, usize, false);
        let index = self.function.read(var);
        let value = match start {
            Start::Each(each) => each,
            Start::Whole(whole) => {
                let whole = ArrayRef::Place(self.temporary_of(whole));
                self.element_at(whole, element, index.clone(), span).load()
            }
        };
        self.unify(element, value.ty);
        let [rank, items] = self.rank_and_items().map(|it| self.settle(it));
        let end = Expr::new(usize, ExprKind::Len(ArrayRef::Param(array)));
        let steps = Steps { step: Some(items), ..Steps::range(var, rank, end) };
        let target = self.element_at(ArrayRef::Param(array), element, index, span);
        self.block.push(Stmt::For(steps, vec![Stmt::Store(target, value)]));
    }
}
