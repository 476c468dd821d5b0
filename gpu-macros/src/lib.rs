//! The macros of `gpu-runtime`. Depend on that crate, which re-exports them.
//!
//! Data flows one way: `syntax` checks the subset and lowers it, `builder` makes the IR of
//! `gpu-compiler` for it, and `emit` writes the CPU bodies and hands over the IR with its OpenCL C.

mod builder;
mod emit;
mod expand;
mod ir;
mod operations;
mod syntax;
#[cfg(test)]
mod tests;
#[cfg(feature = "foreign")]
mod twin_names;

use proc_macro::TokenStream;

/// Makes a function a kernel. Calling it runs nothing, and returns a launch.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::kernel(options.into(), item.into()).into()
}

/// Lets kernels use a function, struct, enum, `impl` or trait, which stays ordinary Rust too.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::device(options.into(), item.into()).into()
}

/// What `gpu!` expands to: takes the runtime's `$crate`, then the closure.
#[doc(hidden)]
#[proc_macro]
pub fn closure(input: TokenStream) -> TokenStream {
    expand::closure(input.into()).into()
}

/// What `device_fn!` expands to: takes the runtime's `$crate`, then the closure.
#[doc(hidden)]
#[proc_macro]
pub fn device_closure(input: TokenStream) -> TokenStream {
    expand::device_fn(input.into()).into()
}

/// Gives the runtime its side of the method table.
#[doc(hidden)]
#[proc_macro]
pub fn operations(request: TokenStream) -> TokenStream {
    emit::operations(request.into()).into()
}

/// Gives back its input, with the name of a method's twin for each `@method`.
#[cfg(feature = "foreign")]
#[doc(hidden)]
#[proc_macro]
pub fn with_twin_names(input: TokenStream) -> TokenStream {
    twin_names::replaced(input.into()).into()
}
