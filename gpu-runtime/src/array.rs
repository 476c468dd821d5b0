//! What can be passed for a kernel's arrays, and the argument that it becomes.

use crate::device::Part;
use crate::host_array::HostArray;
use crate::value::Element;

/// One argument of a launch.
pub struct Argument<'a>(pub(crate) ArgumentKind<'a>);

/// Where a value or an array is.
#[derive(Clone, Copy)]
pub enum ArgumentKind<'a> {
    /// It is read while the launch is made.
    Value(HostArray<'a>),
    Host(HostArray<'a>),
    Buffer(Part<'a>),
    Graph(ArrayKey),
}

/// Names one array of one graph.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct ArrayKey {
    pub graph: u64,
    pub index: usize,
    pub len: usize,
}

impl ArgumentKind<'_> {
    /// An array of which only the length is known, for a request that is proved or built but not run.
    #[inline]
    pub fn unplaced(len: usize) -> Self {
        Self::Graph(ArrayKey { graph: 0, index: 0, len })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Value(_) => 0,
            Self::Host(array) => array.len,
            Self::Buffer(part) => part.len,
            Self::Graph(key) => key.len,
        }
    }
}

impl Argument<'_> {
    /// A value. It has no bound, since the kernel's slots have reported any mistake in its type.
    ///
    /// # Safety
    /// The value must live until the launch has been made.
    pub unsafe fn value<T>(value: &T) -> Self {
        // SAFETY: the caller's promise; it is only read.
        Self(ArgumentKind::Value(unsafe {
            HostArray::new(std::ptr::from_ref(value).cast_mut().cast(), 1)
        }))
    }

    /// Lets a queued launch work on a copy, if it is host memory.
    #[must_use]
    pub fn copyable(mut self) -> Self {
        if let ArgumentKind::Host(array) = &mut self.0 {
            array.is_copyable = true;
        }
        self
    }

    /// # Safety
    /// The slice must be borrowed for the argument's lifetime, and mutably if it is to be written.
    pub(crate) unsafe fn host<T>(slice: *mut [T]) -> Self {
        // SAFETY: the caller's promise.
        Self(ArgumentKind::Host(unsafe { HostArray::new(slice.cast(), slice.len()) }))
    }
}

pub(crate) mod sealed {
    pub trait Array<T> {}
    pub trait ArrayMut<T> {}
    pub trait Total<T> {}
}

/// What a kernel's `&[T]` takes a reference to: any `AsRef<[T]>`, a [`Buffer`](crate::Buffer), a
/// view of one, or an array of a [`Graph`](crate::Graph). This trait is sealed.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed as a kernel's `&[{T}]`")]
pub trait Array<T>: sealed::Array<T> {
    #[doc(hidden)]
    fn argument(array: &Self) -> Argument<'_>;
}

/// What a kernel's `&mut [T]` takes a reference to: any `AsMut<[T]>`, a [`Buffer`](crate::Buffer),
/// a mutable view of one, or an array of a [`Graph`](crate::Graph). This trait is sealed.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed as a kernel's `&mut [{T}]`")]
pub trait ArrayMut<T>: sealed::ArrayMut<T> {
    #[doc(hidden)]
    fn argument(array: &mut Self) -> Argument<'_>;
}

/// What a kernel's `#[reduce] &mut T` takes a reference to: a `T`, or a [`Buffer`](crate::Buffer),
/// mutable view or graph array of length 1. This trait is sealed.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed as a kernel's `&mut {T}`")]
pub trait Total<T>: sealed::Total<T> {
    #[doc(hidden)]
    fn argument(total: &mut Self) -> Argument<'_>;
}

impl<T, A: AsRef<[T]> + ?Sized> sealed::Array<T> for A {}
impl<T, A: AsRef<[T]> + ?Sized> Array<T> for A {
    fn argument(array: &Self) -> Argument<'_> {
        // SAFETY: the argument keeps the borrow, and is for a parameter that is only read.
        unsafe { Argument::host(std::ptr::from_ref(array.as_ref()).cast_mut()) }
    }
}

impl<T, A: AsMut<[T]> + ?Sized> sealed::ArrayMut<T> for A {}
impl<T, A: AsMut<[T]> + ?Sized> ArrayMut<T> for A {
    fn argument(array: &mut Self) -> Argument<'_> {
        // SAFETY: the argument keeps the mutable borrow.
        unsafe { Argument::host(array.as_mut()) }
    }
}

impl<T: Element> sealed::Total<T> for T {}
impl<T: Element> Total<T> for T {
    fn argument(total: &mut Self) -> Argument<'_> {
        // SAFETY: the argument keeps the mutable borrow.
        unsafe { Argument::host(std::slice::from_mut(total)) }
    }
}

/// Implements the traits for a type that is not host memory.
macro_rules! device_array {
    (read $ty:ty, |$it:ident| $argument:expr) => {
        impl<T> $crate::array::sealed::Array<T> for $ty {}
        impl<T> $crate::array::Array<T> for $ty {
            fn argument($it: &Self) -> $crate::array::Argument<'_> {
                $crate::array::Argument($argument)
            }
        }
    };
    (write $ty:ty, |$it:ident| $argument:expr) => {
        $crate::array::device_array!(read $ty, |$it| $argument);
        $crate::array::device_array!(@mutable ArrayMut $ty, |$it| $argument);
        $crate::array::device_array!(@mutable Total $ty, |$it| $argument);
    };
    (@mutable $name:ident $ty:ty, |$it:ident| $argument:expr) => {
        impl<T> $crate::array::sealed::$name<T> for $ty {}
        impl<T> $crate::array::$name<T> for $ty {
            fn argument($it: &mut Self) -> $crate::array::Argument<'_> {
                $crate::array::Argument($argument)
            }
        }
    };
}
pub(crate) use device_array;
