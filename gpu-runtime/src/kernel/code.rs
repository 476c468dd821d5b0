//! The traits that generated code implements.

use super::{Function, Helper, HelperCode, Instances, Linker, Summary};
use crate::body::{Context, Definition, Flow, Frame, HostVariants, Inputs, Setup};
use crate::range::Tile;
use crate::value::{Scalar, ScalarType, Value};

use std::sync::atomic::{AtomicI32, AtomicU32};

/// A type that carries the slots of one function.
pub trait Code: 'static {
    fn definition() -> &'static Definition;

    fn describe(linker: &mut Linker) -> Function;
}

/// # Safety
/// The bodies and the unit must all be the same function. Each body must be given a frame with the
/// values and arrays of its parameters. `plain` and `interleaved` may run only if the launch has
/// proved each check that depends on no data. Unless they reach the arrays through atomics, no other
/// thread may touch what their items write. `interleaved` takes multiples of its lanes as tiles.
#[allow(clippy::missing_safety_doc)]
pub unsafe trait KernelCode: Code {
    const VARIANTS: HostVariants = HostVariants::NONE;
    /// The file and line of a closure.
    const CLOSURE_AT: Option<(&'static str, u32)> = None;

    fn instances() -> &'static Instances;

    /// Tells the type of each of the caller's arguments, in order.
    unsafe fn arguments(_: &mut impl ArgumentSink) {}

    unsafe fn setup(_: &Frame, _: &mut Setup, _: &mut Context<'_>) -> Flow {
        Ok(())
    }

    unsafe fn checked(frame: &Frame, tile: &Tile, cx: &mut Context<'_>) -> Flow;

    unsafe fn plain<const IS_SHARED: bool>(
        _: &Frame,
        _: Inputs,
        _: &Tile,
        _: &mut Context<'_>,
    ) -> Flow {
        stub()
    }

    unsafe fn interleaved<const COLUMNS: usize, const ROWS: usize>(
        _: &Frame,
        _: Inputs,
        _: &Tile,
        _: &mut Context<'_>,
    ) -> Flow {
        stub()
    }
}

/// Takes the arguments of a launch.
///
/// # Safety
/// A caller must name the form in which kernels hold the next argument, or its elements.
#[allow(clippy::missing_safety_doc)]
pub trait ArgumentSink {
    unsafe fn value<T: Value>(&mut self);
    unsafe fn array<T: Value>(&mut self, is_written: bool);
}

/// The body of a function that no program can call: it has a compile error, or only carries types.
pub fn stub<T>() -> T {
    unreachable!("a stub of gpu-macros was called")
}

/// Stands for the code of a function that has a compile error.
pub struct IllTyped;

/// Keeps the program from compiling even if rustc finds nothing wrong with the witness.
pub fn ill_typed<T>() -> IllTyped {
    const { assert!(size_of::<T>() > 0, "this kernel uses one value as two different types") };
    IllTyped
}

impl Code for IllTyped {
    fn definition() -> &'static Definition {
        stub()
    }

    fn describe(_: &mut Linker) -> Function {
        stub()
    }
}

// SAFETY: it never runs.
unsafe impl KernelCode for IllTyped {
    fn instances() -> &'static Instances {
        stub()
    }

    unsafe fn checked(_: &Frame, _: &Tile, _: &mut Context<'_>) -> Flow {
        stub()
    }
}

// SAFETY: it never runs.
unsafe impl HelperCode for IllTyped {
    const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: Summary = Summary::EMPTY;

    unsafe fn call<V, R>(self, _: &mut Context<'_>, _: u32, _: V) -> Flow<R> {
        stub()
    }
}

impl Helper for IllTyped {
    const SUMMARY: Summary = Summary::EMPTY;

    fn describe(_: &mut Linker) -> Option<usize> {
        stub()
    }

    fn code() -> impl HelperCode {
        Self
    }
}

pub fn require_number<T: Scalar>() {
    const {
        assert!(
            !matches!(T::TYPE, ScalarType::Bool),
            "this kernel does arithmetic, which `bool` lacks"
        )
    };
}

/// An atomic type that a kernel's parameter may hold.
#[diagnostic::on_unimplemented(
    message = "kernels do not support `{Self}`",
    note = "use `AtomicU32`, `AtomicI32`, or their 64-bit and pointer-sized kin"
)]
pub trait Atomic {
    type Plain: Scalar;
}

/// What a `#[local]` array of atomics starts with: one of them, or all.
#[diagnostic::on_unimplemented(
    message = "kernels do not support `{Self}`",
    note = "use `AtomicU32`, `AtomicI32`, or their 64-bit and pointer-sized kin"
)]
pub trait Atomics {
    type Values;

    fn into_plain(self) -> Self::Values;
}

impl<A: Atomics, const N: usize> Atomics for [A; N] {
    type Values = [A::Values; N];

    fn into_plain(self) -> Self::Values {
        self.map(A::into_plain)
    }
}

/// In a witness: stands for `[value; len]`, where a launch gives the length.
pub fn sized_at_launch<T>(_value: T, _len: usize) -> Vec<T> {
    stub()
}

macro_rules! atomics {
    ($($atomic:ty: $plain:ty),*) => {$(
        impl Atomic for $atomic {
            type Plain = $plain;
        }

        impl Atomics for $atomic {
            type Values = $plain;

            fn into_plain(self) -> $plain {
                self.into_inner()
            }
        }
    )*};
}

atomics!(AtomicU32: u32, AtomicI32: i32, std::sync::atomic::AtomicU64: u64, std::sync::atomic::AtomicI64: i64);
atomics!(std::sync::atomic::AtomicUsize: usize, std::sync::atomic::AtomicIsize: isize);

/// What a call falls back on if its function has no `#[device]`: one type for each arity.
pub mod not_a_helper {
    #[diagnostic::on_unimplemented(
        message = "kernels can only call functions marked `#[device]`",
        label = "add `#[device]` to this function, or use the primitives' methods",
        note = "for another crate's function, write a `#[device]` one of your own; `glam`, `half` and `num-complex` need the feature of that name in `gpu-runtime`"
    )]
    pub trait IsDevice {}

    #[diagnostic::on_unimplemented(
        message = "kernels know this function of std only with its module",
        label = "write `std::mem::swap`, `std::mem::replace`, `std::cmp::min` or `std::cmp::max`",
        note = "if the function is your own, add `#[device]` to it"
    )]
    pub trait HasModule {}

    #[diagnostic::on_unimplemented(
        message = "a kernel takes this name in lower case for a function, which must be marked `#[device]`",
        label = "add `#[device]` to a function, or name a constant or a static in capitals",
        note = "for a function of std or of another crate, pass a closure that calls it"
    )]
    pub trait IsPassable {}

    pub struct ThisFunction;

    macro_rules! fallback {
        ($name:ident($($parameter:ident)*): $unmet:ident) => {
            pub struct $name {}

            impl $name {
                pub const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: () = ();

                #[allow(clippy::too_many_arguments)]
                pub fn __bind<$($parameter,)* R>(self, $(_: $parameter),*) -> (R, super::IllTyped)
                where
                    for<'a> &'a ThisFunction: $unmet,
                {
                    super::stub()
                }

                pub fn __passed<F>(_: F) -> (F, super::IllTyped)
                where
                    for<'a> &'a ThisFunction: IsPassable,
                {
                    super::stub()
                }

                pub fn __is_named<H, F>(_: crate::kernel::Slot<H>, _: F) -> bool {
                    super::stub()
                }
            }
        };
    }

    fallback!(WithoutModule(A0 A1): HasModule);

    macro_rules! arities {
        ($name:ident $($names:ident)*; $($parameter:ident)*; $next:ident $($rest:ident)*) => {
            fallback!($name($($parameter)*): IsDevice);
            arities!($($names)*; $($parameter)* $next; $($rest)*);
        };
        (; $($parameter:ident)*; ) => {};
    }

    arities!(
        Arity0 Arity1 Arity2 Arity3 Arity4 Arity5 Arity6 Arity7 Arity8 Arity9 Arity10 Arity11 Arity12
        Arity13 Arity14 Arity15 Arity16 Arity17 Arity18 Arity19 Arity20 Arity21 Arity22 Arity23 Arity24;;
        A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23 A24
    );
}
