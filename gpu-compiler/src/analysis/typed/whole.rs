//! Facts about a whole program, helpers included. Each takes time in proportion to its size,
//! however many paths lead to a helper.

use crate::ScalarType;
use crate::analysis::{Dependencies, Uniformity, is_float};
use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::Set;

/// For each function, the sum of `own` over it and over each call that it leads to.
pub fn with_callees(program: &Program, own: impl Fn(&Block) -> usize) -> Vec<usize> {
    let mut totals: Vec<usize> = Vec::new();
    for function in &program.functions {
        let mut total = own(&function.body);
        function.each_call(&mut |call| total = total.saturating_add(totals[call.callee]));
        totals.push(total);
    }
    totals
}

/// For each function, whether it or one that it leads to has a statement that passes the test.
pub fn leads_to(program: &Program, test: &dyn Fn(&Stmt) -> bool) -> Vec<bool> {
    let counts = with_callees(program, |body| usize::from(any_stmt(body, test)));
    counts.into_iter().map(|count| count > 0).collect()
}

/// A guess at how much code a driver makes of a block. Its build time grows faster than that.
pub fn weight(block: &Block) -> usize {
    use Primitive::*;
    let mut total = 0;
    each_stmt(block, &mut |stmt| {
        total += match stmt {
            Stmt::Comment(_) => 0,
            Stmt::While(..)
            | Stmt::For(..)
            | Stmt::Atomic(_)
            | Stmt::Bin(..)
            | Stmt::Collective(_) => 18,
            Stmt::If(..) => 4,
            _ => 1,
        } + 16 * stmt.sites().len();
        stmt.each_expr(&mut |expr| {
            total += match &expr.kind {
                ExprKind::Op(op) => match op.primitive {
                    sin | cos | tan | powf | pow | powi | isqrt | ilog | ilog10
                    | saturating_pow => 32,
                    rem | rem_euclid | div_euclid if is_float(op.on) => 36,
                    div | rem | min | max | clamp | abs => 5,
                    other if other.is_bounded() => 1,
                    _ => 8,
                },
                ExprKind::Cast(from) if is_float(from.ty) && !is_float(expr.ty) => 13,
                ExprKind::Repeat(_) => 20,
                _ => 0,
            }
        });
    });
    total
}

/// The weight of the kernel's body, with that of a helper for each call that it leads to.
pub fn total_weight(program: &Program) -> usize {
    with_callees(program, weight).pop().unwrap_or(0)
}

/// Whether data that a fault has spoilt could keep one of the loops going.
pub fn has_open_loops(program: &Program) -> bool {
    program.live_functions().any(|function| {
        let found = Dependencies::of(function, &function.body, &is_float);
        let uniformity = Uniformity::of(function, &function.body, false, &[]);
        // A collective makes a uniform value of data.
        let goes_by_sizes = function.result.is_none()
            && !any_stmt(&function.body, &|it| matches!(it, Stmt::Collective(_)));
        any_stmt(&function.body, &|stmt| match stmt {
            Stmt::While(..) => {
                !(goes_by_sizes && uniformity.is_uniform_stmt(stmt)) || stmt.has_return()
            }
            // Any parameter of a helper may be data.
            Stmt::For(..) => {
                stmt.exprs().iter().any(|bound| found.of_expr(bound) != Depends::NOTHING)
            }
            _ => false,
        })
    })
}

/// The sites that depend on data in some call, which a fast CPU body keeps.
pub fn data_sites(program: &Program) -> Vec<SiteId> {
    // For each function, the parameters that some call passes data for.
    let mut given: Vec<Vec<Depends>> =
        program.functions.iter().map(|it| vec![Depends::NOTHING; it.params.len()]).collect();
    let mut sites = Set::new();
    for (number, is_live) in program.reached().into_iter().enumerate().rev() {
        let own = std::mem::take(&mut given[number]);
        each_stmt(if is_live { &program.functions[number].body } else { &[] }, &mut |stmt| {
            let is_data = |site: &SiteId| program.sites[*site].depends.through(&own).is_data();
            sites.extend(stmt.sites().into_iter().filter(is_data));
            if let Stmt::Call(call) = stmt {
                for (known, depends) in given[call.callee].iter_mut().zip(&call.depends) {
                    *known = *known | depends.through(&own);
                }
            }
        });
    }
    sites.into_iter().collect()
}

/// The array parameters whose elements a block of the kernel may read, itself or in a helper.
pub fn arrays_loaded(program: &Program, block: &Block) -> Set<ArrayId> {
    let of_block = |block: &Block, of_callees: &[Set<ArrayId>]| {
        let mut arrays = Vec::new();
        each_stmt(block, &mut |stmt| {
            if let Stmt::Call(call) = stmt {
                // Until it is resolved, a call may stand for a loan.
                let (passed, loaded) = (
                    stmt.arrays(),
                    of_callees.get(call.callee).into_iter().flat_map(|it| it.iter()),
                );
                arrays.extend(loaded.map(|id| passed[*id].0.clone()));
            }
            stmt.each_expr(&mut |expr| {
                if let ExprKind::Load(element) = &expr.kind {
                    arrays.push(element.array.clone());
                }
            });
        });
        let params = arrays.into_iter().filter_map(|array| match array {
            ArrayRef::Param(id) => Some(id),
            ArrayRef::Place(_) => None,
        });
        params.collect::<Set<_>>()
    };
    let mut of_callees = Vec::new();
    for function in &program.functions {
        of_callees.push(of_block(&function.body, &of_callees));
    }
    of_block(block, &of_callees)
}

/// The bytes of the arrays and tuples among some values.
pub fn aggregate_bytes(program: &Program, types: impl IntoIterator<Item = Ty>) -> usize {
    let aggregates = types.into_iter().filter(|ty| ty.scalar().is_none());
    aggregates.map(|ty| program.type_of(ty).size()).fold(0, usize::saturating_add)
}

/// Whether it does more with values of this type than to load, choose and store them.
pub fn computes_with(program: &Program, wanted: ScalarType) -> bool {
    let holds = |ty: Ty| program.type_of(ty).holds(wanted);
    let computes = |expr: &Expr| {
        matches!(
            expr.kind,
            ExprKind::Op(_) | ExprKind::Cast(_) | ExprKind::Float(..) | ExprKind::Const(_)
        ) && (holds(expr.ty) || expr.operands().iter().any(|it| holds(it.ty)))
    };
    let combines = |stmt: &Stmt| matches!(stmt, Stmt::Collective(it) if holds(it.operands[0].ty));
    program.constants.iter().any(|it| holds(it.ty))
        || program.live_functions().any(|function| {
            let mut found = any_stmt(&function.body, &combines);
            each_expr(&function.body, &mut |expr| found |= computes(expr));
            found
                || function
                    .arrays
                    .iter()
                    .any(|it| it.role.reduction().is_some() && holds(it.element))
        })
}

/// Whether the kernel's body, or a helper of that, has a value of this type.
pub fn uses_type(program: &Program, wanted: ScalarType) -> bool {
    let holders: Vec<bool> = program.types.iter().map(|ty| ty.holds(wanted)).collect();
    let holds = |ty: Ty| match ty {
        Ty::Aggregate(at) => holders[at],
        _ => ty == Ty::Scalar(wanted),
    };
    program.live_functions().any(|function| {
        let variables =
            variables_declared(&function.body).into_iter().chain(function.value_params());
        let mut found = variables.map(|var| function.variables[var].ty).any(holds);
        each_expr(&function.body, &mut |expr| found |= holds(expr.ty));
        found || function.arrays.iter().any(|array| holds(array.element))
    })
}

/// Whether a work-item may wait for another, or order other memory, through atomics.
pub fn may_synchronise(program: &Program) -> bool {
    let is_atomic = |stmt: &Stmt| matches!(stmt, Stmt::Atomic(_));
    let synchronises = |stmt: &Stmt| match stmt {
        Stmt::Atomic(atomic) => !atomic.relaxed,
        Stmt::While(..) => stmt.holds(&is_atomic),
        _ => false,
    };
    // A helper that was not inlined may be called in a `while`.
    let mut in_helpers = program.live_functions().filter(|it| !std::ptr::eq(*it, program.main()));
    any_stmt(&program.main().body, &synchronises)
        || in_helpers.any(|it| any_stmt(&it.body, &is_atomic))
}

/// The constant tables of which neighbouring work-items may read different elements.
pub fn scattered_tables(program: &Program) -> Set<usize> {
    let mut found = Set::new();
    for function in program.live_functions() {
        let is_helper = !std::ptr::eq(function, program.main());
        let varying = Vec::from_iter(function.value_params().filter(|_| is_helper));
        let uniformity = Uniformity::of(function, &function.body, true, &varying);
        each_expr(&function.body, &mut |expr| {
            if let ExprKind::Load(element) = &expr.kind
                && let ArrayRef::Place(Place { root: Root::Const(table), .. }) = element.array
                && !uniformity.is_uniform(&element.index)
            {
                found.insert(table);
            }
        });
    }
    found
}
