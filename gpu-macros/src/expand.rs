//! The macros, on tokens that tests can make too.

use crate::{emit, syntax};
use proc_macro2::TokenStream;

pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    syntax::kernel(options, item).map_or_else(|errors| errors.to_tokens(), emit::kernel)
}

pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    syntax::marked(options, item).map_or_else(|errors| errors.to_tokens(), emit::marked)
}

pub fn closure(input: TokenStream) -> TokenStream {
    emit::closure(syntax::closure(input))
}

pub fn device_fn(input: TokenStream) -> TokenStream {
    emit::device_fn(syntax::device_fn(input))
}
