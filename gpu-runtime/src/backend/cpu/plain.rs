//! Runs the user's own body as rustc compiled it, one work-item at a time.

use crate::backend::BoundArray;
use crate::ids::{self, Item};
use crate::kernel::{ArgumentSink, Instance, KernelCode, PerInstance, stub};
use crate::range::Tile;
use crate::value::Value;
use crate::{Error, Result};
use gpu_compiler::ir::Stmt;
use once_cell::race::OnceBox;
use std::any::Any;
use std::ptr::NonNull;

static BODIES: PerInstance<OnceBox<PlainBody>> = PerInstance::new();

/// A kernel's body as the user wrote it.
#[derive(Clone, Copy)]
pub struct PlainBody {
    /// Puts the arguments in the user's types.
    convert: unsafe fn(&mut Converter),
    call: unsafe fn(&mut Given),
}

impl PlainBody {
    /// `None` if the body holds a variable of its surroundings, which it could outlive.
    #[inline]
    pub fn of<K: KernelCode, F: Fn(&mut Given)>(_: &K, _: F) -> Option<Self> {
        let body = Self {
            // SAFETY: the caller gives the arguments of this kernel.
            convert: |converter| unsafe { K::arguments(converter) },
            // SAFETY: `F` has a value, and that has no bytes.
            call: |given| unsafe { NonNull::<F>::dangling().as_ref()(given) },
        };
        (size_of::<F>() == 0).then_some(body)
    }

    pub(crate) fn keep_for(self, instance: &Instance) {
        BODIES.get(instance).get_or_init(|| Box::new(self));
    }

    /// The instance's body, or why the plain device cannot run it.
    pub(crate) fn find(instance: &Instance) -> Result<Self> {
        if instance.written.main().body.iter().any(Stmt::has_barrier) {
            return Err(Error::refused(
                "it has barriers, `#[local]` arrays or `work_group` calls, for which its items must \
                 run together; use `Device::racecheck()` or `println!`",
            ));
        }
        BODIES.get(instance).get().copied().ok_or_else(|| {
            Error::refused(match instance.options.is_debug {
                true => {
                    "its body reads a variable that it does not capture; give that a `let` in it"
                }
                false => {
                    "its crate was built without debug assertions, and so without its plain body"
                }
            })
        })
    }

    /// Calls the body for each id of the range. A loop-style kernel has no range, and one call.
    ///
    /// # Safety
    /// The arguments must be those of the body's kernel, and the arrays whole and in host memory.
    pub(crate) unsafe fn run(
        self,
        words: &[u64],
        arrays: &[BoundArray],
        Item { size, group, pass, .. }: Item,
    ) {
        let mut converter = Converter { words, arrays, arguments: Vec::new() };
        // SAFETY: the caller's promise.
        unsafe { (self.convert)(&mut converter) };
        let range = Tile { start: [0; 3], end: size };
        for z in range.range(2) {
            for y in range.range(1) {
                for x in range.range(0) {
                    let _inside = ids::enter(Item { ids: [x, y, z], size, group, pass });
                    // SAFETY: the body takes these arguments, and keeps none.
                    unsafe { (self.call)(&mut Given(converter.arguments.iter())) };
                }
            }
        }
    }
}

/// A value or an array, in the user's type.
struct Argument {
    start: *mut u8,
    len: usize,
    /// What holds it, unless it is the launch's own array.
    _copy: Option<Box<dyn Any>>,
}

/// A copy of an array whose elements hold enums. It is stored back when it is dropped.
struct UserCopy<T: Value> {
    elements: Vec<T::UserType>,
    /// The launch's array, if the kernel may write it.
    written: Option<*mut T>,
}

impl<T: Value> Drop for UserCopy<T> {
    fn drop(&mut self) {
        let Some(start) = self.written else { return };
        for (at, element) in self.elements.iter().enumerate() {
            // SAFETY: the array is as long, and the launch has it until its body has run.
            unsafe { start.add(at).write(T::from_user(element)) };
        }
    }
}

struct Converter<'a> {
    words: &'a [u64],
    arrays: &'a [BoundArray<'a>],
    arguments: Vec<Argument>,
}

impl Converter<'_> {
    fn add_copy<T: Value>(&mut self, stored: &[T], written: Option<*mut T>) {
        let mut copy = UserCopy { elements: stored.iter().map(T::to_user).collect(), written };
        let start = copy.elements.as_mut_ptr().cast();
        self.arguments.push(Argument { start, len: stored.len(), _copy: Some(Box::new(copy)) });
    }
}

impl ArgumentSink for Converter<'_> {
    unsafe fn value<T: Value>(&mut self) {
        let value = T::from_words(&mut self.words);
        self.add_copy(&[value], None);
    }

    unsafe fn array<T: Value>(&mut self, is_written: bool) {
        let Some(array) = self.arrays.split_off_first() else { return };
        let (start, len) = match array.block.filter(|_| array.len > 0) {
            Some(block) => (block.handle.cast::<T>().wrapping_offset(array.offset), array.len),
            None => (NonNull::dangling().as_ptr(), 0),
        };
        if T::HAS_USER_LAYOUT {
            return self.arguments.push(Argument { start: start.cast(), len, _copy: None });
        }
        // SAFETY: the block holds the whole array, whose type the caller names.
        let stored = unsafe { std::slice::from_raw_parts(start, len) };
        self.add_copy(stored, is_written.then_some(start));
    }
}

/// The arguments that a body has still to take.
pub struct Given<'a>(std::slice::Iter<'a, Argument>);

impl Given<'_> {
    fn next(&mut self) -> &Argument {
        self.0.next().expect("a body takes its kernel's arguments")
    }

    /// # Safety
    /// The next argument must be a value of this type, which is then `Copy`.
    pub unsafe fn value<T>(&mut self) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.next().start.cast::<T>().read() }
    }

    /// # Safety
    /// The next argument must be an array that this reference suits, and that it does not outlive.
    pub unsafe fn reference<R: Reference>(&mut self) -> R {
        let &Argument { start, len, .. } = self.next();
        // SAFETY: the caller's promise.
        unsafe { R::to(start, len) }
    }
}

/// A reference to a slice, or to one value.
pub trait Reference {
    /// # Safety
    /// The elements must be those of the type, and free to be borrowed so.
    unsafe fn to(start: *mut u8, len: usize) -> Self;
}

macro_rules! references {
    ($($mutability:ident)?) => {
        impl<T> Reference for &$($mutability)? [T] {
            unsafe fn to(start: *mut u8, len: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { &$($mutability)? *std::ptr::slice_from_raw_parts_mut(start.cast(), len) }
            }
        }

        impl<T> Reference for &$($mutability)? T {
            unsafe fn to(start: *mut u8, _: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { &$($mutability)? *start.cast() }
            }
        }
    };
}

references!();
references!(mut);

/// Gives `body` back, once rustc has learnt that it takes values like those of the first closure.
#[inline]
pub fn taking<A, F: Fn(A, [usize; IDS]), const IDS: usize>(_: impl FnOnce() -> A, body: F) -> F {
    body
}

/// In a closure that is never called: a value of the same type.
pub fn like<T>(_: &T) -> T {
    stub()
}
