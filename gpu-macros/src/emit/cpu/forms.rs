//! Which fast bodies are worth a kernel's build time, and what the runtime may do with them.

use super::{interleaved, needs_a_row, reduces, rust_type, summary};
use crate::ir::*;
use crate::syntax::Checked;
use gpu_compiler::Reduction;
use gpu_compiler::analysis::Uniformity;
use gpu_compiler::passes::Interleaved;
use proc_macro2::TokenStream;
use quote::quote;

pub struct Forms {
    /// Whether lanes help the kernel's own code.
    gains: bool,
    /// The helpers that lanes would enter together. Only rustc knows whether that helps.
    helpers: Vec<usize>,
    /// Whether rows load the same elements in the kernel's own loops.
    rows_gain: bool,
    pub may_have_block: bool,
    pub lanes_may_share: bool,
    is_repeatable: bool,
    /// What must hold of marked operators.
    condition: TokenStream,
}

/// A kernel as code for several lanes.
pub struct LaneCode {
    pub lanes: Interleaved,
    /// The variables that stand for the ids that all lanes have in common, with their dimensions.
    pub common_ids: Vec<(VarId, usize)>,
    has_masks: bool,
}

impl LaneCode {
    /// The lanes differ only in the first `dimensions` ids.
    fn new(checked: &Checked, function: &Function, dimensions: usize) -> Self {
        let (mut function, mut common_ids) = (function.clone(), Vec::new());
        for dimension in dimensions..3 {
            let var = function.add_variable(None, Ty::USIZE, false);
            rewrite_exprs(&mut function.body, &mut |expr| {
                if expr.kind == ExprKind::Id(Id::Global, dimension) {
                    expr.kind = ExprKind::Var(var);
                }
            });
            common_ids.push((var, dimension));
        }
        let (lanes, has_masks) = interleaved(checked, &function, !reduces(&function));
        Self { lanes, common_ids, has_masks }
    }
}

impl Forms {
    /// Lanes keep to one row, unless several rows gain and can share as many loops.
    pub fn of(checked: &Checked, function: &Function) -> (Self, LaneCode) {
        // More loops may be shared in one row, which would change the order of a total.
        let in_a_row = LaneCode::new(checked, function, if reduces(function) { 3 } else { 1 });
        if function.ids().contains(&(Id::Global, 1)) {
            let in_rows = LaneCode::new(checked, function, 2);
            let forms = Self::with(checked, &in_rows, true);
            if forms.may_have_block && in_rows.lanes.shared_loops() >= in_a_row.lanes.shared_loops()
            {
                return (forms, in_rows);
            }
        }
        (Self::with(checked, &in_a_row, false), in_a_row)
    }

    fn with(
        checked: &Checked,
        LaneCode { lanes, has_masks, .. }: &LaneCode,
        has_rows: bool,
    ) -> Self {
        let function = &checked.function;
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
                && !needs_a_row(checked, lanes),
            helpers,
            rows_gain,
            lanes_may_share: only_stores && stores_irregularly(checked, &lanes.function),
            is_repeatable: only_stores && !reads_output(function, &function.body),
            condition: super::masks::condition(function, *has_masks),
        }
    }

    pub fn may_have_lanes(&self) -> bool {
        self.gains || !self.helpers.is_empty()
    }

    /// The runtime's `Forms`.
    pub fn constant(&self, checked: &Checked) -> TokenStream {
        let Self {
            gains,
            helpers,
            rows_gain,
            may_have_block,
            lanes_may_share,
            is_repeatable,
            condition,
        } = self;
        let summaries: Vec<_> = helpers.iter().copied().map(summary).collect();
        let elements =
            checked.function.arrays.iter().map(|it| rust_type(&checked.slots, it.element));
        let takes_masks = !reduces(&checked.function);
        quote!({
            let __helper_shares = false #(|| #summaries.shares_a_loop && (#takes_masks || #summaries.shares_without_masks))*;
            __rt::Forms {
                has_fast: true,
                has_lanes: #condition && (#gains || __helper_shares),
                has_block: #condition && #may_have_block && (#rows_gain #(|| #summaries.shares_a_loop && #summaries.shares_without_masks)*) #(&& !#summaries.needs_a_row)*,
                has_long_elements: false #(|| ::core::mem::size_of::<#elements>() > 4)*,
                lanes_may_share: #condition && #lanes_may_share && (#gains || __helper_shares),
                is_repeatable: #is_repeatable,
            }
        })
    }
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

/// Visits the body of each outermost loop.
pub fn each_loop<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Block)) {
    for stmt in block {
        for inner in stmt.blocks() {
            if stmt.is_loop() { visit(inner) } else { each_loop(inner, visit) }
        }
    }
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
fn stores_irregularly(Checked { function, tables, .. }: &Checked, lanes: &Function) -> bool {
    let (arrays, mut is_in_a_loop) = (0..function.arrays.len(), false);
    each_loop(&lanes.body, &mut |body| {
        is_in_a_loop |= arrays.clone().any(|array| most_stores(body, array) > 0);
    });
    let scatters = any_stmt(&function.body, &|stmt| {
        let target = stmt.target().filter(|it| matches!(it.array, ArrayRef::Param(_)));
        target.and_then(|it| it.site).is_some_and(|site| tables.sites[site].depends.is_data())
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
