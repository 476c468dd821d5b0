//! Turns the user's own body into the witness: a closure that is never called.
//!
//! Rustc checks it as it would the plain function, so type and borrow errors are rustc's own. A
//! few expressions are wrapped in slots, which learn their types. Lowering names the nodes to
//! change by address, so the tree must not move between lowering and [`Edits::apply`].

pub mod calls;
pub mod confirm;
pub mod fallback;

use super::Errors;
use super::lower::call::method::ListedCall;
use super::lower::call::twin::{TwinSlots, twin_name};
use super::tree::{bare, called_name, is_capitalised};
use crate::ir::{Origin, Slots};
use confirm::SignedCalls;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::{HashMap, HashSet};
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
    let fallback = match arity == 2 && super::lower::call::standard::is_function_name(&name) {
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

/// How the witness finds the helper of a path.
#[derive(Clone, Copy)]
pub enum Callable {
    Twin(TwinSlots),
    /// By the type that the path names too: a helper's hidden one, or else what it constructs.
    HelperOrConstructor(usize),
}

impl Callable {
    pub fn callee(self) -> usize {
        match self {
            Self::Twin(TwinSlots { callee, .. }) | Self::HelperOrConstructor(callee) => callee,
        }
    }
}

enum Edit {
    Call(usize),
    /// With the slot that learns the type of the function.
    Path(usize, Option<Callable>),
    /// With whether it is an array, whose stand-in is a reference.
    Capture(TokenStream, bool),
    Method(MethodEdit),
    /// With whether to look behind the receiver, a reference, for which rustc would not show our advice.
    Twin(TwinSlots, bool),
    Replace(Box<syn::Expr>),
}

#[derive(Clone, Copy)]
struct MethodEdit {
    slot: usize,
    operands: usize,
    /// How many references the receiver is behind.
    references: usize,
    /// Whether the receiver is an item of a constant, and so may be behind one more.
    is_item: bool,
    twin: TwinSlots,
}

#[derive(Default)]
pub struct Edits {
    exprs: HashMap<usize, Edit>,
    /// The parsed arguments of each assertion.
    macros: HashMap<usize, Vec<syn::Expr>>,
    /// The runtime's function that each of these must pass through, which holds it to a type.
    required: HashMap<usize, Vec<&'static str>>,
    /// The closure that each of these receivers is passed to, for a probe.
    probes: HashMap<usize, TokenStream>,
    /// The expressions whose calls need no confirmation.
    passed_over: HashSet<usize>,
    /// The items that the twin of each of these calls is also sought among.
    more_twins: HashMap<usize, TokenStream>,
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

    /// Has the witness make the call as it is written, and that of its twin beside it.
    pub fn method(&mut self, call: &ListedCall, twin: TwinSlots) {
        let (operands, references) = (call.operands.len(), call.references());
        let is_item = call.receiver.as_ref().is_some_and(|it| it.is_item);
        let edit = MethodEdit { slot: self.new_slot(), operands, references, is_item, twin };
        self.exprs.insert(Self::address(call.node), Edit::Method(edit));
    }

    pub fn path(&mut self, node: &syn::Expr, named: usize, callable: Option<Callable>) {
        self.exprs.insert(Self::address(node), Edit::Path(named, callable));
    }

    pub fn more_twins(&mut self, node: &syn::Expr, items: TokenStream) {
        self.more_twins.insert(Self::address(node), items);
    }

    pub fn probe(&mut self, receiver: &syn::Expr, closure: TokenStream) {
        self.probes.insert(Self::address(receiver), closure);
    }

    /// Takes an expression that rustc itself evaluates, or that repeats one which is lowered.
    pub fn pass_over(&mut self, node: &syn::Expr) {
        self.passed_over.insert(Self::address(node));
    }

    pub fn new_slot(&mut self) -> usize {
        self.methods += 1;
        self.methods - 1
    }

    pub fn twin(&mut self, node: &syn::Expr, slots: TwinSlots, dereferences: bool) {
        self.exprs.insert(Self::address(node), Edit::Twin(slots, dereferences));
    }

    /// Puts an expression that has been lowered in the place of one that means the same.
    pub fn replace(&mut self, node: &syn::Expr, lowered: Box<syn::Expr>) {
        self.pass_over(node);
        self.exprs.insert(Self::address(node), Edit::Replace(lowered));
    }

    pub fn require(&mut self, node: &syn::Expr, function: &'static str) {
        let functions = self.required.entry(Self::address(node)).or_default();
        if !functions.contains(&function) {
            functions.push(function);
        }
    }

    pub fn keep_macro(&mut self, mac: &syn::Macro, arguments: Vec<syn::Expr>) {
        self.macros.insert(Self::address(mac), arguments);
    }

    /// # Errors
    /// The calls that have been lowered with no confirmation.
    pub fn apply(
        self,
        body: &mut syn::Block,
        slots: &Slots,
        signed: &SignedCalls,
        runtime: &TokenStream,
    ) -> Result<TokenStream, Errors> {
        let mut wraps: HashMap<usize, Vec<usize>> = HashMap::new();
        for (slot, origin) in slots.origins.iter().enumerate() {
            if let Origin::Witness(address, _) = origin {
                wraps.entry(*address).or_default().push(slot);
            }
        }
        let mut rewrite = Rewrite {
            edits: self,
            wraps,
            signed: Some(signed),
            errors: Errors::default(),
            runtime,
        };
        rewrite.visit_block_mut(body);
        if rewrite.errors.count() > 0 { Err(rewrite.errors) } else { Ok(body.to_token_stream()) }
    }
}

struct Rewrite<'a> {
    edits: Edits,
    wraps: HashMap<usize, Vec<usize>>,
    /// `None` within an expression that is passed over.
    signed: Option<&'a SignedCalls>,
    errors: Errors,
    runtime: &'a TokenStream,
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
        let signed = self.signed;
        self.signed = signed.filter(|_| !self.edits.passed_over.contains(&address));
        if let Some((signed, name)) = self.signed.zip(called_name(expr))
            && !signed.has(name)
        {
            let message =
                "kernels cannot confirm what this name means here; write a `#[device]` function";
            self.errors.add(name, message);
        }
        visit_mut::visit_expr_mut(self, expr);
        self.signed = signed;
        // A captured array's stand-in is a reference already.
        if let (true, syn::Expr::Reference(syn::ExprReference { expr: inner, .. })) =
            (borrows_capture, &mut *expr)
        {
            **inner = syn::Expr::Verbatim(quote_spanned!(span=> *#inner));
        }
        let more_twins = self.edits.more_twins.remove(&address).unwrap_or_default();
        let edited = match (self.edits.exprs.remove(&address), &*expr) {
            (Some(Edit::Capture(stand_in, _)), _) => Some(stand_in),
            (Some(Edit::Call(callee)), syn::Expr::Call(call)) => self.helper_call(call, callee),
            (Some(Edit::Path(named, callable)), syn::Expr::Call(call)) => {
                self.path_call(call, named, callable, more_twins)
            }
            (Some(Edit::Method(edit)), syn::Expr::MethodCall(call)) => {
                Some(calls::method_call(call.clone(), edit, more_twins, self.runtime))
            }
            (
                Some(Edit::Twin(TwinSlots { callee, passing }, dereferences)),
                syn::Expr::MethodCall(call),
            ) => {
                let mut expr =
                    syn::ExprMethodCall { method: twin_name(&call.method), ..call.clone() };
                if dereferences {
                    let receiver = &call.receiver;
                    *expr.receiver = syn::Expr::Verbatim(quote_spanned!(span=> (*#receiver)));
                }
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
        for slot in self.wraps.get(&address).into_iter().flatten() {
            let slot = type_slot(*slot);
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #slot.is(#expr)));
        }
        for function in self.edits.required.get(&address).into_iter().flatten() {
            let (runtime, function) = (located(self.runtime, span), Ident::new(function, span));
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #runtime::#function((#expr,))));
        }
        if let Some(probe) = self.edits.probes.remove(&address) {
            let runtime = self.runtime;
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #runtime::probed((#expr,), #probe)));
        }
    }

    // Rustc itself evaluates the expressions in these.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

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
