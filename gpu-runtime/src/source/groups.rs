//! The two forms of a work-group kernel.
//!
//! On a GPU each work-item is a thread, and barriers are the driver's. On a CPU driver one thread
//! runs a whole group, its items as lanes, and there are no barriers: PoCL 3 miscompiles some in
//! nested loops, and Intel's runtime loses a negated float across one.

use super::holes::Scope;
use super::program::Program;
use crate::kernel::Instance;

/// CPU drivers keep the private memory of a whole group on one thread's stack, and crash past it.
pub const CPU_GROUP_PRIVATE_BYTES: usize = 1 << 20;
/// The limit of a group on a CPU driver, whatever the driver allows.
pub const MOST_CPU_GROUP_ITEMS: usize = 8192;

/// `lane` is worked out for each row, since Intel's vectoriser spoils one counter for all three loops.
const EACH_LANE: &str = "for (ulong local2 = 0; local2 < item.local_size2; local2++) \
    for (ulong local1 = 0; local1 < item.local_size1; local1++) \
    for (ulong local0 = 0, lane = (local2 * item.local_size1 + local1) * item.local_size0; \
    local0 < item.local_size0; local0++, lane++)";

/// The most work-items that a group can have on a CPU driver.
pub fn most_cpu_group_items(instance: &Instance) -> usize {
    (CPU_GROUP_PRIVATE_BYTES / instance.bytes_in_a_group().max(1)).clamp(1, MOST_CPU_GROUP_ITEMS)
}

impl Program<'_> {
    pub fn runs_whole_groups(&self) -> bool {
        self.instance.is_grouped() && !self.target.is_gpu
    }

    pub fn has_barriers(&self) -> bool {
        self.instance.is_grouped() && self.target.is_gpu
    }

    /// Fills a hole that only a work-group kernel has, or that differs in one.
    pub fn group_hole(&mut self, scope: &Scope, words: &[&str]) -> Option<String> {
        if self.runs_whole_groups() {
            return Some(match words {
                ["lanes"] => most_cpu_group_items(self.instance).to_string(),
                ["each_lane"] => EACH_LANE.to_owned(),
                ["lane_id", it] => format!("(item.id{it} + local{it})"),
                ["local_id", it] => format!("local{it}"),
                ["local_size", it] => format!("item.local_size{it}"),
                ["vote_and"] if scope.can_fail => "!fault->site && ".to_owned(),
                ["barrier" | "vote_or_leave" | "unroll"] => String::new(),
                _ => return None,
            });
        }
        Some(match words {
            ["local_id", it] => format!("(ulong)get_local_id({it})"),
            ["local_size", it] => format!("(ulong)get_local_size({it})"),
            ["barrier"] if scope.can_fail => format!("{}(fault);", self.common("report_and_wait")),
            ["barrier"] => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".to_owned(),
            ["vote_and"] if scope.can_fail => format!("!{} && ", self.vote()),
            ["vote_or_leave"] if scope.can_fail => format!("if ({}) return;", self.vote()),
            _ => return None,
        })
    }

    fn vote(&mut self) -> String {
        format!("{}(fault, fault->site != 0)", self.common("any_in_group"))
    }
}
