//! Lets the runtime's tables name twins, since `macro_rules!` cannot join names.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::format_ident;

pub fn replaced(input: TokenStream) -> TokenStream {
    let mut output = Vec::new();
    for token in input {
        let token = match (output.last(), token) {
            (Some(TokenTree::Punct(sign)), TokenTree::Ident(name)) if sign.as_char() == '@' => {
                output.pop();
                format_ident!("__device_{name}").into()
            }
            (_, TokenTree::Group(it)) => Group::new(it.delimiter(), replaced(it.stream())).into(),
            (_, other) => other,
        };
        output.push(token);
    }
    output.into_iter().collect()
}
