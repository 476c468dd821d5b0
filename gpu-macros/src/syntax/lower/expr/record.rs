//! Lowers the making of structs and enums, and their named fields.
//!
//! A macro cannot tell `Name { .. }` of a struct from that of a variant, nor where a field is. So
//! both are looked up by name once the type is known, and a struct is an enum's only variant.

use crate::builder::{Location, Operand};
use crate::ir::{Argument, CallKind, Callee, Expr, ExprKind, Fact, Origin, Ty};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::lower::call::MOST_PARAMETERS;
use crate::syntax::names::scope::among_items;
use crate::syntax::refusal;
use crate::syntax::tree::member_name;
use crate::syntax::witness::fallback::Fallback;
use crate::syntax::witness::{PathCallee, wrapping};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|it| it.ident.unraw().to_string()).unwrap_or_default()
}

impl Lower {
    /// The type of what a closure reads from a value of the type `of`.
    fn projected(&mut self, of: Ty, name: &str, closure: TokenStream, span: Span) -> Ty {
        let (closure, method) =
            (among_items(self.scope.items(), closure), format_ident!("project", span = span));
        self.ir.part_type(of, name, || Origin::Derived(vec![of], method, closure))
    }

    /// `whole.member`.
    pub fn named_field(&mut self, whole: Location, member: &syn::Member) -> Option<Location> {
        let (span, name) = (member.span(), member_name(member));
        let (Some(of), value) = (whole.ty(), format_ident!("__whole", span = Span::mixed_site()))
        else {
            return match member {
                syn::Member::Unnamed(it) => self.tuple_field(whole, it.index as usize, span),
                syn::Member::Named(_) => {
                    self.errors.refuse(member, format!("this has no field `{name}`"))
                }
            };
        };
        if !self.ir.types().has_part(of, &format!("field{name}")) {
            self.confirm().own_field(of, &name, span);
        }
        let runtime = self.runtime.clone();
        let ty = self.projected(
            of,
            &format!("field{name}"),
            quote_spanned!(span=> |#value| { return #runtime::stub(); #value.#member }),
            span,
        );
        let position = match member {
            syn::Member::Unnamed(it) => it.index as usize,
            syn::Member::Named(_) => self.ir.member(of, String::new(), name),
        };
        self.field(whole, position, ty)
    }

    fn field_type(&mut self, of: Ty, path: &syn::Path, member: &syn::Member) -> Ty {
        let runtime = &self.runtime;
        let closure = quote!(|__whole| {
            return #runtime::stub();
            match __whole {
                #[allow(non_shorthand_field_patterns)]
                #path { #member: __field, .. } => __field,
                #[allow(unreachable_patterns)]
                _ => #runtime::stub(),
            }
        });
        self.projected(
            of,
            &format!("{}.{}", last_name(path), member_name(member)),
            closure,
            member.span(),
        )
    }

    /// The values of a struct's fields, of which each reference has the type of its field.
    fn field_values(
        &mut self,
        of: Ty,
        path: &syn::Path,
        fields: Vec<(syn::Member, Operand)>,
    ) -> Vec<Expr> {
        let values = fields.into_iter().map(|(member, operand)| {
            let target = operand.has_reference().then(|| self.field_type(of, path, &member));
            let value = self.held_value(operand, target, member.span());
            (self.ir.or_zero(value), self.ir.position())
        });
        let values = values.collect();
        self.ir.values_in_order(values)
    }

    /// The field that a pattern names in the struct or variant at `path`.
    pub fn variant_field(
        &mut self,
        whole: Location,
        path: &syn::Path,
        member: &syn::Member,
    ) -> Option<Location> {
        let Some(of) = whole.ty() else {
            return self.errors.refuse(path, "this pattern does not fit the value");
        };
        let (variant, name, ty) =
            (last_name(path), member_name(member), self.field_type(of, path, member));
        let position = self.ir.member(of, variant, name);
        self.field(whole, position, ty)
    }

    /// Whether the path is a type of the signature or a variant of one, and so no renamed variant.
    fn is_named_by_signature(&self, path: &syn::Path) -> bool {
        path.segments.iter().rev().take(2).any(|it| self.type_names.is_declared(&it.ident))
    }

    pub fn is_variant(&mut self, whole: Location, path: &syn::Path) -> Option<Expr> {
        let whole = self.load(whole, path.span())?;
        if !self.is_named_by_signature(path) {
            self.confirm().variant(whole.ty, path);
        }
        let (position, wanted) = self.ir.variant(whole.ty, &last_name(path));
        Some(self.ir.compute(Primitive::eq, [whole.field(position, wanted.ty), wanted]))
    }

    fn construct_tuple(&mut self, ty: Ty, path: &syn::Path, values: Vec<Expr>) -> Expr {
        let fields = values.into_iter().enumerate().map(|(at, value)| (at.to_string(), value));
        self.ir.construct(Expr::new(ty, ExprKind::Zero), &last_name(path), fields.collect())
    }

    /// `Path(x)`, where the source shows the path to be no function's.
    pub fn constructor_call(
        &mut self,
        node: &syn::Expr,
        path: &syn::Path,
        it: &syn::ExprCall,
    ) -> Option<Expr> {
        let operands = self.operands_in_order(&it.args);
        self.constructed(node, path, operands)
    }

    fn constructed(
        &mut self,
        node: &syn::Expr,
        path: &syn::Path,
        operands: Vec<Operand>,
    ) -> Option<Expr> {
        let (ty, span) = (self.witnessed(node), node.span());
        let members = (0..).map(|index| syn::Member::Unnamed(syn::Index { index, span }));
        let values = self.field_values(ty, path, members.zip(operands).collect());
        self.ir.note(ty, Fact::Direct);
        self.confirm().constructor(node, ty, None);
        Some(self.construct_tuple(ty, path, values))
    }

    /// `Name(x)`, which is lowered both ways.
    pub fn constructor_or_helper(
        &mut self,
        node: &syn::Expr,
        path: &syn::Path,
        operands: Vec<Operand>,
    ) -> Option<Expr> {
        if operands.iter().any(Operand::has_reference) {
            return self.constructed(node, path, operands);
        }
        let callee = self.ir.add_callee(Callee::Twin);
        self.constructed_or_called(node, path, operands, PathCallee::HelperOrConstructor(callee))
    }

    /// `Owner::Name(x)`, which is lowered both ways too.
    pub fn variant_or_marked(
        &mut self,
        node: &syn::Expr,
        path: &syn::ExprPath,
        it: &syn::ExprCall,
    ) -> Option<Expr> {
        let last = path.path.segments.last()?;
        if !last.arguments.is_none() || it.args.len() > MOST_PARAMETERS {
            return self.constructor_call(node, &path.path, it);
        }
        let operands = self.call_operands(&it.args, 1);
        if operands.iter().any(Operand::has_reference) {
            return self.marked_function(node, &last.ident, operands, &it.args);
        }
        let twin = self.confirm().twin_call(&last.ident, Fallback::Variant(operands.len()));
        self.constructed_or_called(node, &path.path, operands, PathCallee::Twin(twin))
    }

    fn constructed_or_called(
        &mut self,
        node: &syn::Expr,
        path: &syn::Path,
        operands: Vec<Operand>,
        target: PathCallee,
    ) -> Option<Expr> {
        let (ty, span, callee) = (self.witnessed(node), path.span(), target.callee());
        self.confirm().constructor(node, ty, Some(target));
        let values =
            operands.into_iter().map(|it| self.copied(it, span).map(|value| self.ir.settle(value)));
        let values: Vec<Expr> = values.collect::<Option<_>>()?;
        let constructed = self
            .nested(|this| Some(Operand::Value(this.construct_tuple(ty, path, values.clone()))));
        let called = self.nested(|this| {
            match target {
                PathCallee::Twin(twin) => this.call_on_values(twin, values, ty, span),
                PathCallee::HelperOrConstructor(_) => this.call_with(
                    (CallKind::Function, callee),
                    values.into_iter().map(Argument::Value).collect(),
                    [].into_iter(),
                    ty,
                    span,
                ),
            }
            .map(Operand::Value)
        });
        let is_constructor = self.ir.callee_flag(callee, "is_builtin");
        let result = self.choose(is_constructor, [constructed, called], span)?;
        self.copied(result, span)
    }

    pub fn struct_literal(&mut self, node: &syn::Expr, it: &syn::ExprStruct) -> Expr {
        it.fields.iter().for_each(|field| refusal::conditional(field, &mut self.errors));
        let ty = self.witnessed(node);
        let mut operands = self
            .operands_in_order(it.fields.iter().map(|field| &field.expr).chain(it.rest.as_deref()));
        let rest =
            it.rest.as_ref().and_then(|rest| operands.pop().and_then(|it| self.value_of(it, rest)));
        let members = it.fields.iter().map(|field| field.member.clone());
        let values = self.field_values(ty, &it.path, members.zip(operands).collect());
        // Another variant may hold a reference.
        self.ir.note(ty, Fact::Direct);
        let base = rest.unwrap_or(Expr::new(ty, ExprKind::Zero));
        self.ir.unify(ty, base.ty);
        if !self.is_named_by_signature(&it.path) {
            // Its class may turn out to have another type, which has an error of its own.
            let own = self.ir.add_type_for_a_check(wrapping(node));
            self.confirm().variant(own, &it.path);
        }
        let names = it.fields.iter().map(|field| member_name(&field.member));
        self.ir.construct(base, &last_name(&it.path), names.zip(values).collect())
    }
}
