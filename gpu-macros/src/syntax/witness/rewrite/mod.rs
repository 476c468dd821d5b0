//! Makes the edits that lowering has asked for in the user's body.
//!
//! Lowering names the nodes to change by address, so the tree must not move until then.

mod calls;
mod captures;
mod plain;

use super::confirm::ListedCall;
use super::{
    PathCallee, TwinCall, Witness, address, call_variable, callee_variable, located, shown_at,
    slot_variable, twin_name,
};
use crate::ir::{Origin, Slots};
use crate::syntax::refusal::Errors;
use crate::syntax::tree::{bare, called_name, is_capitalised};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::{HashMap, HashSet};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};

enum Edit {
    /// A call of a helper, with its callee.
    Call(usize),
    /// With the call whose variable learns the type of the function.
    Path(usize, Option<PathCallee>),
    /// With whether it is an array, whose stand-in is a reference.
    Capture(TokenStream, bool),
    Method(MethodEdit),
    /// With whether to look behind the receiver, a reference, for which rustc would not show our advice.
    Twin(TwinCall, bool),
    Replace(Box<syn::Expr>),
    /// A helper that is passed to another, with its callee.
    PassedHelper(usize),
    /// A call by a path that takes a closure, and so is made only through its twin.
    TwinPath(TwinCall),
}

#[derive(Clone, Copy)]
struct MethodEdit {
    call: usize,
    operands: usize,
    /// How many references the receiver is behind.
    references: usize,
    /// Whether the receiver is an item of a constant, and so may be behind one more.
    is_item: bool,
    twin: TwinCall,
}

#[derive(Default)]
pub struct Edits {
    exprs: HashMap<usize, Edit>,
    /// The parsed arguments of each macro.
    macros: HashMap<usize, Vec<syn::Expr>>,
    /// The runtime's function that each of these must pass through, which holds it to a type.
    required: HashMap<usize, Vec<&'static str>>,
    /// The closure that each of these receivers is passed to, for a probe.
    probes: HashMap<usize, TokenStream>,
    /// The expressions whose calls need no confirmation.
    passed_over: HashSet<usize>,
    /// The items that the twin of each of these calls is also sought among.
    more_twins: HashMap<usize, TokenStream>,
    /// The slot of the code of each closure that is an argument.
    codes: HashMap<usize, TokenStream>,
    /// How many [`call_variable`]s have been given out.
    pub call_variables: usize,
}

impl Witness {
    pub fn call(&mut self, node: &syn::Expr, callee: usize) {
        self.edits.exprs.insert(address(node), Edit::Call(callee));
    }

    pub fn capture(&mut self, node: &syn::Expr, local: &Ident, is_array: bool) {
        self.edits
            .exprs
            .insert(address(node), Edit::Capture(located(&quote!(#local), node.span()), is_array));
    }

    /// Has the witness make the call as it is written, and that of its twin beside it.
    pub fn method(&mut self, call: &ListedCall, twin: TwinCall) {
        let (operands, references) = (call.operands.len(), call.references());
        let is_item = call.receiver.as_ref().is_some_and(|it| it.is_item);
        let edit = MethodEdit { call: self.new_call(), operands, references, is_item, twin };
        self.edits.exprs.insert(address(call.node), Edit::Method(edit));
    }

    pub fn path(&mut self, node: &syn::Expr, named: usize, target: Option<PathCallee>) {
        self.edits.exprs.insert(address(node), Edit::Path(named, target));
    }

    /// Has a closure that is passed to a helper go with the slot of its code.
    pub fn pass_code(&mut self, node: &syn::Expr, slot: TokenStream) {
        self.edits.codes.insert(address(node), slot);
    }

    pub fn pass_helper(&mut self, node: &syn::Expr, callee: usize) {
        self.edits.exprs.insert(address(node), Edit::PassedHelper(callee));
    }

    pub fn twin_path(&mut self, node: &syn::Expr, twin: TwinCall) {
        self.edits.exprs.insert(address(node), Edit::TwinPath(twin));
    }

    pub fn more_twins(&mut self, node: &syn::Expr, items: TokenStream) {
        self.edits.more_twins.insert(address(node), items);
    }

    pub fn probe(&mut self, receiver: &syn::Expr, closure: TokenStream) {
        self.edits.probes.insert(address(receiver), closure);
    }

    /// Takes an expression that rustc itself evaluates, or that repeats one which is lowered.
    pub fn pass_over(&mut self, node: &syn::Expr) {
        self.edits.passed_over.insert(address(node));
    }

    /// The number of a further [`call_variable`].
    pub fn new_call(&mut self) -> usize {
        self.edits.call_variables += 1;
        self.edits.call_variables - 1
    }

    pub fn twin(&mut self, node: &syn::Expr, twin: TwinCall, dereferences: bool) {
        self.edits.exprs.insert(address(node), Edit::Twin(twin, dereferences));
    }

    /// Puts an expression that has been lowered in the place of one that means the same.
    pub fn replace(&mut self, node: &syn::Expr, lowered: Box<syn::Expr>) {
        self.pass_over(node);
        self.edits.exprs.insert(address(node), Edit::Replace(lowered));
    }

    pub fn require(&mut self, node: &syn::Expr, function: &'static str) {
        let functions = self.edits.required.entry(address(node)).or_default();
        if !functions.contains(&function) {
            functions.push(function);
        }
    }

    pub fn keep_macro(&mut self, mac: &syn::Macro, arguments: Vec<syn::Expr>) {
        self.edits.macros.insert(address(mac), arguments);
    }
}

impl Edits {
    /// # Errors
    /// The calls that have been lowered with no confirmation.
    pub fn apply(
        self,
        body: &mut syn::Block,
        slots: &Slots,
        signed: &HashSet<usize>,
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
        if rewrite.errors.is_empty() { Ok(body.to_token_stream()) } else { Err(rewrite.errors) }
    }
}

struct Rewrite<'a> {
    edits: Edits,
    wraps: HashMap<usize, Vec<usize>>,
    /// `None` within an expression that is passed over.
    signed: Option<&'a HashSet<usize>>,
    errors: Errors,
    runtime: &'a TokenStream,
}

impl VisitMut for Rewrite<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let (address, span) = (super::address(expr), shown_at(expr.span()));
        let is_captured = |inner: &syn::Expr| {
            matches!(
                self.edits.exprs.get(&super::address(bare(inner))),
                Some(Edit::Capture(_, true))
            )
        };
        let borrows_capture = matches!(expr, syn::Expr::Reference(it) if is_captured(&it.expr));
        let signed = self.signed;
        self.signed = signed.filter(|_| !self.edits.passed_over.contains(&address));
        if let Some((signed, name)) = self.signed.zip(called_name(expr))
            && !signed.contains(&super::address(name))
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
            (Some(Edit::Path(named, target)), syn::Expr::Call(call)) => {
                self.path_call(call, named, target, more_twins)
            }
            (Some(Edit::Method(edit)), syn::Expr::MethodCall(call)) => {
                Some(calls::method_call(call.clone(), edit, more_twins, self.runtime))
            }
            (
                Some(Edit::Twin(TwinCall { callee, passing }, dereferences)),
                syn::Expr::MethodCall(call),
            ) => {
                let mut expr =
                    syn::ExprMethodCall { method: twin_name(&call.method), ..call.clone() };
                if dereferences {
                    let receiver = &call.receiver;
                    *expr.receiver = syn::Expr::Verbatim(quote_spanned!(span=> (*#receiver)));
                }
                let (callee, passing) = (callee_variable(callee), call_variable(passing));
                Some(quote_spanned!(span=> #callee.called_method(#passing, #expr)))
            }
            (Some(Edit::PassedHelper(callee)), path) => self.passed_helper(path, callee),
            (Some(Edit::TwinPath(twin)), syn::Expr::Call(call)) => {
                calls::twin_path(call.clone(), twin)
            }
            (None, syn::Expr::Closure(closure)) => Some(self.closure(closure)),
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
            let slot = slot_variable(*slot);
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #slot.is(#expr)));
        }
        for function in self.edits.required.get(&address).into_iter().flatten() {
            let (runtime, function) = (located(self.runtime, span), Ident::new(function, span));
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #runtime::#function((#expr,))));
        }
        if let Some(code) = self.edits.codes.remove(&address) {
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> (#expr, #code)));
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
        if let Some(mut arguments) = self.edits.macros.remove(&address(mac)) {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            mac.tokens = quote!(#(#arguments),*);
        }
    }

    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        StripKernelAttributes.visit_attributes_mut(attrs);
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

/// Removes the attributes that only this crate knows.
pub struct StripKernelAttributes;

impl VisitMut for StripKernelAttributes {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        attrs.retain(|attr| {
            !["parallel", "local", "reduce"].iter().any(|it| attr.path().is_ident(it))
        });
    }
}
