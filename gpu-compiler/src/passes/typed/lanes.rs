//! Turns the regions of interleaved code into loops over the lanes.

use crate::ir::*;
use crate::operations::Primitive;
use crate::schedule::Schedule;
use crate::sorted::Set;
use crate::{Kernel, Target};

/// Which work-items one thread runs.
#[derive(Clone, Copy)]
pub enum Placement<'a> {
    /// Those that the schedule gives it.
    Block(Schedule),
    /// A whole group, of at most this many. On a CPU driver this takes the place of barriers: PoCL 3
    /// miscompiles some in nested loops, and Intel's runtime loses a negated float across one.
    Group(usize),
    /// This many, whose local ids the function works out from a lane's number.
    Computed(usize, &'a dyn Fn(&Expr) -> [Expr; 3]),
}

impl Placement<'_> {
    pub fn of(kernel: &Kernel, schedule: Schedule, target: Target) -> Option<Self> {
        match kernel.is_grouped {
            true => (!target.is_gpu).then(|| Self::Group(kernel.most_cpu_group_items())),
            false => schedule.is_interleaved().then_some(Self::Block(schedule)),
        }
    }

    fn lanes(self) -> usize {
        match self {
            Self::Block(schedule) => schedule.lane_count(),
            Self::Group(count) | Self::Computed(count, _) => count,
        }
    }
}

/// [Expands](expand) a function's own body.
pub fn expand_body(function: &mut Function, placement: Placement, can_fault: bool) {
    let mut body = std::mem::take(&mut function.body);
    expand(function, &mut body, placement, can_fault);
    function.body = body;
}

/// Expands the regions of `whole`, and declares at its start the variables that outlive one.
pub fn expand(function: &mut Function, whole: &mut Block, placement: Placement, can_fault: bool) {
    let (carried, mut body) = (&crate::passes::interleave::carried(whole), std::mem::take(whole));
    rewrite_exprs(&mut body, &mut |expr| {
        if let ExprKind::AllLanes(var, wanted) = expr.kind {
            let in_lane = |lane| {
                Expr::new(Ty::BOOL, ExprKind::InLane(var, Box::new(Expr::int(Ty::U32, lane))))
            };
            let flags = (0..placement.lanes())
                .map(|lane| if wanted { in_lane(lane) } else { !in_lane(lane) });
            *expr = flags
                .reduce(|all, flag| all.binary(Primitive::and, flag))
                .expect("there are lanes");
        }
    });
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::Lanes(region) => {
            block.push(each_lane(function, region, carried, placement, can_fault))
        }
        Stmt::Barrier(_) if matches!(placement, Placement::Group(_)) => {}
        stmt => block.push(stmt),
    });
    for &var in carried.iter() {
        (function.variables[var].copies, function.variables[var].mutable) =
            (Some(placement.lanes()), true);
    }
    *whole = carried.iter().map(|var| Stmt::Let(*var, None)).chain(body).collect();
}

fn each_lane(
    function: &mut Function,
    mut region: Block,
    carried: &Set<VarId>,
    placement: Placement,
    can_fault: bool,
) -> Stmt {
    let mut counter = |name: &str, ty| function.add_named(name, ty);
    let (lane, counters) = match placement {
        Placement::Block(_) | Placement::Computed(..) => (counter("lane", Ty::U32), None),
        Placement::Group(_) => (
            counter("lane", Ty::USIZE),
            Some(["local0", "local1", "local2"].map(|it| counter(it, Ty::USIZE))),
        ),
    };
    let offsets = match (placement, counters) {
        (Placement::Block(Schedule { lanes: [across, down], stride, .. }), _) => {
            let (lane, zero) = (function.read(lane), Expr::int(Ty::U32, 0));
            let x = if across > 1 { lane.clone() % across * stride } else { zero.clone() };
            let y = if down > 1 { lane / across } else { zero.clone() };
            [x, y, zero].map(|it| {
                if it.as_int().is_some() { Expr::int(Ty::USIZE, 0) } else { it.cast(Ty::USIZE) }
            })
        }
        (Placement::Computed(_, places), _) => places(&function.read(lane)),
        (_, counters) => counters.expect("a group has counters").map(|var| function.read(var)),
    };
    in_one_lane(function, &mut region, carried, lane, &offsets);
    if can_fault {
        region.insert(0, Stmt::Fault(FaultStep::Enter, vec![function.read(lane).cast(Ty::U32)]));
    }
    let Some([x, y, z]) = counters else {
        let steps = Steps::counting(lane, Expr::int(Ty::U32, placement.lanes()));
        return Stmt::For(steps.unrolled(Unroll::Fully), region);
    };
    // The lane is worked out for each row, since Intel's vectoriser spoils one counter for all loops.
    let size = |dimension| Expr::id(Id::LocalSize, dimension);
    let over = |var, dimension, body| Stmt::For(Steps::counting(var, size(dimension)), body);
    let mut row = Block::new();
    let first = function.declare(
        &mut row,
        "row",
        (function.read(z) * size(1) + function.read(y)) * size(0),
    );
    region.insert(0, Stmt::Let(lane, Some(first + function.read(x))));
    row.push(over(x, 0, region));
    over(z, 2, vec![over(y, 1, row)])
}

/// Gives a region the ids and the variables of one lane.
fn in_one_lane(
    function: &mut Function,
    region: &mut Block,
    carried: &Set<VarId>,
    lane: VarId,
    offsets: &[Expr; 3],
) {
    let number = function.read(lane);
    rewrite_exprs(region, &mut |expr| match expr.kind {
        ExprKind::Var(var) if carried.contains(&var) => {
            expr.kind = ExprKind::InLane(var, Box::new(number.clone()))
        }
        ExprKind::Id(Id::Global, dimension) => *expr = expr.clone() + offsets[dimension].clone(),
        ExprKind::Id(Id::Local, dimension) => *expr = offsets[dimension].clone(),
        _ => {}
    });
    let in_lane = |place: &mut Place| {
        if let Root::Var(var) = place.root
            && carried.contains(&var)
        {
            place.root = Root::Lane(var, lane);
        }
    };
    rewrite_stmts(region, &mut |mut stmt, block| {
        stmt.rewrite_arrays(&mut |array| {
            if let ArrayRef::Place(place) = array {
                in_lane(place);
            }
        });
        let from = block.len();
        match stmt.declares().is_some_and(|var| carried.contains(&var)) {
            true => stmt.into_assignment(function, block),
            false => block.push(stmt),
        }
        if let [.., Stmt::Assign(place, _)] = &mut block[from..] {
            in_lane(place);
        }
    });
}
