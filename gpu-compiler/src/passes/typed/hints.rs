//! Tells a driver what it cannot know: that indices fit in 32 bits, and which loops to unroll.

use crate::ir::*;

/// The longest body of a loop that is unrolled, counting its comments.
const UNROLLED_STATEMENTS: usize = 32;
const UNROLLED_ITERATIONS: usize = 16;

/// Unrolls the short innermost loops whose length a driver does not know.
pub fn unroll(function: &mut Function) {
    rewrite_stmts(&mut function.body, &mut |mut stmt, block| {
        if let Stmt::For(steps, body) = &mut stmt
            && steps.is_plain()
            && steps.end.as_int().is_none()
            && body.len() <= UNROLLED_STATEMENTS
            && !any_stmt(body, &|inner| inner.is_loop() || inner.has_barrier())
        {
            steps.unroll = Unroll::By(UNROLLED_ITERATIONS);
        }
        block.push(stmt);
    });
}

/// For a launch whose lengths are below 2^31, as then is every index that is in bounds.
pub fn narrow(function: &mut Function) {
    rewrite_exprs(&mut function.body, &mut |expr| {
        if let ExprKind::Len(ArrayRef::Param(_)) = expr.kind {
            *expr = expr.clone().cast(Ty::U32).cast(Ty::USIZE);
        }
    });
    rewrite_elements(&mut function.body, &mut |element| {
        if element.site.is_none() {
            *element.index = element.index.clone().cast(Ty::U32);
        }
    });
}
