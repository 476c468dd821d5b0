//! The traits that generated code implements.

use super::{Assumptions, Function, KernelDefinition};
use crate::body::{Context, Flow, Frame, Setup};
use crate::range::Tile;
use crate::value::{Scalar, ScalarType};
use std::any::TypeId;
use std::collections::BTreeMap;

use std::sync::atomic::{AtomicI32, AtomicU32};

/// A type that carries the slots of one function.
pub trait Code: 'static {
    fn describe(linker: &mut Linker) -> Function;
}

/// # Safety
/// The bodies, the templates and the table must all be the same function. Each body must be given
/// a frame with the values and arrays of the definition's parameters, and `fast` may run only if
/// the launch has proved the provable sites, and that no item touches what another writes.
#[allow(clippy::missing_safety_doc)]
pub unsafe trait KernelCode: Code {
    /// How many items `fast` runs at once; 0 if there is no such body.
    const FAST_LANES: usize = 0;

    fn kernel() -> &'static KernelDefinition;

    unsafe fn setup(_: &Frame, _: &mut Setup, _: &mut Context<'_>) -> Flow {
        Ok(())
    }

    unsafe fn checked(frame: &Frame, tile: &Tile, cx: &mut Context<'_>) -> Flow;

    unsafe fn fast(_: &Frame, _: &Tile, _: &mut Context<'_>) -> Flow {
        Ok(())
    }
}

/// # Safety
/// The body, the template and the table must all be the same function. `A` must be the tuple of
/// its parameters, with views for arrays, and `R` its result.
#[allow(clippy::missing_safety_doc)]
pub unsafe trait HelperCode: Code {
    unsafe fn call<const PROVED: bool, A, R>(cx: &mut Context<'_>, arguments: A) -> Flow<R>;
}

/// A helper with its generics filled in, as its callers name it. It forwards to a [`HelperCode`].
#[allow(clippy::missing_safety_doc)]
pub trait Helper: 'static {
    fn describe(linker: &mut Linker) -> &'static Function;
    unsafe fn call<const PROVED: bool, A, R>(cx: &mut Context<'_>, arguments: A) -> Flow<R>;
}

/// Describes the helpers of one instance, each once however many paths lead to it.
#[derive(Default)]
pub struct Linker {
    described: BTreeMap<TypeId, &'static Function>,
    pub(super) broken_assumption: Option<&'static str>,
}

impl Linker {
    pub fn helper<C: HelperCode>(
        &mut self,
        (_, assumptions): (C, impl Assumptions),
    ) -> &'static Function {
        if let Some(known) = self.described.get(&TypeId::of::<C>()) {
            return known;
        }
        self.broken_assumption = self.broken_assumption.or_else(assumptions);
        let function = Box::leak(Box::new(C::describe(self)));
        self.described.entry(TypeId::of::<C>()).or_insert(function)
    }
}

/// # Safety
/// As for [`HelperCode`].
#[inline(always)]
pub unsafe fn call<const PROVED: bool, A, R>(
    code: impl HelperCode,
    cx: &mut Context<'_>,
    arguments: A,
) -> Flow<R> {
    #[inline(always)]
    unsafe fn named<C: HelperCode, const PROVED: bool, A, R>(
        _: C,
        cx: &mut Context<'_>,
        arguments: A,
    ) -> Flow<R> {
        // SAFETY: the caller's promise.
        unsafe { C::call::<PROVED, A, R>(cx, arguments) }
    }
    // SAFETY: the caller's promise.
    unsafe { named::<_, PROVED, A, R>(code, cx, arguments) }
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
    fn describe(_: &mut Linker) -> Function {
        stub()
    }
}

// SAFETY: it never runs.
unsafe impl KernelCode for IllTyped {
    fn kernel() -> &'static KernelDefinition {
        stub()
    }

    unsafe fn checked(_: &Frame, _: &Tile, _: &mut Context<'_>) -> Flow {
        stub()
    }
}

// SAFETY: it never runs.
unsafe impl HelperCode for IllTyped {
    unsafe fn call<const PROVED: bool, A, R>(_: &mut Context<'_>, _: A) -> Flow<R> {
        stub()
    }
}

impl Helper for IllTyped {
    fn describe(_: &mut Linker) -> &'static Function {
        stub()
    }

    unsafe fn call<const PROVED: bool, A, R>(_: &mut Context<'_>, _: A) -> Flow<R> {
        stub()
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

macro_rules! atomics {
    ($($atomic:ty: $plain:ty),*) => {$(
        impl Atomic for $atomic {
            type Plain = $plain;
        }
    )*};
}

atomics!(AtomicU32: u32, AtomicI32: i32, std::sync::atomic::AtomicU64: u64, std::sync::atomic::AtomicI64: i64);
atomics!(std::sync::atomic::AtomicUsize: usize, std::sync::atomic::AtomicIsize: isize);

/// What a call falls back on if its function has no `#[device]`: one type for each arity.
pub mod not_a_helper {
    #[diagnostic::on_unimplemented(
        message = "kernels can only call functions marked `#[device]`",
        label = "add `#[device]` to this function, or use the primitives' methods"
    )]
    pub trait IsDevice {}

    pub struct ThisFunction;

    macro_rules! arities {
        ($name:ident $($names:ident)*; $($parameter:ident)*; $next:ident $($rest:ident)*) => {
            pub struct $name;

            impl $name {
                pub const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: usize = 0;

                #[allow(clippy::too_many_arguments)]
                pub fn __bind<$($parameter,)* R>($(_: $parameter),*) -> (R, super::IllTyped)
                where
                    for<'a> &'a ThisFunction: IsDevice,
                {
                    super::stub()
                }

                pub fn __is_named<H, F>(_: crate::kernel::Slot<H>, _: F) -> bool {
                    super::stub()
                }
            }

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
