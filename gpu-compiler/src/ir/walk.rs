//! Traversals that the analyses and passes share. Each is compiled once, to keep a user's build short.

use super::*;
use crate::sorted::Set;

/// Writes a method that lists parts of a node, and another that lets them be changed.
macro_rules! parts {
    ($(#[$doc:meta])* $name:ident, $name_mut:ident, $part:ty, |$this:ident, $borrow:ident| $body:expr) => {
        $(#[$doc])*
        #[inline(never)]
        pub fn $name(&self) -> Vec<&$part> {
            macro_rules! $borrow { ($place:expr) => { &$place }; }
            let $this = self;
            $body
        }

        /// The same, to change.
        #[inline(never)]
        pub fn $name_mut(&mut self) -> Vec<&mut $part> {
            macro_rules! $borrow { ($place:expr) => { &mut $place }; }
            let $this = self;
            $body
        }
    };
}

macro_rules! operands {
    ($kind:expr, $one:path, $all:ident) => {
        match $kind {
            ExprKind::Load(Element { index: inner, .. })
            | ExprKind::Cast(inner)
            | ExprKind::Field(inner, _)
            | ExprKind::Repeat(inner)
            | ExprKind::InLane(_, inner) => $one(inner),
            ExprKind::ShortCircuit(_, pair) => pair.$all(),
            ExprKind::Select(parts) => parts.$all(),
            ExprKind::Op(Op { operands: parts, .. })
            | ExprKind::Tuple(parts)
            | ExprKind::Record(_, parts)
            | ExprKind::Array(parts) => parts,
            _ => Default::default(),
        }
    };
}

impl Expr {
    /// The expressions right inside it, in the order of their evaluation.
    pub fn operands(&self) -> &[Expr] {
        operands!(&self.kind, std::slice::from_ref, as_slice)
    }

    /// The same, to change.
    pub fn operands_mut(&mut self) -> &mut [Expr] {
        operands!(&mut self.kind, std::slice::from_mut, as_mut_slice)
    }

    /// How many of its first operands are evaluated whenever it is.
    pub fn strict_operands(&self) -> usize {
        match self.kind {
            ExprKind::ShortCircuit(..) | ExprKind::Select(_) => 1,
            _ => self.operands().len(),
        }
    }

    /// Visits this expression and all inside it.
    #[inline(never)]
    pub fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        for operand in self.operands() {
            operand.each(visit);
        }
    }

    /// Changes the expressions inside it, and then this one.
    #[inline(never)]
    pub fn rewrite(&mut self, change: &mut dyn FnMut(&mut Expr)) {
        for operand in self.operands_mut() {
            operand.rewrite(change);
        }
        change(self);
    }

    /// Whether it and all inside it pass the test.
    #[inline(never)]
    pub fn all(&self, test: &dyn Fn(&Expr) -> bool) -> bool {
        test(self) && self.operands().iter().all(|operand| operand.all(test))
    }

    /// Whether it or anything inside it passes the test.
    #[inline(never)]
    pub fn any(&self, test: &dyn Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.any(test))
    }

    /// Whether it reads an element of an array.
    #[inline(never)]
    pub fn has_load(&self) -> bool {
        self.any(&|part| matches!(part.kind, ExprKind::Load(_)))
    }

    /// Whether it is or holds the other.
    #[inline(never)]
    pub fn contains(&self, other: &Expr) -> bool {
        self.any(&|part| part == other)
    }

    /// Whether it or anything inside it reads one of these variables.
    #[inline(never)]
    pub(crate) fn reads_any(&self, variables: &[VarId]) -> bool {
        self.any(&|part| part.variable().is_some_and(|var| variables.contains(&var)))
    }

    /// How many expressions it is made of, itself included.
    #[inline(never)]
    pub(crate) fn nodes(&self) -> usize {
        1 + self.operands().iter().map(Expr::nodes).sum::<usize>()
    }

    /// How deeply it is nested.
    #[inline(never)]
    pub fn depth(&self) -> usize {
        1 + self.operands().iter().map(Expr::depth).max().unwrap_or(0)
    }

    /// The variable that this node itself reads.
    pub fn variable(&self) -> Option<VarId> {
        match &self.kind {
            ExprKind::Var(var) | ExprKind::AllLanes(var, _) | ExprKind::InLane(var, _) => {
                Some(*var)
            }
            ExprKind::Load(element) => element.array.variable(),
            _ => None,
        }
    }

    /// The checks of this node itself.
    pub fn sites(&self) -> &[SiteId] {
        match &self.kind {
            ExprKind::Op(op) => &op.sites,
            ExprKind::Load(element) => element.site.as_slice(),
            _ => &[],
        }
    }

    /// The callee of an operation that may be a marked type's.
    pub fn overload(&self) -> Option<usize> {
        match &self.kind {
            ExprKind::Op(op) => op.overload,
            ExprKind::Load(element) => element.overload.as_ref().map(|it| it.get),
            _ => None,
        }
    }

    /// Whether it or anything inside it has a check, or may be a helper that has one.
    #[inline(never)]
    pub fn can_fault(&self) -> bool {
        !self.all(&|part| part.sites().is_empty() && part.overload().is_none())
    }
}

impl Stmt {
    parts! {
        /// The statement's own expressions, without those of its blocks.
        exprs, exprs_mut, Expr, |this, borrow| match this {
            Self::Let(_, value) | Self::Return(value) => Vec::from_iter(value),
            Self::Assign(_, value) | Self::Accumulate(_, value, _) | Self::If(value, ..) | Self::While(value, _) => vec![value],
            Self::Store(element, value) | Self::Bin(element, value, _) => vec![value, borrow!(*element.index)],
            Self::Atomic(Atomic { element, operands, .. }) => {
                [borrow!(*element.index)].into_iter().chain(operands).collect()
            }
            Self::Call(Call { arguments, .. }) => IntoIterator::into_iter(arguments)
                .filter_map(|argument| match argument {
                    Argument::Value(value) => Some(value),
                    Argument::Array { .. } => None,
                })
                .collect(),
            Self::For(Steps { start, end, step, .. }, _) | Self::Extent(_, Steps { start, end, step, .. }) => {
                [start, end].into_iter().chain(step).collect()
            }
            Self::Fail(_, values) | Self::Fault(_, values) | Self::Copy(_, values) | Self::Collective(Collective { operands: values, .. }) => Vec::from_iter(values),
            Self::Comment(_) | Self::Break | Self::Barrier(_) | Self::Lanes(_) => Vec::new(),
        }
    }

    parts! {
        /// The blocks right inside it.
        blocks, blocks_mut, Block, |this, borrow| match this {
            Self::If(_, then, otherwise) => vec![borrow!(*then), otherwise],
            Self::While(_, body) | Self::For(_, body) | Self::Lanes(body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// The element that the statement itself changes.
    pub fn target(&self) -> Option<&Element> {
        match self {
            Self::Store(element, _)
            | Self::Bin(element, _, _)
            | Self::Atomic(Atomic { element, .. }) => Some(element),
            _ => None,
        }
    }

    /// The same, to change.
    pub fn target_mut(&mut self) -> Option<&mut Element> {
        match self {
            Self::Store(element, _)
            | Self::Bin(element, _, _)
            | Self::Atomic(Atomic { element, .. }) => Some(element),
            _ => None,
        }
    }

    /// Visits its own expressions, and all inside them.
    #[inline(never)]
    pub fn each_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        for expr in self.exprs() {
            expr.each(visit);
        }
    }

    /// Visits the element that it changes, with `true`, and then each that its own expressions load.
    #[inline(never)]
    pub(crate) fn each_element<'a>(&'a self, visit: &mut dyn FnMut(&'a Element, bool)) {
        self.target().inspect(|element| visit(element, true));
        self.each_expr(&mut |expr| {
            if let ExprKind::Load(element) = &expr.kind {
                visit(element, false);
            }
        });
    }

    /// Its own checks, and those of its expressions.
    #[inline(never)]
    pub fn sites(&self) -> Vec<SiteId> {
        let mut sites = Vec::from_iter(self.target().and_then(|element| element.site));
        if let Self::Fail(site, _) = self {
            sites.push(*site);
        }
        self.each_expr(&mut |expr| sites.extend(expr.sites()));
        sites
    }

    /// The variable that the statement declares for those that follow it.
    pub fn declares(&self) -> Option<VarId> {
        match self {
            Self::Let(var, _) => Some(*var),
            Self::Atomic(Atomic { method: AtomicMethod::Combine(_), .. }) => None,
            Self::Atomic(atomic) => Some(atomic.result),
            Self::Call(call) => call.result,
            Self::Collective(collective) => collective.result,
            _ => None,
        }
    }

    /// The arrays that the statement itself stores to or passes on, and whether it may write each.
    #[inline(never)]
    pub fn arrays(&self) -> Vec<(&ArrayRef, bool)> {
        match self {
            Self::Store(element, _) => vec![(&element.array, true)],
            Self::Call(call) => (call.arguments.iter())
                .filter_map(|argument| match argument {
                    Argument::Array { array, mutable, .. } => Some((array, *mutable)),
                    Argument::Value(_) => None,
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Changes each array that the statement itself or one of its expressions names.
    #[inline(never)]
    pub fn rewrite_arrays(&mut self, change: &mut dyn FnMut(&mut ArrayRef)) {
        if let Some(element) = self.target_mut() {
            change(&mut element.array);
        }
        if let Self::Call(call) = self {
            for argument in &mut call.arguments {
                if let Argument::Array { array, .. } = argument {
                    change(array);
                }
            }
        }
        for expr in self.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let ExprKind::Len(array) | ExprKind::Load(Element { array, .. }) = &mut part.kind
                {
                    change(array);
                }
            });
        }
    }

    /// The variables that the statement itself changes.
    #[inline(never)]
    pub fn assigns(&self) -> Vec<VarId> {
        if let Self::Assign(place, _) = self {
            return Vec::from_iter(place.root.variable());
        }
        let written = self.arrays().into_iter().filter(|(_, mutable)| *mutable);
        written.filter_map(|(array, _)| array.variable()).collect()
    }

    /// Adds the variables that the statement itself reads or changes.
    #[inline(never)]
    pub(crate) fn note_used(&self, used: &mut Set<VarId>) {
        self.each_expr(&mut |expr| used.extend(expr.variable()));
        used.extend(self.assigns());
        used.extend(self.arrays().into_iter().filter_map(|(array, _)| array.variable()));
    }

    /// Whether it runs its block once for each lane.
    pub fn is_region(&self) -> bool {
        matches!(self, Self::Lanes(_))
    }

    /// Whether it is a `while` or a `for`.
    pub fn is_loop(&self) -> bool {
        matches!(self, Self::While(..) | Self::For(..))
    }

    /// Whether this statement, or one inside it, passes the test.
    #[inline(never)]
    pub fn holds(&self, test: &dyn Fn(&Stmt) -> bool) -> bool {
        test(self) || self.blocks().into_iter().any(|block| any_stmt(block, test))
    }

    /// Whether it is or holds a barrier.
    #[inline(never)]
    pub fn has_barrier(&self) -> bool {
        self.holds(&|stmt| matches!(stmt, Self::Barrier(_) | Self::Collective(_)))
    }

    /// Whether it is or holds a `return`.
    #[inline(never)]
    pub fn has_return(&self) -> bool {
        self.holds(&|stmt| matches!(stmt, Self::Return(..)))
    }

    /// Whether the statement can leave the loop that it stands in.
    #[inline(never)]
    pub fn breaks(&self) -> bool {
        match self {
            Self::Break => true,
            Self::If(_, then, otherwise) => then.iter().chain(otherwise).any(Stmt::breaks),
            _ => false,
        }
    }
}

/// Whether a statement of the block, at any depth, passes the test.
#[inline(never)]
pub fn any_stmt(block: &[Stmt], test: &dyn Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| stmt.holds(test))
}

/// Visits every statement, each ahead of those inside it.
#[inline(never)]
pub fn each_stmt<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks() {
            each_stmt(inner, visit);
        }
    }
}

/// Visits every expression of every statement.
#[inline(never)]
pub fn each_expr<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Expr)) {
    each_stmt(block, &mut |stmt| stmt.each_expr(visit));
}

/// Replaces every statement, each after those inside it, by what `change` adds to a block.
#[inline(never)]
pub fn rewrite_stmts(block: &mut Block, change: &mut dyn FnMut(Stmt, &mut Block)) {
    for mut stmt in std::mem::take(block) {
        for inner in stmt.blocks_mut() {
            rewrite_stmts(inner, change);
        }
        change(stmt, block);
    }
}

/// Changes every expression of every statement, each after those inside it.
#[inline(never)]
pub fn rewrite_exprs(block: &mut [Stmt], change: &mut dyn FnMut(&mut Expr)) {
    for stmt in block {
        stmt.exprs_mut().into_iter().for_each(|expr| expr.rewrite(change));
        stmt.blocks_mut().into_iter().for_each(|inner| rewrite_exprs(inner, change));
    }
}

/// Changes every element that a block loads or stores, each after those in its index.
#[inline(never)]
pub(crate) fn rewrite_elements(block: &mut Block, change: &mut dyn FnMut(&mut Element)) {
    rewrite_exprs(block, &mut |expr| {
        if let ExprKind::Load(element) = &mut expr.kind {
            change(element);
        }
    });
    rewrite_stmts(block, &mut |mut stmt, block| {
        stmt.target_mut().into_iter().for_each(&mut *change);
        block.push(stmt);
    });
}

/// How many statements and expressions a block has.
#[inline(never)]
pub fn node_count(block: &[Stmt]) -> usize {
    let mut nodes = 0;
    each_stmt(block, &mut |stmt| {
        nodes += usize::from(!matches!(stmt, Stmt::Comment(_)));
        stmt.each_expr(&mut |_| nodes += 1);
    });
    nodes
}

/// The variables that a block reads or changes.
#[inline(never)]
pub fn variables_used(block: &[Stmt]) -> Set<VarId> {
    let mut used = Set::new();
    each_stmt(block, &mut |stmt| stmt.note_used(&mut used));
    used
}

/// The variables that a block declares at any depth, its loops' counters included.
#[inline(never)]
pub fn variables_declared(block: &[Stmt]) -> Set<VarId> {
    let mut declared = Set::new();
    each_stmt(block, &mut |stmt| match stmt {
        Stmt::For(steps, _) => _ = declared.insert(steps.var),
        _ => declared.extend(stmt.declares()),
    });
    declared
}

/// The variables from outside a block that it changes.
#[inline(never)]
pub fn variables_changed(block: &[Stmt]) -> Set<VarId> {
    let mut assigned = Set::new();
    each_stmt(block, &mut |stmt| assigned.extend(stmt.assigns()));
    if assigned.is_empty() { assigned } else { &assigned - &variables_declared(block) }
}
