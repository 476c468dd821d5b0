//! The ways in which an operation panics, with Rust's messages.

use super::Primitive::{self, *};

/// One way to panic.
#[derive(Clone, Copy)]
pub struct Check {
    /// The primitive that tells whether it does. Types that lack it never panic this way.
    pub predicate: Primitive,
    /// `\u{1}` and `\u{2}` stand for the last two operands.
    pub message: &'static str,
    pub debug_only: bool,
}

impl Check {
    const fn new(predicate: Primitive, message: &'static str) -> Self {
        Self { predicate, message, debug_only: false }
    }

    pub const fn in_debug(self) -> Self {
        Self { debug_only: true, ..self }
    }

    /// The same message for another predicate.
    pub const fn when(self, predicate: Primitive) -> Self {
        Self { predicate, ..self }
    }
}

pub const ADD: Check = Check::new(add_overflows, "attempt to add with overflow");
pub const SUB: Check = Check::new(sub_overflows, "attempt to subtract with overflow");
pub const MUL: Check = Check::new(mul_overflows, "attempt to multiply with overflow");
pub const NEG: Check = Check::new(neg_overflows, "attempt to negate with overflow");
pub const POW: Check = MUL.when(pow_overflows);
pub const SHL: Check = Check::new(shift_overflows, "attempt to shift left with overflow");
pub const SHR: Check = Check::new(shift_overflows, "attempt to shift right with overflow");
pub const DIV_ZERO: Check = Check::new(divides_by_zero, "attempt to divide by zero");
pub const DIV: Check = Check::new(div_overflows, "attempt to divide with overflow");
pub const REM_ZERO: Check =
    Check::new(divides_by_zero, "attempt to calculate the remainder with a divisor of zero");
pub const REM: Check =
    Check::new(div_overflows, "attempt to calculate the remainder with overflow");
pub const BOUNDS: Check = Check::new(bounds_cross, "min > max. min = \u{1}, max = \u{2}");
pub const FLOAT_BOUNDS: Check =
    Check::new(bounds_unordered, "min > max, or either was NaN. min = \u{1}, max = \u{2}");
pub const ROOT: Check =
    Check::new(is_negative, "argument of integer square root cannot be negative");
pub const LOG: Check = Check::new(log_undefined, "argument of integer logarithm must be positive");
pub const LOG_OF: Check = LOG.when(log_argument_undefined);
pub const LOG_BASE: Check =
    Check::new(log_base_undefined, "base of integer logarithm must be at least 2");
