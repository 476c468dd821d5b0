//! Confirms that a method which a kernel calls is the standard one, by trying both on samples.
#![allow(missing_docs)]

use crate::kernel::{Constant, Slot, passes};
use crate::value::{Plain, ScalarType, Type, Value, Words};

/// How many sets of operands a method is tried on.
const TRIALS: usize = 512;

/// The operands that a method is tried on: edge cases, small numbers and any others.
#[derive(Default)]
pub struct Samples {
    counter: u64,
    types: Vec<Type>,
    words: Words,
}

impl Samples {
    pub fn take<T: Value>(&mut self, _: Slot<T>) -> T {
        let (ty, first) = (T::describe(), self.words.len());
        for scalar in ty.scalars() {
            let word = self.word(scalar);
            self.words.push(word);
        }
        self.types.push(ty);
        T::from_words(&mut &self.words[first..])
    }

    fn word(&mut self, ty: ScalarType) -> u64 {
        const EDGES: [f64; 8] = [0.0, 0.5, 1.0, 2.5, 1e-40, 1e30, f64::INFINITY, f64::NAN];
        self.counter += 1;
        let (kind, low, high, shift) = crate::random::philox(0, self.counter, 0);
        let bits = u64::from(high) << 32 | u64::from(low);
        let fraction = f64::from(low) / f64::from(u32::MAX);
        let magnitude = match kind % 4 {
            0 => EDGES[low as usize % EDGES.len()],
            1 => fraction,
            2 => fraction * 10.0,
            _ => fraction * 2f64.powi(shift as i32 % 70),
        };
        let float = if high & 1 == 0 { magnitude } else { -magnitude };
        match (ty, kind % 4) {
            (ScalarType::F32, _) => (float as f32).to_bits().into(),
            (ScalarType::F64, _) => float.to_bits(),
            (ScalarType::Bool, _) => bits & 1,
            (_, 0) => (bits % 19).wrapping_sub(9),
            (_, 1) => (1u64 << (shift % ty.bits())).wrapping_sub(bits % 2),
            _ => bits >> (shift % 64),
        }
    }
}

/// The first operand of a call: a value, or an item of a constant slice.
pub trait Receiver<const IS_BORROWED: bool> {
    type Target: Plain;

    fn of(value: Self::Target) -> Self;
}

impl<T: Plain> Receiver<false> for T {
    type Target = T;

    fn of(value: T) -> T {
        value
    }
}

impl<T: Plain> Receiver<true> for &T {
    type Target = T;

    /// The call may ask for any lifetime, and is tried only once in a process.
    fn of(value: T) -> Self {
        Box::leak(Box::new(value))
    }
}

/// Whether the call that a witness has put in a slot gives what `standard` gives, wherever that
/// does not panic.
pub fn is_standard<F, R, T: Plain, A: Plain, O: Plain, const IS_BORROWED: bool>(
    _: Slot<(F, O)>,
    standard: impl Fn(&mut Samples) -> Option<Constant>,
) -> bool
where
    F: Copy + Fn(R, A) -> O,
    R: Receiver<IS_BORROWED, Target = T>,
{
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: it is a closure that the macro wrote, which captures nothing.
    let call: F = unsafe { std::mem::zeroed() };
    let types = [&[T::Stored::describe()], A::Stored::describe().fields()].concat();
    agree(&types, &standard, &|mut words| {
        let (first, rest) = (T::Stored::from_words(&mut words), A::Stored::from_words(&mut words));
        Constant::of(&O::Stored::from_user(&call(
            R::of(Value::to_user(&first)),
            Value::to_user(&rest),
        )))
    })
}

fn agree(
    operands: &[Type],
    standard: &dyn Fn(&mut Samples) -> Option<Constant>,
    called: &dyn Fn(&[u64]) -> Constant,
) -> bool {
    let mut samples = Samples::default();
    // The sign of a zero that `max` gives, and the bits of a NaN, are open.
    let is_alike = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
    let is_same = |(ty, (&a, &b)): (ScalarType, (&u64, &u64))| match ty {
        ScalarType::F32 => {
            is_alike(f32::from_bits(a as u32).into(), f32::from_bits(b as u32).into())
        }
        ScalarType::F64 => is_alike(f64::from_bits(a), f64::from_bits(b)),
        _ => a == b,
    };
    passes(|| {
        (0..TRIALS).all(|_| {
            (samples.types, samples.words) = Default::default();
            let Some(right) = standard(&mut samples) else { return true };
            samples.types == operands && {
                let found = called(&samples.words);
                let pairs = right.words.iter().zip(&found.words);
                right.ty == found.ty && right.ty.scalars().into_iter().zip(pairs).all(is_same)
            }
        })
    })
}
