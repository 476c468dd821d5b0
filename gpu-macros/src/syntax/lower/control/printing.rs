//! Lowers `println!`, `dbg!` and their kin.

use super::assertion::argument_texts;
use super::format::Shown;
use crate::builder::Operand;
use crate::ir::Stream;
use crate::syntax::lower::Lower;
use gpu_compiler::ScalarType;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

impl Lower {
    /// `print!`, `println!`, `eprint!` or `eprintln!`.
    pub fn print(&mut self, mac: &syn::Macro, name: &str) -> Option<Operand> {
        let end = if name.ends_with("ln") { "\n" } else { "" };
        let mut arguments = self.macro_arguments(mac, usize::from(end.is_empty()))?;
        self.complete_format(&mut arguments, 0)?;
        self.confirm().standard_macro(&mac.path, 1);
        let mut shown = Shown::default();
        let format = match &arguments[..] {
            [] => quote!(""),
            _ => self.format_arguments(&arguments, &mut shown),
        };
        let stream = if name.starts_with('e') { Stream::Error } else { Stream::Out };
        self.print_text(mac, stream, shown, quote!(::std::format!(#format) + #end));
        self.witness.keep_macro(mac, arguments);
        None
    }

    /// `dbg!`, which gives its arguments back.
    pub fn debug_print(&mut self, mac: &syn::Macro) -> Option<Operand> {
        let arguments = self.macro_arguments(mac, 0)?;
        self.confirm().standard_macro(&mac.path, 1);
        let first = mac.path.leading_colon.map_or(mac.path.segments[0].span(), |it| it.span());
        let place = quote_spanned!(first=> ::core::file!(), ::core::line!(), ::core::column!());
        if arguments.is_empty() {
            self.print_text(
                mac,
                Stream::Error,
                Shown::default(),
                quote!(::std::format!("[{}:{}:{}]\n", #place)),
            );
        }
        let mut operands = Vec::new();
        for (node, source) in arguments.iter().zip(argument_texts(mac, &arguments)) {
            let (operand, mut shown) = (self.shown_operand(node), Shown::default());
            let operand = self.ir.settled(operand);
            let value = shown.add(self.shown_value(operand.clone(), node.span()), node);
            let text = quote!(::std::format!("[{}:{}:{}] {} = {:#?}\n", #place, #source, #value));
            self.print_text(mac, Stream::Error, shown, text);
            operands.push(operand);
        }
        self.witness.keep_macro(mac, arguments);
        match Operand::Tuple(operands) {
            Operand::Tuple(mut operands) if operands.len() < 2 => operands.pop(),
            tuple if tuple.has_reference() => Some(tuple),
            tuple => self.copied(tuple, mac.span()).map(Operand::Value),
        }
    }

    fn print_text(&mut self, mac: &syn::Macro, stream: Stream, shown: Shown, text: TokenStream) {
        let ty = self.ir.known_type(ScalarType::Bool);
        let site = self.ir.site(mac.span(), ty, String::new());
        let stmt = self.showing(site, Some(stream), shown, text);
        self.ir.push(stmt);
    }
}
