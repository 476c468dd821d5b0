//! The lints that generated code turns off.

use proc_macro2::TokenStream;
use quote::quote;

/// Lints whose advice a kernel cannot always follow.
pub fn allowed_lints() -> TokenStream {
    quote!(#[allow(clippy::all, clippy::pedantic, clippy::nursery, unreachable_code, unused_unsafe)])
}

/// The same, and those about items that users never see.
pub fn hidden_lints() -> TokenStream {
    let lints = allowed_lints();
    quote! {
        #[allow(unused, non_snake_case, unreachable_pub, unnameable_types, missing_debug_implementations, deprecated, private_bounds, private_interfaces)]
        #lints
    }
}
