//! Finds the helper of a function that is called by its path.
#![deny(unsafe_code)]

use super::Slot;

/// A function that takes the arguments `A`, as its twin `G` does. That gives the same result, with
/// the helper `H` and the way `M` in which it takes its receiver.
#[diagnostic::on_unimplemented(
    message = "this function has no `#[device]`, and hides one that kernels know",
    label = "mark it, or rename one of them"
)]
pub trait Twinned<G, A, H, M> {}

macro_rules! twinned {
    ($($parameter:ident)*; $($rest:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<F, G, H, M, R, $($parameter),*> Twinned<G, ($($parameter,)*), H, M> for F
        where
            F: FnOnce($($parameter),*) -> R,
            G: FnOnce($($parameter),*) -> (R, H, M),
        {
        }

        twinned!(@more $($parameter)*; $($rest)*);
    };
    (@more $($parameter:ident)*; $next:ident $($rest:ident)*) => { twinned!($($parameter)* $next; $($rest)*); };
    (@more $($parameter:ident)*;) => {};
}

twinned!(; A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23);

/// In a witness: gives both functions the same generics, and fills the slots.
pub fn twinned<F: Twinned<G, A, H, M>, G, A, H, M>(function: F, _: G, _: (Slot<H>, Slot<M>)) -> F {
    function
}
