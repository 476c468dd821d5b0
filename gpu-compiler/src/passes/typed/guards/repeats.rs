//! Finds the loads that need no mark, because the two work-items before load the same element.
//!
//! Two readers mark an element as well as any number would. Without this, all the items of a row that
//! read one pivot wait for each other's atomics.

use crate::analysis::Definitions;
use crate::ir::exprs::{is_speculatable, size, substitute};
use crate::ir::*;
use crate::operations::Primitive;

/// Loads by their sites, each with the condition under which an item may leave it unmarked.
pub type Repeats = Vec<(SiteId, Expr)>;

/// For a kernel without groups, whose job starts at the id `first` in dimension 0.
pub fn repeats(main: &Function, body: &Block, definitions: &Definitions, first: &Expr) -> Repeats {
    let mut finder = Finder { main, definitions, first, found: Vec::new() };
    finder.block(body, Expr::bool(true));
    let mut sites = Vec::new();
    each_expr(body, &mut |expr| {
        if let ExprKind::Load(element) = &expr.kind {
            sites.extend(element.site);
        }
    });
    finder.found.retain(|(site, _)| sites.iter().filter(|it| *it == site).count() == 1);
    finder.found
}

struct Finder<'a> {
    main: &'a Function,
    definitions: &'a Definitions,
    first: &'a Expr,
    found: Repeats,
}

impl Finder<'_> {
    /// Any item for which `is_reached` holds runs the block, unless it faults.
    fn block(&mut self, block: &Block, mut is_reached: Expr) {
        for stmt in block {
            stmt.exprs().into_iter().for_each(|it| self.loads(it, &is_reached));
            let leaves = stmt.has_return();
            if let Stmt::If(test, then, otherwise) = stmt
                && let Some(test) = self.for_any_item(test)
            {
                let is_passed = is_reached.clone().and(!test.clone());
                self.block(then, is_reached.clone().and(test));
                self.block(otherwise, is_passed.clone());
                if leaves && otherwise.is_empty() {
                    is_reached = is_passed;
                    continue;
                }
            }
            if leaves {
                return;
            }
        }
    }

    fn loads(&mut self, expr: &Expr, is_reached: &Expr) {
        expr.operands()[..expr.strict_operands()].iter().for_each(|it| self.loads(it, is_reached));
        let ExprKind::Load(Element { site: Some(site), index, .. }) = &expr.kind else { return };
        let Some(index) = self.for_any_item(index) else { return };
        let id = Expr::id(Id::Global, 0);
        let mut is_repeat = (self.first.clone() + 1).below(id.clone());
        for distance in 1..=2 {
            let [mut is_reached, mut theirs] = [is_reached.clone(), index.clone()];
            let other = id.clone().binary(Primitive::sub, size(distance));
            substitute(&mut is_reached, &id, &other);
            substitute(&mut theirs, &id, &other);
            is_repeat = is_repeat.and(theirs.equals(index.clone())).and(is_reached);
        }
        self.found.push((*site, is_repeat));
    }

    /// The value from the ids and the launch's numbers alone, in a form that is safe for any id.
    fn for_any_item(&self, value: &Expr) -> Option<Expr> {
        let mut value = self.definitions.written_out(value);
        value.rewrite(&mut |part| match &mut part.kind {
            ExprKind::Op(op)
                if op.on == Ty::USIZE
                    && matches!(op.primitive, Primitive::div | Primitive::rem) =>
            {
                op.operands[1] = op.operands[1].clone().binary(Primitive::max, size(1));
            }
            _ => {}
        });
        let is_known = |part: &Expr| match &part.kind {
            ExprKind::Var(var) => {
                !self.main.variables[*var].mutable && self.main.value_params().any(|it| it == *var)
            }
            ExprKind::Id(id, _) => matches!(id, Id::Global | Id::GlobalSize | Id::Pass),
            ExprKind::Int(_) | ExprKind::Const(_) | ExprKind::Len(_) | ExprKind::Field(..) => true,
            ExprKind::Op(op) => op.on.is_int_or_bool(),
            ExprKind::Cast(_) | ExprKind::ShortCircuit(..) => true,
            _ => false,
        };
        (value.all(&is_known) && is_speculatable(&value)).then_some(value)
    }
}
