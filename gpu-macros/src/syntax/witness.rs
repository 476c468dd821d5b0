//! Turns the user's own body into the witness: a closure that is never called.
//!
//! Rustc checks it as it would the plain function, so type and borrow errors are rustc's own. A
//! few expressions are wrapped in slots, which learn their types. Lowering names the nodes to
//! change by address, so the tree must not move between lowering and [`Edits::apply`].

use super::method::ListedCall;
use super::tree::{bare, chain_root, is_capitalised};
use super::twin::{TwinSlots, twin_name};
use crate::ir::{Origin, Slots};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::HashMap;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};

pub fn type_slot(slot: usize) -> Ident {
    format_ident!("__type{slot}", span = Span::mixed_site())
}

pub fn callee_slot(callee: usize) -> Ident {
    format_ident!("__helper{callee}", span = Span::mixed_site())
}

pub fn method_slot(call: usize) -> Ident {
    format_ident!("__method{call}", span = Span::mixed_site())
}

/// A span of the macro's own, whose errors are shown at `span`.
pub fn shown_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// The same tokens, with errors about them shown at `span`.
pub fn located(tokens: &TokenStream, span: Span) -> TokenStream {
    let moved = tokens.clone().into_iter().map(|mut token| {
        token.set_span(token.span().located_at(span));
        token
    });
    moved.collect()
}

/// An expression in which `__Callee` is the hidden type beside the helper at `path`. If there is
/// none, the import brings in only the function, and the outer name gives a clear error.
pub fn with_callee(
    runtime: &TokenStream,
    path: &TokenStream,
    arity: usize,
    inner: TokenStream,
) -> TokenStream {
    let name = path.clone().into_iter().last().map(|it| it.to_string()).unwrap_or_default();
    let fallback = match arity == 2 && super::standard::is_function_name(&name) {
        true => format_ident!("WithoutModule"),
        false => format_ident!("Arity{arity}"),
    };
    quote!({
        #[allow(unused_imports)]
        use #runtime::not_a_helper::#fallback as __Callee;
        {
            use #path as __Callee;
            #inner
        }
    })
}

enum Edit {
    Call(usize),
    /// With whether it is an array, whose stand-in is a reference.
    Capture(TokenStream, bool),
    Method(MethodEdit),
    Twin(TwinSlots),
    Replace(Box<syn::Expr>),
}

#[derive(Clone, Copy)]
struct MethodEdit {
    slot: usize,
    operands: usize,
    /// How many references the receiver is behind.
    references: usize,
    /// Where the method may be a marked one.
    twin: Option<TwinSlots>,
}

#[derive(Default)]
pub struct Edits {
    exprs: HashMap<usize, Edit>,
    /// The parsed arguments of each assertion.
    macros: HashMap<usize, Vec<syn::Expr>>,
    /// The runtime's function that each of these must pass through, which holds it to a type.
    required: HashMap<usize, Vec<&'static str>>,
    pub methods: usize,
}

impl Edits {
    pub fn address<T>(node: &T) -> usize {
        std::ptr::from_ref(node).addr()
    }

    pub fn call(&mut self, node: &syn::Expr, callee: usize) {
        self.exprs.insert(Self::address(node), Edit::Call(callee));
    }

    pub fn capture(&mut self, node: &syn::Expr, holder: &Ident, is_array: bool) {
        self.exprs.insert(
            Self::address(node),
            Edit::Capture(located(&quote!(#holder), node.span()), is_array),
        );
    }

    /// Has a slot learn what a call of a listed method resolves to, and gives the slot's number.
    pub fn method(&mut self, call: &ListedCall, twin: Option<TwinSlots>) -> usize {
        let edit = MethodEdit {
            slot: self.new_slot(),
            operands: call.operands.len(),
            references: call.references,
            twin,
        };
        self.exprs.insert(Self::address(call.node), Edit::Method(edit));
        edit.slot
    }

    pub fn new_slot(&mut self) -> usize {
        self.methods += 1;
        self.methods - 1
    }

    pub fn twin(&mut self, node: &syn::Expr, slots: TwinSlots) {
        self.exprs.insert(Self::address(node), Edit::Twin(slots));
    }

    /// Puts an expression that has been lowered in the place of one that means the same.
    pub fn replace(&mut self, node: &syn::Expr, lowered: Box<syn::Expr>) {
        self.exprs.insert(Self::address(node), Edit::Replace(lowered));
    }

    pub fn require(&mut self, node: &syn::Expr, function: &'static str) {
        self.required.entry(Self::address(node)).or_default().push(function);
    }

    pub fn keep_macro(&mut self, mac: &syn::Macro, arguments: Vec<syn::Expr>) {
        self.macros.insert(Self::address(mac), arguments);
    }

    pub fn apply(self, body: &mut syn::Block, slots: &Slots, runtime: &TokenStream) -> TokenStream {
        let wraps = slots.origins.iter().enumerate().filter_map(|(slot, origin)| match origin {
            Origin::Witness(address, _) => Some((*address, slot)),
            _ => None,
        });
        Rewrite { edits: self, wraps: wraps.collect(), runtime }.visit_block_mut(body);
        body.to_token_stream()
    }
}

struct Rewrite<'a> {
    edits: Edits,
    wraps: HashMap<usize, usize>,
    runtime: &'a TokenStream,
}

impl Rewrite<'_> {
    fn helper_call(&self, call: &syn::ExprCall, callee: usize) -> Option<TokenStream> {
        let mut path = chain_root(&call.func)?.path.clone();
        let generics = std::mem::take(&mut path.segments.last_mut()?.arguments);
        let (slot, arguments) = (callee_slot(callee), &call.args);
        let span = shown_at(call.func.span());
        let bound = quote_spanned!(span=> #slot.called(__Callee::__bind #generics(#arguments)));
        let call = with_callee(self.runtime, &path.to_token_stream(), arguments.len(), bound);
        let runtime = self.runtime;
        // A block would need brackets in some places and be warned of them in others.
        Some(quote_spanned!(span=> #runtime::identity(#call)))
    }
}

/// Makes a call name the twin of its method.
fn rename_to_twin(call: &mut syn::Expr) {
    let name = match call {
        syn::Expr::MethodCall(it) => Some(&mut it.method),
        syn::Expr::Call(it) => last_name(&mut it.func),
        _ => None,
    };
    name.into_iter().for_each(|name| *name = twin_name(name));
}

fn last_name(path: &mut syn::Expr) -> Option<&mut Ident> {
    match path {
        syn::Expr::Path(it) => Some(&mut it.path.segments.last_mut()?.ident),
        syn::Expr::Paren(syn::ExprParen { expr, .. })
        | syn::Expr::Group(syn::ExprGroup { expr, .. }) => last_name(expr),
        _ => None,
    }
}

/// Puts a closure that makes the same call beside the first operand, where rustc knows just as
/// much of that operand's type, and so picks the same function.
fn method_call(mut call: syn::Expr, edit: MethodEdit) -> Option<TokenStream> {
    let (span, slot) = (shown_at(call.span()), method_slot(edit.slot));
    let name = |at| format_ident!("__operand{at}", span = Span::mixed_site().located_at(span));
    let (first, rest): (_, Vec<_>) = (name(0), (1..edit.operands).map(name).collect());
    let [stars, ands] = [quote!(*), quote!(&)].map(|sign| vec![sign; edit.references]);
    let again = |call: &syn::Expr, ands: &[TokenStream]| match call {
        syn::Expr::MethodCall(syn::ExprMethodCall { method, turbofish, .. }) => {
            quote_spanned!(span=> |#first, (#(#rest,)*)| (#(#ands)* #first).#method #turbofish(#(#rest),*))
        }
        syn::Expr::Call(syn::ExprCall { func, .. }) => {
            quote_spanned!(span=> |#first, (#(#rest,)*)| #func(#first, #(#rest),*))
        }
        _ => quote!(),
    };
    let (real, mut twin) = (again(&call, &ands), call.clone());
    let operand = match &mut call {
        syn::Expr::MethodCall(it) => &mut *it.receiver,
        syn::Expr::Call(it) => it.args.first_mut()?,
        _ => return None,
    };
    let value = quote_spanned!(span=> (#(#stars)* (#operand),));
    let wrapped = match edit.twin {
        None => quote_spanned!(span=> #slot.on(#value, #real)),
        Some(TwinSlots { callee, passing }) => {
            rename_to_twin(&mut twin);
            let (callee, passing, twin) =
                (callee_slot(callee), method_slot(passing), again(&twin, &[]));
            quote_spanned!(span=> #slot.on_either((#callee, #passing), #value, #real, #twin))
        }
    };
    *operand = syn::Expr::Verbatim(if edit.references == 0 {
        wrapped
    } else {
        quote_spanned!(span=> (#(#ands)* #wrapped))
    });
    Some(quote_spanned!(span=> #slot.gives(#call)))
}

impl VisitMut for Rewrite<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let (address, span) = (Edits::address(expr), shown_at(expr.span()));
        let is_captured = |inner: &syn::Expr| {
            matches!(
                self.edits.exprs.get(&Edits::address(bare(inner))),
                Some(Edit::Capture(_, true))
            )
        };
        let borrows_capture = matches!(expr, syn::Expr::Reference(it) if is_captured(&it.expr));
        visit_mut::visit_expr_mut(self, expr);
        // A captured array's stand-in is a reference already.
        if let (true, syn::Expr::Reference(syn::ExprReference { expr: inner, .. })) =
            (borrows_capture, &mut *expr)
        {
            **inner = syn::Expr::Verbatim(quote_spanned!(span=> *#inner));
        }
        let edited = match (self.edits.exprs.remove(&address), &*expr) {
            (Some(Edit::Capture(stand_in, _)), _) => Some(stand_in),
            (Some(Edit::Call(callee)), syn::Expr::Call(call)) => self.helper_call(call, callee),
            (Some(Edit::Method(edit)), _) => method_call(expr.clone(), edit),
            (Some(Edit::Twin(TwinSlots { callee, passing })), _) => {
                rename_to_twin(expr);
                let (callee, passing) = (callee_slot(callee), method_slot(passing));
                Some(quote_spanned!(span=> #callee.called_method(#passing, #expr)))
            }
            (Some(Edit::Replace(mut lowered)), _) => {
                self.visit_expr_mut(&mut lowered);
                Some(lowered.to_token_stream())
            }
            _ => None,
        };
        if let Some(edited) = edited {
            *expr = syn::Expr::Verbatim(edited);
        }
        if let Some(slot) = self.wraps.get(&address) {
            let slot = type_slot(*slot);
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #slot.is(#expr)));
        }
        for function in self.edits.required.get(&address).into_iter().flatten() {
            let (runtime, function) = (located(self.runtime, span), Ident::new(function, span));
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #runtime::#function((#expr,))));
        }
    }

    /// `Name { x }` cannot keep its short form once `x` is wrapped.
    fn visit_field_value_mut(&mut self, it: &mut syn::FieldValue) {
        visit_mut::visit_field_value_mut(self, it);
        it.colon_token.get_or_insert_default();
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        if let Some(mut arguments) = self.edits.macros.remove(&Edits::address(mac)) {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            mac.tokens = quote!(#(#arguments),*);
        }
    }

    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        Strip.visit_attributes_mut(attrs);
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        visit_mut::visit_arm_mut(self, arm);
        Bindings.visit_pat_mut(&mut arm.pat);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        visit_mut::visit_local_mut(self, local);
        if local.init.as_ref().is_some_and(|it| it.diverge.is_some()) {
            Bindings.visit_pat_mut(&mut local.pat);
        }
    }

    fn visit_expr_let_mut(&mut self, test: &mut syn::ExprLet) {
        visit_mut::visit_expr_let_mut(self, test);
        Bindings.visit_pat_mut(&mut test.pat);
    }
}

/// Lowering takes capitalised names in refutable patterns for constants and the others for
/// bindings. This makes rustc refuse the pattern if it is the other way round.
struct Bindings;

impl VisitMut for Bindings {
    fn visit_pat_ident_mut(&mut self, it: &mut syn::PatIdent) {
        visit_mut::visit_pat_ident_mut(self, it);
        if it.subpat.is_none() && !is_capitalised(&it.ident) {
            it.subpat = Some((Default::default(), Box::new(syn::parse_quote!(_))));
        }
    }

    fn visit_field_pat_mut(&mut self, it: &mut syn::FieldPat) {
        visit_mut::visit_field_pat_mut(self, it);
        it.colon_token.get_or_insert_default();
    }

    fn visit_expr_mut(&mut self, _guard: &mut syn::Expr) {}
}

struct Strip;

impl VisitMut for Strip {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        attrs.retain(|attr| {
            !["parallel", "local", "reduce"].iter().any(|it| attr.path().is_ident(it))
        });
    }
}

/// Removes the attributes that only this crate knows, which it has already refused in a helper.
pub fn strip_kernel_attributes(item: &mut syn::Item) {
    Strip.visit_item_mut(item);
}
