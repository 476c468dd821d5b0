//! The vectors, masks, quaternions and matrices of `glam`.
//!
//! The helpers take glam's own types. Most are generic over [`lanes::Vector`], which keeps this
//! crate quick to build.
#![allow(clippy::new_ret_no_self, clippy::wrong_self_convention)]

#[macro_use]
pub mod backend;
#[macro_use]
mod lanes;
#[macro_use]
mod tables;

mod floats;
pub mod functions;
mod integers;
mod masks;
mod mat4;
mod matrices;
mod quaternions;
mod shapes;
mod space;
mod stand_ins;
mod standard;

/// Holds the helpers that only `T` has.
pub struct Own<T>(std::marker::PhantomData<T>);

pub mod twins {
    use super::Own;
    use super::floats::Floats;
    use super::integers::{Bits, Integers};
    use super::lanes::{Comparisons, Numbers, Signed};
    use super::masks::Masks;
    use super::space::Space;
    use glam::*;

    __glam_vectors!(twins);
    __glam_transforms!(twins);
}
