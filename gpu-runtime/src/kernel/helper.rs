//! How one CPU body calls another.

use super::{Code, Linker};
use crate::body::{CHECK_ALL, Context, Flow};
use crate::value::Value;

/// A heavier helper is compiled once and called. Otherwise a chain of helpers that each call the
/// next twice would double the code with every link.
const MOST_INLINED_WEIGHT: usize = 2000;
const MOST_LIGHT_WEIGHT: usize = 100;

/// What a caller's code depends on. The macro cannot see into a helper, so rustc is told.
#[derive(Clone, Copy)]
pub struct Summary {
    /// Its statements and expressions, with those of the helpers that it inlines.
    pub weight: usize,
    pub has_loop: bool,
    /// Whether lanes that enter it together can share a loop.
    pub shares_a_loop: bool,
    /// Whether they share one that they all leave together. Only then does a total get lanes.
    pub shares_without_masks: bool,
    /// Whether a shared loop is fast only if the lanes are neighbours in one row.
    pub needs_a_row: bool,
    /// Whether it is only cheap arithmetic that cannot fault, and so may run for a lane that is masked off.
    pub is_harmless: bool,
    /// Whether it loads an element, or reads a field of a receiver that it assigns to.
    pub reads_data: bool,
    /// Whether it is no helper at all, but the operation of a primitive.
    pub is_builtin: bool,
    /// Whether it takes a value for its first parameter, which callers lend as a reference.
    pub takes_receiver: bool,
    /// Whether it gives that back changed.
    pub changes_receiver: bool,
}

impl Summary {
    pub const EMPTY: Self = Self {
        weight: 0,
        has_loop: false,
        shares_a_loop: false,
        shares_without_masks: false,
        needs_a_row: false,
        is_harmless: true,
        reads_data: false,
        is_builtin: false,
        takes_receiver: false,
        changes_receiver: false,
    };

    /// Adds a call, which the lanes make together if `is_joined`.
    pub const fn calling(self, callee: Self, is_joined: bool) -> Self {
        let weight =
            self.weight + if callee.is_inlined() { callee.weight } else { MOST_LIGHT_WEIGHT };
        Self {
            weight,
            has_loop: self.has_loop || callee.has_loop,
            shares_a_loop: (self.shares_a_loop || (is_joined && callee.shares_a_loop))
                && weight <= MOST_INLINED_WEIGHT,
            shares_without_masks: self.shares_without_masks
                || (is_joined && callee.shares_without_masks),
            needs_a_row: self.needs_a_row || (is_joined && callee.needs_a_row),
            is_harmless: self.is_harmless && callee.is_harmless,
            reads_data: self.reads_data || callee.reads_data,
            ..self
        }
    }

    const fn is_inlined(self) -> bool {
        self.weight <= MOST_INLINED_WEIGHT
    }

    /// Whether it is cheaper to call again than to keep its result for each lane.
    pub const fn is_light(self) -> bool {
        !self.has_loop && self.weight < MOST_LIGHT_WEIGHT
    }
}

/// Computes the by-value arguments of one lane, from its column and its row.
pub trait LaneValues<V>: Fn(usize, usize, &mut Context<'_>) -> Flow<V> {}

impl<V, F: Fn(usize, usize, &mut Context<'_>) -> Flow<V>> LaneValues<V> for F {}

/// # Safety
/// The bodies and the unit must all be the same function. `V` must be the tuple of its arguments,
/// with a `Loan` for each reference, and `R` its result. `data` has a bit for each parameter that
/// depends on data. Without [`CHECK_ALL`] in it, only a fast body may make the call.
#[allow(clippy::missing_safety_doc)]
pub unsafe trait HelperCode: Code + Sized {
    /// It depends on those of its callees, so rustc finds any cycle.
    const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: Summary;

    unsafe fn call<V, R>(self, cx: &mut Context<'_>, data: u32, values: V) -> Flow<R>;

    /// `None` leaves it to the caller to call for each lane.
    #[inline(always)]
    unsafe fn call_lanes<V, R, const COLUMNS: usize, const ROWS: usize>(
        self,
        _: &mut Context<'_>,
        _: u32,
        _: impl LaneValues<V>,
    ) -> Flow<Option<[[R; COLUMNS]; ROWS]>> {
        Ok(None)
    }
}

/// A helper with its generics filled in, as its callers name it.
pub trait Helper: 'static {
    const SUMMARY: Summary;
    /// What a [`formatter`](super::formatter()) does.
    const FORMAT: gpu_compiler::ir::Format = |_| super::stub();

    /// Its position among the linker's functions, if it is one.
    fn describe(linker: &mut Linker) -> Option<usize>;

    fn code() -> impl HelperCode;

    /// The function that it stands for, unless a path to its twin can lead to no other.
    fn item() -> Option<std::any::TypeId> {
        None
    }

    /// Whether it is a trait's method that an inherent one may hide.
    fn is_hidden() -> bool {
        false
    }

    /// The value of a [`ConstantOf`](super::ConstantOf).
    ///
    /// # Safety
    /// `T` must be the form in which kernels hold it.
    unsafe fn constant<T: Value>() -> T {
        super::stub()
    }
}

pub const fn summary_of<C: HelperCode, A>(_code: fn() -> (C, A)) -> Summary {
    C::RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP
}

/// # Safety
/// As for [`HelperCode`].
#[inline(always)]
pub unsafe fn call<H: Helper, V, R>(cx: &mut Context<'_>, data: u32, values: V) -> Flow<R> {
    // SAFETY: the caller's promise; a fast body runs only on a processor that has its features.
    unsafe {
        if const { H::SUMMARY.is_inlined() } {
            H::code().call(cx, data, values)
        } else if data & CHECK_ALL != 0 {
            call_checked::<H, V, R>(cx, values)
        } else {
            call_fast::<H, V, R>(cx, data, values)
        }
    }
}

#[inline(never)]
unsafe fn call_checked<H: Helper, V, R>(cx: &mut Context<'_>, values: V) -> Flow<R> {
    // SAFETY: the promise of `call`.
    unsafe { H::code().call(cx, CHECK_ALL, values) }
}

#[inline(never)]
#[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "avx2,fma"))]
unsafe fn call_fast<H: Helper, V, R>(cx: &mut Context<'_>, data: u32, values: V) -> Flow<R> {
    // SAFETY: the promise of `call`.
    unsafe { H::code().call(cx, data & !CHECK_ALL, values) }
}

/// The bits of a call's `data` once each value that is a reference counts as its array, its first
/// element and its length. `references` has the bits of those values.
#[inline(always)]
pub const fn with_loans(mut data: u32, mut references: u32) -> u32 {
    const LAST: u32 = CHECK_ALL >> 1;
    let checks_all = data & CHECK_ALL;
    data &= !CHECK_ALL;
    while references != 0 {
        let bit = 1 << references.ilog2();
        let (earlier, own, later) = (data & (bit - 1), data & bit, data & !(2 * bit - 1));
        let spread = earlier as u64 | (own as u64 * 7) | ((later as u64) << 2);
        data = spread as u32 & (LAST - 1) | if spread >= LAST as u64 { LAST } else { 0 };
        references ^= bit;
    }
    data | checks_all
}
