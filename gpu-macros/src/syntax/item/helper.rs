//! Reads a `#[device]` function, or a method that has been made one.

use crate::ir::{Expr, ExprKind, Stmt, Ty, VarId};
use crate::syntax::lower::call::{MOST_PARAMETERS, too_many_parameters};
use crate::syntax::lower::signature::{Input, InputKind, witness_inputs};
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::names::bounds::{Generics, for_kernels, types_of};
use crate::syntax::{Checked, Errors, refusal};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

/// A helper whose signature could be read, whatever its body holds.
pub struct Helper {
    pub name: Ident,
    /// With the bounds that kernels need.
    pub generics: Generics,
    pub inputs: Vec<Input>,
    pub output: TokenStream,
    pub runtime: TokenStream,
    pub body: Result<Checked, Errors>,
    /// The ordinary function, where a path that finds the helper may name another.
    pub item: Option<TokenStream>,
    /// For a trait's method: whether an inherent one may hide it.
    pub is_hidden: Option<TokenStream>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    Free,
    /// It takes a first `&T` or `&mut T` as a copy, and gives a pair: its result, and the changed copy or `()`.
    Method,
    /// It takes every reference as a copy, and gives a pair: its result or its changed left side, and `()`.
    Operator,
}

pub struct Output {
    /// The type that the source states.
    stated: Ty,
    pub pair: Option<Ty>,
    convention: Convention,
    changed: Option<VarId>,
}

impl Helper {
    /// Whether it takes its first parameter, a reference, as a copy; and then whether it changes that.
    pub fn receiver(&self) -> Option<bool> {
        if let InputKind::Copied(_, is_mutable) = self.inputs.first()?.kind {
            Some(is_mutable)
        } else {
            None
        }
    }
}

/// `assumptions` must hold at a launch, each with its error. A free function gets the bounds that
/// its arithmetic needs.
pub fn helper(
    function: &mut syn::ItemFn,
    convention: Convention,
    runtime: &TokenStream,
    mut errors: Errors,
    assumptions: Vec<(TokenStream, String)>,
) -> Helper {
    let (signature, mut body) = (&function.sig, function.block.clone());
    if signature.inputs.len() > MOST_PARAMETERS {
        errors.add(&signature.ident, too_many_parameters());
    }
    let mut lower =
        Lower::new(signature.ident.unraw().to_string(), BodyKind::Helper, runtime.clone(), errors);
    assumptions
        .into_iter()
        .for_each(|(holds, message)| lower.assume_at_launch(&[], holds, message));
    let copied = match convention {
        Convention::Free => 0,
        Convention::Method => 1,
        Convention::Operator => usize::MAX,
    };
    let inputs = lower.signature(signature, copied);
    let output = match &signature.output {
        syn::ReturnType::Default => syn::parse_quote!(()),
        syn::ReturnType::Type(_, ty) => (**ty).clone(),
    };
    let before = lower.refusals();
    refusal::value_type(&output, &mut lower.errors);
    let (is_refused, stated) =
        (lower.refusals() > before, lower.declared(&output, "checked", &signature.generics));
    let changed = inputs
        .first()
        .and_then(|it| if let InputKind::Copied(var, true) = it.kind { Some(var) } else { None });
    lower.begin_helper(Output { stated, pair: None, convention, changed });
    // With a refused result, errors in the body would only repeat that one.
    if !is_refused {
        let value = lower.block_ending(&body, |this, last| {
            this.expr(last).map(crate::syntax::lower::place::operand::Operand::Value)
        });
        let value = value.and_then(|it| lower.copied(it, signature.ident.span()));
        lower.leave_with(value);
    }

    for name in
        lower.numbers(&function.sig.generics).iter().filter(|_| convention == Convention::Free)
    {
        function
            .sig
            .generics
            .make_where_clause()
            .predicates
            .push(syn::parse_quote!(#name: #runtime::Number));
    }
    let generics =
        Generics::read(&for_kernels(&function.sig.generics, &types_of(&function.sig), runtime));
    let (head, output) = (witness_inputs(&inputs), output.to_token_stream());
    let body = lower.finish(|body| quote!(#head -> #output #body), &mut body);
    let (name, names) = (function.sig.ident.clone(), &generics.names);
    let item = (convention == Convention::Free).then(|| quote!(#name::<#(#names),*>));
    Helper { name, item, is_hidden: None, generics, inputs, output, runtime: runtime.clone(), body }
}

impl Lower {
    fn begin_helper(&mut self, mut output: Output) {
        let (changed, unit) = (
            output.changed.map(|var| self.function.variables[var].ty),
            self.given_type(quote!(())),
        );
        output.pair = match output.convention {
            Convention::Free => None,
            Convention::Method => Some(self.pair_type(output.stated, changed.unwrap_or(unit))),
            Convention::Operator => Some(self.pair_type(changed.unwrap_or(output.stated), unit)),
        };
        self.function.result = Some(output.pair.unwrap_or(output.stated));
        self.output = Some(output);
    }

    pub fn leave_with(&mut self, value: Option<Expr>) {
        let Some(&Output { stated, pair, convention, changed }) = self.output.as_ref() else {
            self.discard(value);
            return self.block.push(Stmt::Return(None));
        };
        value.iter().for_each(|value| self.unify(stated, value.ty));
        let value = match pair {
            None => value,
            Some(pair) => {
                let value = value.unwrap_or(Expr::new(stated, ExprKind::Zero));
                let (changed, unit) = (
                    changed.map(|var| self.function.read(var)),
                    Expr::new(self.derived(pair, "field1"), ExprKind::Zero),
                );
                let fields = match (convention, changed) {
                    (Convention::Operator, Some(changed)) => {
                        self.settle(value);
                        vec![changed, unit]
                    }
                    (_, changed) => vec![value, changed.unwrap_or(unit)],
                };
                Some(Expr::new(pair, ExprKind::Tuple(fields)))
            }
        };
        self.block.push(Stmt::Return(value));
    }
}
