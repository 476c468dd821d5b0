//! A function with regions, and what its lanes need.

use super::*;
use crate::sorted::Set;

/// A function whose body runs several lanes.
pub struct Interleaved {
    /// The function, with regions in its body.
    pub function: Function,
    /// The variables that outlive a region, and so need one copy for each lane.
    pub carried: Set<VarId>,
    /// The variables that are indexed, or lent to a helper.
    pub addressed: Set<VarId>,
    /// The parameters of a helper that may differ between the lanes. The others must not.
    pub varying_params: Vec<VarId>,
}

impl Interleaved {
    /// How many loops the lanes take together.
    pub fn shared_loops(&self) -> usize {
        let mut count = 0;
        each_stmt(&self.function.body, &mut |stmt| {
            count += usize::from(stmt.is_loop() && stmt.holds(&Stmt::is_region))
        });
        count
    }

    /// The calls that the lanes make together, by their callees' numbers.
    pub fn joined_calls(&self) -> Set<usize> {
        let mut callees = Set::new();
        self.function
            .each_call(&mut |call| callees.extend(call.is_joined().then_some(call.callee)));
        callees
    }
}
