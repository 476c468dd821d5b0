//! The types that kernels compute with: as traits for rustc, and as data for the runtime.

mod aggregate;
mod primitive;
mod traits;

pub use gpu_compiler::{ScalarType, Type};
pub use traits::{Float, Int, Number, Scalar};

use smallvec::SmallVec;

/// Scalars as the runtime passes them around: one word each, of which only the low bits count.
pub type Words = SmallVec<[u64; 12]>;

/// A body that does not compile once it is used for a type.
macro_rules! missing {
    ($message:literal) => {{
        const { assert!(size_of::<Self>() == usize::MAX, $message) };
        unreachable!()
    }};
}

/// A scalar, an array of scalars, or a tuple of values: all that a CPU body needs of its types.
///
/// The `op_` functions are the primitives of the method table. A type that lacks one fails to
/// compile if it is used, except that a missing predicate is `false`.
///
/// # Safety
/// The constants and [`Value::describe`] must be true of the type's layout. A caller of an `op_`
/// function must give `R` the type that the method table states.
#[diagnostic::on_unimplemented(
    message = "kernels do not support the type `{Self}`",
    label = "not a primitive, an array of primitives, or a tuple of those",
    note = "use scalars and tuples in place of structs and enums, and flat arrays in place of nested ones",
    note = "a constant slice `A` can be indexed, asked for `.len()`, or passed as `&A`"
)]
#[allow(missing_docs, clippy::missing_safety_doc)]
pub unsafe trait Value: Copy + PartialOrd + Send + Sync + 'static {
    const ZEROED: Self;
    const SCALAR_TYPE: Option<ScalarType> = None;
    const ELEMENTS: usize = 0;
    const FIELD_OFFSETS: &'static [usize] = &[];

    /// `Self`. Going through it makes rustc report an unsupported type only once.
    type Checked: Value;
    type Family: Family;
    type Parts: Parts;

    fn describe() -> Type;
    fn to_words(value: &Self, words: &mut Words);
    fn from_words(words: &mut &[u64]) -> Self;

    /// Unlike `==`, it tells the two zeros apart, and holds of a NaN.
    #[inline(always)]
    fn has_same_bits(a: &Self, b: &Self) -> bool {
        Self::word(*a) == Self::word(*b)
    }

    /// A scalar's word.
    fn word(_: Self) -> u64 {
        0
    }

    /// `value as U`.
    fn convert<U: Value>(_: Self) -> U {
        missing!("kernels can only convert between scalars")
    }

    fn of_u64(_: u64) -> Self {
        missing!("kernels can only convert between scalars")
    }

    fn of_i64(_: i64) -> Self {
        missing!("kernels can only convert between scalars")
    }

    fn of_f32(_: f32) -> Self {
        missing!("kernels can only convert between scalars")
    }

    fn of_f64(_: f64) -> Self {
        missing!("kernels can only convert between scalars")
    }

    /// `[element; N]`, where `E` must be the element type.
    unsafe fn repeat<E: Value>(_: E) -> Self {
        Self::ZEROED
    }

    gpu_macros::operations!(declare primitives);
}

/// The types that a scalar's methods and casts lead to. Other values give `()`.
#[allow(missing_docs)]
pub trait Family {
    type Twin: Value;
    type Unsigned: Value;
    type Bytes: Value;
    /// The type of a bare integer literal that is cast to this one.
    type IntLiteral: Value;
    type FloatLiteral: Value;
}

/// The types inside an array or tuple. Those that it does not have are `()`.
#[allow(missing_docs)]
pub trait Parts {
    type Element: Value;
    type Field0: Value;
    type Field1: Value;
    type Field2: Value;
    type Field3: Value;
    type Field4: Value;
    type Field5: Value;
    type Field6: Value;
    type Field7: Value;
    type Field8: Value;
    type Field9: Value;
    type Field10: Value;
    type Field11: Value;
}

/// Changes the name of a type, for generic code that cannot prove two types equal.
///
/// # Safety
/// `A` and `B` must be the same type.
#[inline(always)]
pub unsafe fn same<A, B>(value: A) -> B {
    const { assert!(size_of::<A>() == size_of::<B>()) };
    let value = std::mem::ManuallyDrop::new(value);
    // SAFETY: the caller says that the types are the same.
    unsafe { std::ptr::from_ref(&value).cast::<B>().read() }
}

/// The bytes of some scalars.
pub fn bytes_of<T: Scalar>(scalars: &[T]) -> &[u8] {
    // SAFETY: scalars have no padding.
    unsafe { std::slice::from_raw_parts(scalars.as_ptr().cast(), size_of_val(scalars)) }
}
