//! The methods and operators of glam that kernels can use.

#[macro_use]
mod shared;
#[macro_use]
mod transforms;
#[macro_use]
mod vectors;
