//! Makes the changes to a variable that holds a copy of an element changes to the element itself.
//!
//! An operator or a method takes a struct as a copy, and its result is stored afterwards. Here each
//! step of such a copy is stored at once, and the last store goes. That keeps the meaning of one
//! work-item, provided that it does store the copy, and does not look at the element in between.

use super::Finder;
use crate::ir::*;
use crate::sorted::Set;

/// One scalar of an element, and the variables that hold its present value.
#[derive(Clone, PartialEq)]
struct Held {
    element: Element,
    holders: Vec<VarId>,
    /// Whether the code as it was written has yet to store that value.
    is_unsaved: bool,
}

/// Two elements may be the same one, so this has each field at most once.
type State = Vec<Held>;

struct Walk<'a> {
    finder: &'a Finder,
    /// The variables that ever hold a value which comes from the array. None of them is left.
    copies: Set<VarId>,
}

impl Finder {
    /// `None` if a copy is used in some other way.
    pub(super) fn write_through(&self, body: Block) -> Option<Block> {
        let is_test =
            |value: &Expr| matches!(&value.kind, ExprKind::Op(op) if op.primitive.is_comparison());
        let copies = copies_of(&body, &self.array, &|stmt| !stmt.exprs().into_iter().all(is_test));
        Walk { finder: self, copies }.block(body, &mut State::new())
    }
}

/// The variables to which statements that `count` pass on what is loaded from an array.
pub fn copies_of(body: &Block, array: &ArrayRef, counts: &dyn Fn(&Stmt) -> bool) -> Set<VarId> {
    let mut copies = Set::new();
    loop {
        let known = copies.len();
        each_stmt(body, &mut |stmt| {
            let is_copy = |part: &Expr| {
                matches!(&part.kind, ExprKind::Load(it) if it.array == *array)
                    || part.variable().is_some_and(|var| copies.contains(&var))
            };
            if stmt.exprs().iter().any(|it| it.any(&is_copy)) && counts(stmt) {
                copies.extend(stmt.declares().into_iter().chain(stmt.assigns()));
            }
        });
        if copies.len() == known {
            return copies;
        }
    }
}

/// Forgets the scalars that are `wanted`. `None` if the code as written has not stored one of them.
fn forget(state: &mut State, wanted: &dyn Fn(&Held) -> bool) -> Option<()> {
    let are_saved = !state.iter().any(|it| wanted(it) && it.is_unsaved);
    state.retain(|it| !wanted(it));
    are_saved.then_some(())
}

/// What holds where two paths meet.
fn merged(mut one: State, mut other: State) -> Option<State> {
    forget(&mut one, &|held| other.iter().all(|it| it.element != held.element))?;
    forget(&mut other, &|held| one.iter().all(|it| it.element != held.element))?;
    for held in &mut one {
        let theirs = other.iter().find(|it| it.element == held.element)?;
        held.holders.retain(|it| theirs.holders.contains(it));
        held.is_unsaved |= theirs.is_unsaved;
    }
    Some(one)
}

impl Walk<'_> {
    fn block(&self, block: Block, state: &mut State) -> Option<Block> {
        let (outer, mut done) = (state.clone(), Block::new());
        for stmt in block {
            self.stmt(stmt, state, &mut done)?;
        }
        // An index may name the block's own variables.
        forget(state, &|held| outer.iter().all(|it| it.element != held.element))?;
        Some(done)
    }

    fn stmt(&self, mut stmt: Stmt, state: &mut State, done: &mut Block) -> Option<()> {
        let loaded = self.loaded(&stmt);
        let is_stale = |it: &Element| {
            state.iter().any(|held| held.is_unsaved && held.element.fields == it.fields)
        };
        if loaded.iter().any(is_stale) {
            return None;
        }
        self.load_in_place_of_copies(&mut stmt, state)?;
        let changes_index = |held: &Held| changes(&stmt, &held.element.index);
        if !stmt.target().is_some_and(|it| it.array == self.finder.array) {
            forget(state, &changes_index)?;
        }
        match stmt {
            Stmt::Let(var, value) if self.copies.contains(&var) => {
                state.iter_mut().for_each(|held| held.holders.retain(|it| *it != var));
                return value.map_or(Some(()), |it| self.set(var, it, &loaded, state, done));
            }
            Stmt::Assign(Place { root: Root::Var(var), ref fields, .. }, value)
                if self.copies.contains(&var) && fields.is_empty() =>
            {
                return self.set(var, value, &loaded, state, done);
            }
            _ if stmt
                .declares()
                .into_iter()
                .chain(stmt.assigns())
                .any(|it| self.copies.contains(&it)) =>
            {
                return None;
            }
            Stmt::Store(ref element, ref value) if element.array == self.finder.array => {
                let at = state.iter().position(|it| self.finder.are_same(&it.element, element));
                match at {
                    Some(at) if loaded.is_empty() && *value == state[at].element.clone().load() => {
                        state[at].is_unsaved = false;
                        return Some(());
                    }
                    Some(at) => drop(state.remove(at)),
                    None => forget(state, &|it| it.element.fields == element.fields)?,
                }
            }
            Stmt::If(_, ref mut then, ref mut otherwise) => {
                let mut other = state.clone();
                *then = self.block(std::mem::take(then), state)?;
                *otherwise = self.block(std::mem::take(otherwise), &mut other)?;
                *state = merged(std::mem::take(state), other)?;
            }
            Stmt::For(_, ref mut body) | Stmt::While(_, ref mut body) => {
                *body = self.iterations(body, state)?
            }
            Stmt::Return(_) | Stmt::Break | Stmt::Barrier(_) | Stmt::Collective(_) => {
                forget(state, &|_| true)?
            }
            _ => {}
        }
        done.push(stmt);
        Some(())
    }

    /// Leaves what holds before and after each iteration.
    fn iterations(&self, body: &Block, state: &mut State) -> Option<Block> {
        loop {
            let mut after = state.clone();
            let done = self.block(body.clone(), &mut after)?;
            let both = merged(state.clone(), after)?;
            if std::mem::replace(state, both) == *state {
                return Some(done);
            }
        }
    }

    /// The array's elements that the statement itself loads.
    fn loaded(&self, stmt: &Stmt) -> Vec<Element> {
        let mut all = Vec::new();
        stmt.each_expr(&mut |part| match &part.kind {
            ExprKind::Load(element) if element.array == self.finder.array => {
                all.push(element.clone())
            }
            _ => {}
        });
        all
    }

    /// `None` if the statement reads a copy that is out of date.
    fn load_in_place_of_copies(&self, stmt: &mut Stmt, state: &State) -> Option<()> {
        let mut are_current = true;
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                let Some(var) = part.variable().filter(|it| self.copies.contains(it)) else {
                    return;
                };
                match state.iter().find(|it| it.holders.contains(&var)) {
                    Some(held) => *part = held.element.clone().load(),
                    None => are_current = false,
                }
            });
        }
        are_current.then_some(())
    }

    /// Stands for `var = value`. The code as written has `loaded` some elements there.
    fn set(
        &self,
        var: VarId,
        value: Expr,
        loaded: &[Element],
        state: &mut State,
        done: &mut Block,
    ) -> Option<()> {
        let sources = self.loaded(&Stmt::Return(Some(value.clone())));
        let own = state.iter().find(|it| it.holders.contains(&var)).map(|it| &it.element);
        let Some(element) = sources.first().or(own).cloned() else {
            return (!value.can_fault()).then_some(());
        };
        if element.ty != value.ty
            || value.ty.scalar().is_none()
            || !sources.iter().all(|it| self.finder.are_same(it, &element))
        {
            return None;
        }
        state.iter_mut().for_each(|held| held.holders.retain(|it| *it != var));
        if !state.iter().any(|it| self.finder.are_same(&it.element, &element)) {
            forget(state, &|it| it.element.fields == element.fields)?;
            state.push(Held { element: element.clone(), holders: Vec::new(), is_unsaved: false });
        }
        let held = state.iter_mut().find(|it| it.element.fields == element.fields)?;
        if value != element.clone().load() {
            (held.holders, held.is_unsaved) = (Vec::new(), true);
            done.push(Stmt::Store(element, value));
        } else if !loaded.is_empty() {
            check_index(&element, done);
        }
        held.holders.push(var);
        Some(())
    }
}

/// Whether the statement itself may give an index another value.
fn changes(stmt: &Stmt, index: &Expr) -> bool {
    let writes = |array: &ArrayRef| {
        stmt.target().is_some_and(|it| it.array == *array) || stmt.arrays().contains(&(array, true))
    };
    index.any(&|part| {
        matches!(&part.kind, ExprKind::Load(it) if writes(&it.array))
            || part.variable().is_some_and(|var| stmt.assigns().contains(&var))
    })
}

/// Makes the check of a load that is gone, since the update that has it now may never run.
fn check_index(element: &Element, done: &mut Block) {
    let Some(site) = element.site else { return };
    let (index, len) =
        (*element.index.clone(), Expr::new(Ty::USIZE, ExprKind::Len(element.array.clone())));
    let is_its = |stmt: &Stmt| matches!(stmt, Stmt::Fail(own, _) if *own == site);
    if !done.last().is_some_and(|it| it.holds(&is_its)) {
        let fail = Stmt::Fail(site, vec![index.clone(), len.clone()]);
        done.push(Stmt::when(!index.below(len), vec![fail]));
    }
}
