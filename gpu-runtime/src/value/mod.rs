//! The types that kernels compute with: as traits for rustc, and as data for the runtime.

mod aggregate;
mod choice;
mod element;
pub mod half_bits;
mod primitive;
mod reference;
mod traits;

pub(crate) use aggregate::for_each_tuple;
pub use aggregate::laid_out;

pub use choice::StoredOption;
pub use element::{
    Direct, Element, Field, Held, Plain, Reach, has_field, is_held, is_plain, member, variant,
};
pub use gpu_compiler::{Layout, ScalarType, Type, TypeName};
pub use reference::{AccessMode, Form, Loan, StoredMut, StoredSlice, StoredSliceMut, View};
pub use traits::{Float, Int, Number, Scalar};

use smallvec::SmallVec;
use std::any::TypeId;

/// Stands for the operation of a primitive, where a helper could be.
pub struct Builtin;

/// Says that a method takes its receiver by value.
pub struct ByValue;

/// A primitive of one of these families, whose listed methods are inherent. No bound implies it.
pub trait InFamily<const FAMILIES: u8> {}

/// Scalars as the runtime passes them around: one word each, of which only the low bits count.
pub type Words = SmallVec<[u64; 12]>;

/// The body of an operation that a type lacks. Only code that a helper replaces names it, since
/// linking refuses any other.
fn missing() -> ! {
    unreachable!("a kernel has an operation that its type lacks")
}

/// The form in which kernels hold a [`Held`] type: all that a CPU body needs of its types. It is a
/// scalar, or an array or struct of such values. All zeros are a value, and so is any mixture of
/// the scalars of two values.
///
/// The `op_` functions are the primitives of the method table. A missing predicate is `false`.
///
/// # Safety
/// The constants and [`Value::describe`] must be true of the type's layout. A caller of an `op_`
/// function must give `R` the type that the method table states.
#[allow(missing_docs, clippy::missing_safety_doc)]
pub unsafe trait Value: Copy + PartialOrd + Send + Sync + 'static {
    const ZEROED: Self;
    const SCALAR_TYPE: Option<ScalarType> = None;
    /// The length of an array. Any other value can be borrowed as an array of one.
    const ELEMENTS: usize = 1;
    const FIELD_OFFSETS: &'static [usize] = &[];
    /// The variant, the name and the position of each field of a struct or an enum, sorted. With an
    /// empty name, the position is the variant's own.
    const NAMES: &'static [(&'static str, &'static str, usize)] = &[];
    const IS_ENUM: bool = false;
    /// The module of a struct, and how far each of its fields can be seen.
    const HOME: (&'static str, &'static [Reach]) = ("", &[]);
    /// Whether its bytes are those of the user's type.
    const HAS_USER_LAYOUT: bool = true;
    /// Whether it is or holds a type of size zero.
    const HOLDS_NOTHING: bool = false;

    const HAS_PADDING: bool = false;

    const FORM: Form = Form::Direct;
    /// Whether it is or holds a [`Loan`], and whether that is of a `&mut`.
    const HAS_LOANS: bool = false;
    const HAS_MUTABLE_LOANS: bool = false;

    type UserType: 'static;
    /// The element of an array, and otherwise `Self`.
    type ArrayElement: Value;
    /// What a reference to one value leads to, and otherwise `Self`.
    type Pointee: Value;
    /// What a helper is given for it: a [`Loan`] if it is a reference, and otherwise `Self`.
    type Passed;
    type Family: Family;
    type Parts: Parts;

    fn from_user(value: &Self::UserType) -> Self;
    fn to_user(value: &Self) -> Self::UserType;
    /// Reads or writes each scalar with a relaxed atomic.
    unsafe fn load_shared(from: *mut Self) -> Self;
    unsafe fn store_shared(into: *mut Self, value: Self);

    /// Reads or writes one of `count` values, whose first fields lie together, then their second, and so on.
    #[inline(always)]
    unsafe fn read_spread(all: *const u8, _count: usize, at: usize) -> Self {
        // SAFETY: the caller has room for `count` values, and `at` is below that.
        unsafe { all.cast::<Self>().add(at).read() }
    }
    #[inline(always)]
    unsafe fn write_spread(all: *mut u8, _count: usize, at: usize, value: Self) {
        // SAFETY: as above.
        unsafe { all.cast::<Self>().add(at).write(value) }
    }

    /// Its elements, or those that a reference leads to.
    #[inline(always)]
    unsafe fn lend(this: *mut Self) -> Loan<Self::ArrayElement> {
        Loan::whole(View::new(this.cast(), Self::ELEMENTS, AccessMode::Direct))
    }

    /// Has each loan in it that came as words lead to this array, if it is of that one.
    #[inline(always)]
    fn attach<E: Value>(_: &mut Self, _: View<E>) {}

    fn describe() -> Type;

    /// Which of the user's types it stands for.
    fn name() -> Option<TypeName> {
        None
    }

    /// The variant that the function with this type constructs; 0 of a struct.
    fn constructed_by(_: TypeId) -> Option<u32> {
        None
    }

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
    fn convert<U: Value>(value: Self) -> U {
        // SAFETY: other values are cast only to their own type, as linking has confirmed.
        unsafe { retyped(value) }
    }

    fn of_u64(_: u64) -> Self {
        missing()
    }

    fn of_i64(_: i64) -> Self {
        missing()
    }

    fn of_f32(_: f32) -> Self {
        missing()
    }

    fn of_f64(_: f64) -> Self {
        missing()
    }

    /// `[element; N]`, where `E` must be the element type.
    unsafe fn repeat<E: Value>(_: E) -> Self {
        Self::ZEROED
    }

    gpu_macros::operations!(declare primitives);
}

/// The types that a scalar's methods and casts lead to. Other values give those of `u8`.
#[allow(missing_docs)]
pub trait Family {
    type OtherSign: Scalar;
    type Unsigned: Scalar;
    type Bytes: Value;
    /// The type of a bare integer literal that is cast to this one.
    type IntLiteral: Scalar;
    type FloatLiteral: Scalar;
}

/// The types inside a tuple or an `Option`. Those that it does not have are `()`.
#[allow(missing_docs)]
pub trait Parts {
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
    /// The second of two, as of an `Option`. With none, it is `E`.
    type Mapped<E: Value>: Value;
}

/// Runs `$work` with `$cell` as the atomic of a scalar's size.
macro_rules! with_atomic {
    ($ty:ty, $element:expr, |$cell:ident| $work:expr) => {{
        const {
            let is_aligned = align_of::<$ty>() == size_of::<$ty>();
            assert!(is_aligned || <$ty>::SCALAR_TYPE.is_none(), "this target does not align 64-bit scalars")
        };
        match size_of::<$ty>() {
            1 => with_atomic!(@as AtomicU8, $element, $cell, $work),
            2 => with_atomic!(@as AtomicU16, $element, $cell, $work),
            4 => with_atomic!(@as AtomicU32, $element, $cell, $work),
            _ => with_atomic!(@as AtomicU64, $element, $cell, $work),
        }
    }};
    (@as $atomic:ident, $element:expr, $cell:ident, $work:expr) => {{
        let $cell = std::sync::atomic::$atomic::from_ptr($element.cast());
        $work
    }};
}
pub(crate) use with_atomic;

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

/// As [`same`], in code that is also compiled for types that it never runs for.
///
/// # Safety
/// `A` and `B` must be the same type, or have different sizes.
#[inline(always)]
pub unsafe fn retyped<A, B>(value: A) -> B {
    if const { size_of::<A>() != size_of::<B>() } {
        unreachable!("a kernel's operation has other types than the standard one");
    }
    let value = std::mem::ManuallyDrop::new(value);
    // SAFETY: the caller says that the types are the same.
    unsafe { std::ptr::from_ref(&value).cast::<B>().read() }
}

/// The greatest value of an integer type.
#[inline(always)]
pub fn greatest<T: Value>() -> T {
    let is_signed = T::of_i64(-1) < T::ZEROED;
    T::of_u64(u64::MAX >> (64 - 8 * size_of::<T>().clamp(1, 8) + usize::from(is_signed)))
}

/// The bytes of some scalars.
pub fn bytes_of<T: Scalar>(scalars: &[T]) -> &[u8] {
    // SAFETY: scalars have no padding.
    unsafe { std::slice::from_raw_parts(scalars.as_ptr().cast(), size_of_val(scalars)) }
}

/// A value as a helper takes it.
///
/// # Safety
/// The value must outlive the call.
#[inline(always)]
pub unsafe fn passed<T: Value>(value: &T) -> T::Passed {
    // SAFETY: these are the two types that `Passed` can be. Nothing writes through the copy of a `&T`.
    unsafe {
        match const { matches!(T::FORM, Form::Direct) } {
            true => retyped(*value),
            false => retyped(T::lend(std::ptr::from_ref(value).cast_mut())),
        }
    }
}
