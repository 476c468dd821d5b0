//! Which of the host's fast variants are worth a kernel's build time, and what the runtime may do with them.

use super::{UnitInfo, each_loop, has_runs};
use crate::Reduction;
use crate::analysis::Uniformity;
use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::Set;

/// What a kernel's own code shows. Only rustc knows what its helpers add.
pub struct Variants {
    /// Whether lanes help the kernel's own code.
    pub gains: bool,
    /// The helpers that lanes would enter together.
    pub helpers: Vec<usize>,
    /// Whether rows load the same elements in the kernel's own loops.
    pub rows_gain: bool,
    /// Whether lanes in several rows may be worth having.
    pub may_have_block: bool,
    /// Whether lanes store through atomics, and so can run items that are not proved apart.
    pub lanes_may_share: bool,
    /// Whether running a work-item again changes nothing.
    pub is_repeatable: bool,
}

impl Variants {
    /// Takes the kernel as it is written, and as code for lanes, which may be in several rows.
    pub(crate) fn of(
        function: &Function,
        unit: UnitInfo,
        lanes: &Interleaved,
        has_rows: bool,
    ) -> Self {
        let has_role = |wanted: fn(Role) -> bool| function.arrays.iter().any(|it| wanted(it.role));
        // A lock taken in one lane could wait forever for the next lane.
        // Of two zeros that a comparison chooses between, the first item's wins.
        let can_interleave = !has_role(|role| {
            matches!(role, Role::Atomic | Role::Total(Reduction::Least | Reduction::Greatest))
        });
        // LLVM vectorises a plain streaming loop by itself, unless it must keep a sum in order.
        let is_sum = has_role(|role| matches!(role, Role::Total(_)))
            && !any_stmt(&function.body, &Stmt::is_loop);
        let joined = lanes.joined_calls().into_iter().filter(|_| can_interleave);
        let helpers: Vec<_> = joined.collect();
        let only_stores = !has_role(|role| !matches!(role, Role::Read | Role::Write));
        let rows_gain = has_rows && lanes.shared_loops() > 0 && rows_share_loads(function);
        Self {
            gains: can_interleave && (is_sum || lanes.shared_loops() > 0),
            may_have_block: only_stores
                && has_rows
                && (rows_gain || !helpers.is_empty())
                && !has_runs(lanes, unit),
            helpers,
            rows_gain,
            lanes_may_share: only_stores
                && stores_irregularly(function, unit.sites, &lanes.function),
            is_repeatable: only_stores && !reads_output(function, &function.body),
        }
    }

    /// Whether any variant with lanes may be worth having.
    pub fn may_have_lanes(&self) -> bool {
        self.gains || !self.helpers.is_empty()
    }
}

/// The callees of the operators in loops, each with whether it divides. A loop with a mask applies
/// its operators to lanes that have left it, so they must not fault.
pub fn operators_in_loops(function: &Function) -> Set<(usize, bool)> {
    let mut found = Set::new();
    let mut note = |expr: &Expr| {
        if let ExprKind::Op(Op { primitive, overload: Some(callee), .. }) = &expr.kind {
            found.insert((*callee, matches!(primitive, Primitive::div | Primitive::rem)));
        }
    };
    each_loop(&function.body, &mut |body| each_expr(body, &mut note));
    each_stmt(&function.body, &mut |stmt| {
        if let Stmt::While(condition, _) = stmt {
            condition.each(&mut note)
        }
    });
    found
}

/// Whether a loop has a load that varies along dimension 0 and not along 1.
fn rows_share_loads(function: &Function) -> bool {
    // For each load in a loop, whether it varies with this id.
    let varies_with = |dimension: usize| {
        let mut body = function.body.clone();
        rewrite_exprs(&mut body, &mut |expr| {
            if matches!(expr.kind, ExprKind::Id(Id::Global, other) if other != dimension) {
                expr.kind = ExprKind::Zero;
            }
        });
        let (uniformity, mut varies) = (Uniformity::of(function, &body, true, &[]), Vec::new());
        each_loop(&body, &mut |body| {
            each_expr(body, &mut |expr| {
                if matches!(expr.kind, ExprKind::Load(_)) {
                    varies.push(!uniformity.is_uniform(expr));
                }
            })
        });
        varies
    };
    varies_with(0).into_iter().zip(varies_with(1)).any(|(across, down)| across && !down)
}

/// Whether the block loads from an array that the kernel may write, or lends one to a helper.
fn reads_output(function: &Function, block: &Block) -> bool {
    let is_output = |it: &ArrayRef| matches!(it, ArrayRef::Param(_)) && !function.is_read_only(it);
    let mut found = any_stmt(block, &|stmt| {
        matches!(stmt, Stmt::Call(_)) && stmt.arrays().iter().any(|it| is_output(it.0))
    });
    each_expr(block, &mut |expr| {
        found |= matches!(&expr.kind, ExprKind::Load(it) if is_output(&it.array))
    });
    found
}

/// Whether a proof may well fail to tell the items apart, while atomics would cost little: an array
/// is stored to where data says or in two places, no loop stores, and nothing reads the results.
fn stores_irregularly(function: &Function, sites: &[Site], lanes: &Function) -> bool {
    let (arrays, mut is_in_a_loop) = (0..function.arrays.len(), false);
    each_loop(&lanes.body, &mut |body| {
        is_in_a_loop |= arrays.clone().any(|array| most_stores(body, array) > 0);
    });
    let scatters = any_stmt(&function.body, &|stmt| {
        let target = stmt.target().filter(|it| matches!(it.array, ArrayRef::Param(_)));
        target.and_then(|it| it.site).is_some_and(|site| sites[site].depends.is_data())
    });
    !is_in_a_loop
        && !reads_output(function, &function.body)
        && (scatters || arrays.into_iter().any(|array| most_stores(&function.body, array) > 1))
}

/// The most stores to an array on one path through a block.
fn most_stores(block: &Block, array: ArrayId) -> usize {
    let of_stmt = |stmt: &Stmt| {
        let inner = stmt.blocks().into_iter().map(|it| most_stores(it, array)).max();
        inner.unwrap_or(stmt.target().is_some_and(|it| it.array == ArrayRef::Param(array)).into())
    };
    block.iter().map(of_stmt).sum()
}
