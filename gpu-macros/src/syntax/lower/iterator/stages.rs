//! Writes a chain's loop, in which each item goes through its stages.

use super::{Chain, Head, Indexed, Purpose, Stage};
use crate::builder::{Location, Operand};
use crate::ir::{Block, Steps, Stmt};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::tree::bare;
use gpu_compiler::ScalarType;
use syn::spanned::Spanned;

type Body<'b> = &'b mut dyn FnMut(&mut Lower, Operand) -> Option<()>;

/// Puts a statement ahead of each `break` that leaves the loop around the block.
fn before_breaks(block: &mut Block, note: &Stmt) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            Stmt::Break => block.push(note.clone()),
            Stmt::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|it| before_breaks(it, note))
            }
            _ => {}
        }
        block.push(stmt);
    }
}

impl Lower {
    /// Writes the loop, in which `body` takes each item and may `break`.
    pub fn consume(&mut self, Chain { head, stages }: Chain, body: Body) -> Option<()> {
        let (steps, item) = match head {
            Head::Steps(steps) => (steps, None),
            Head::Indexed(Indexed { count, item, .. }) => {
                let (zero, most) =
                    (self.ir.size(0), self.ir.literal(ScalarType::Usize, u64::MAX.into()));
                let var = self.ir.add_variable(zero.ty);
                (Steps::range(var, zero, count.unwrap_or(most)), Some(item))
            }
        };
        let (iteration, outcome) = self.nested(|this| {
            let stops = this.stops_of(&stages);
            this.ir.extend(stops);
            let (at, stateful_calls) = (this.ir.read(steps.var), this.stateful_calls);
            let item = match item {
                Some(item) => item(this, at)?,
                None => Operand::Value(at),
            };
            this.run_stages(&mut stages.into_iter(), item, stateful_calls, body)
        });
        self.ir.push(Stmt::For(steps, iteration));
        outcome
    }

    /// Once `take` has all that it wants, it asks for no further item.
    fn stops_of(&mut self, stages: &[Stage]) -> Block {
        let stops = stages.iter().filter_map(|stage| {
            let Stage::Take(counter, most) = stage else { return None };
            let has_all =
                self.ir.compute(Primitive::ge, [self.ir.place_value(counter), most.clone()]);
            Some(Stmt::when(has_all, vec![Stmt::Break]))
        });
        stops.collect()
    }

    /// Runs the later stages in an inner loop, whose `break`s then leave the outer one too.
    fn flattened(
        &mut self,
        function: &syn::Expr,
        item: Operand,
        later: &mut std::vec::IntoIter<Stage>,
        body: Body,
    ) -> Option<()> {
        if !matches!(bare(function), syn::Expr::Closure(_)) {
            return self.errors.refuse(
                function,
                "`flat_map` takes a closure that is written in place, as in `|y| row(y).iter()`",
            );
        }
        let ([no, yes], here, mut outcome) =
            ([false, true].map(|it| self.ir.boolean(it)), self.scope.clone(), None);
        let (is_over, nesting) = (self.ir.temporary_of(no), self.nesting);
        let (note, mut stops) = (Stmt::Assign(is_over.clone(), yes), false);
        let mut inner_loop = |this: &mut Self, source: &syn::Expr| {
            let chain = this.chain(source, Purpose::Loop)?;
            outcome = this.consume(chain, &mut |this, item| {
                let inside = std::mem::replace(&mut this.scope, here.clone());
                let (mut block, outcome) = this.within(nesting, |this| {
                    this.nested(|this| {
                        let stops = this.stops_of(later.as_slice());
                        let outcome = this.run_stages(later, item, this.stateful_calls, body);
                        this.ir.extend(stops);
                        outcome
                    })
                });
                this.scope = inside;
                stops = block.iter().any(Stmt::breaks);
                before_breaks(&mut block, &note);
                this.ir.extend(block);
                outcome
            });
            None
        };
        self.call_back_with(function, vec![item], |this, source| match bare(source) {
            syn::Expr::Block(it) => this.block_ending(&it.block, inner_loop),
            _ => inner_loop(this, source),
        });
        self.ir.extend(stops.then(|| Stmt::when(self.ir.place_value(&is_over), vec![Stmt::Break])));
        outcome
    }

    /// Std may run the closures ahead of a `zip` for items that get no partner. How often depends on
    /// its own shortcuts, so these closures must change nothing.
    pub(super) fn refuse_state_since(
        &mut self,
        stateful_calls: usize,
        method: &syn::Ident,
    ) -> Option<()> {
        let message = "a closure ahead of `zip` changes something, and std may also run it for \
                       items that get no partner; put that `map` after the `zip`";
        if self.stateful_calls == stateful_calls {
            Some(())
        } else {
            self.errors.refuse(method, message)
        }
    }

    /// `stateful_calls` is what that counter was when the iteration began.
    fn run_stages(
        &mut self,
        stages: &mut std::vec::IntoIter<Stage>,
        item: Operand,
        stateful_calls: usize,
        body: Body,
    ) -> Option<()> {
        let Some(stage) = stages.next() else { return body(self, item) };
        let (item, mut condition) = (self.ir.settled(item), None);
        let lent = item.clone().borrowed();
        let item = match stage {
            Stage::Map(function) => self.call_back_or_zero(function, vec![item]),
            Stage::Copied(method) => self.read_through(item, method)?,
            Stage::Filter(function) => {
                condition = Some(self.call_predicate(function, lent)?);
                item
            }
            Stage::FlatMap(function) => return self.flattened(function, item, stages, body),
            Stage::FilterMap(function) => {
                let found = self.call_back_or_zero(function, vec![item]);
                let found = self.ir.settled(found);
                let (is_some, payload) = self.option_parts(Location::of(found), function.span())?;
                let payload = payload.unwrap_or_else(|| Location::Value(self.ir.no_value()));
                return self.when(is_some, |this| {
                    let item = this.read(payload, function.span())?;
                    this.run_stages(stages, item, stateful_calls, body)
                });
            }
            Stage::TakeWhile(function) => {
                let holds = self.call_predicate(function, lent)?;
                self.ir.push(Stmt::If(holds, Vec::new(), vec![Stmt::Break]));
                item
            }
            Stage::Enumerate(counter) => {
                Operand::Tuple(vec![Operand::Value(self.ir.counted(&counter)), item])
            }
            Stage::Zip(counter, other, in_doubt) => {
                in_doubt
                    .map_or(Some(()), |method| self.refuse_state_since(stateful_calls, method))?;
                let at = self.ir.counted(&counter);
                let is_over =
                    other.count.map(|count| self.ir.compute(Primitive::ge, [at.clone(), count]));
                self.ir.extend(is_over.map(|it| Stmt::when(it, vec![Stmt::Break])));
                Operand::Tuple(vec![item, (other.item)(self, at)?])
            }
            Stage::Take(counter, _) => {
                self.ir.counted(&counter);
                item
            }
            Stage::Skip(counter, amount) => {
                let at = self.ir.counted(&counter);
                condition = Some(self.ir.compute(Primitive::ge, [at, amount]));
                item
            }
            Stage::StepBy(counter, step) => {
                let at = self.ir.counted(&counter);
                condition = Some(self.ir.compute(Primitive::is_multiple_of, [at, step]));
                item
            }
        };
        match condition {
            Some(condition) => {
                self.when(condition, |this| this.run_stages(stages, item, stateful_calls, body))
            }
            None => self.run_stages(stages, item, stateful_calls, body),
        }
    }
}
