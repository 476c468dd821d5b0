//! Lowers patterns into a test and the names that they bind.

use crate::builder::{Location, Operand};
use crate::ir::{Expr, Indexing, Ty};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::names::scope::{Binding, Name};
use crate::syntax::refusal;
use crate::syntax::tree::{
    bare_type, bindings, find_ident, is_capitalised, is_inclusive, is_variant_name,
};
use proc_macro2::Span;
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::Pat;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

#[derive(Clone, Copy)]
pub struct Mode {
    /// If so, capitalised names are constants.
    is_refutable: bool,
    /// Whether names bind references, as they do behind one, and then whether those are `&mut`.
    borrows: Option<bool>,
}

impl Mode {
    pub const REFUTABLE: Self = Self { is_refutable: true, borrows: None };
    const IRREFUTABLE: Self = Self { is_refutable: false, borrows: None };
}

/// The parts of a tuple or array pattern with their positions, without a `..` at the end.
fn named_parts(parts: &Punctuated<Pat, syn::Token![,]>) -> impl Iterator<Item = (usize, &Pat)> {
    parts
        .iter()
        .enumerate()
        .filter(|(at, part)| at + 1 < parts.len() || !matches!(part, Pat::Rest(_)))
}

fn are_different_variants(it: &syn::PatOr) -> bool {
    let names = it.cases.iter().filter_map(|case| match case {
        Pat::TupleStruct(syn::PatTupleStruct { path, .. })
        | Pat::Struct(syn::PatStruct { path, .. }) => path.segments.last(),
        _ => None,
    });
    let names: BTreeSet<_> = names.map(|it| &it.ident).collect();
    names.len() == it.cases.len()
}

fn is_plain_name(pattern: &Pat) -> bool {
    match pattern {
        Pat::Type(it) => is_plain_name(&it.pat),
        other => matches!(other, Pat::Ident(it) if it.subpat.is_none() && it.by_ref.is_none()),
    }
}

impl Lower {
    /// What patterns are matched against: a copy, unless one of them borrows with `ref`.
    pub fn subject<'a>(
        &mut self,
        node: &syn::Expr,
        patterns: impl IntoIterator<Item = &'a Pat>,
    ) -> Option<Location> {
        let names = Vec::from_iter(
            patterns.into_iter().flat_map(bindings).filter(|it| it.by_ref.is_some()),
        );
        if names.is_empty() {
            return Some(Location::of(self.operand_or_zero(node)));
        }
        let is_written = names.iter().any(|it| it.mutability.is_some());
        if is_written {
            self.note_use(node, Indexing::Written);
        }
        let location = self.location(node)?;
        let is_mutable = is_written || matches!(location, Location::Value(_));
        match self.borrow(location, is_mutable, node.span())? {
            Operand::Reference(location, _) => Some(*location),
            _ => None,
        }
    }

    /// Binds the pattern of a `let`, loop or parameter. With no operand, it is assigned later.
    pub fn bind_irrefutable(&mut self, pattern: &Pat, operand: Option<Operand>) {
        match (pattern, operand) {
            (_, Some(operand)) => self.bind_to(pattern, Location::of(operand)),
            (Pat::Type(it), None) if self.is_allowed(it, None) => {
                self.bind_irrefutable(&it.pat, None)
            }
            (Pat::Ident(it), None) => self.declare(it, None),
            (Pat::Tuple(it), None) => {
                it.elems.iter().for_each(|part| self.bind_irrefutable(part, None))
            }
            (Pat::Type(_) | Pat::Wild(_), None) => {}
            (_, None) => {
                let nothing = self.ir.no_value();
                self.bind_to(pattern, Location::Value(nothing));
            }
        }
    }

    pub fn bind_to(&mut self, pattern: &Pat, subject: Location) {
        self.pattern(pattern, subject, Mode::IRREFUTABLE);
    }

    fn is_allowed(&mut self, it: &syn::PatType, subject: Option<&Location>) -> bool {
        let before = self.errors.count();
        refusal::local_type(&it.ty, &mut self.errors);
        if let Some(ty) = subject.and_then(Location::ty) {
            if self.type_names.is_primitive(&it.ty.to_token_stream().to_string()) {
                self.confirm().primitive(
                    ty,
                    it.span(),
                    "this type has a primitive's name; give it another",
                );
            }
            self.note_written(ty, &it.ty);
        }
        if self.errors.count() > before {
            self.refuse_names(&it.pat);
        }
        self.errors.count() == before
    }

    fn declare(&mut self, it: &syn::PatIdent, value: Option<Expr>) {
        let name = Some(it.ident.unraw().to_string());
        let mutable = it.mutability.is_some() || value.is_none();
        let ty = value.as_ref().map_or_else(|| self.ir.open_type(), |value| value.ty);
        let var = self.ir.declare(name, ty, mutable, value);
        self.scope.bind(&it.ident, Binding::Variable(var));
    }

    fn bind_name(&mut self, it: &syn::PatIdent, subject: Location, mode: Mode) -> Option<()> {
        let (span, is_mut) = (it.ident.span(), it.mutability.is_some());
        let borrows = it.by_ref.map(|_| is_mut).or(mode.borrows.filter(|_| !is_mut));
        let operand = match (borrows, subject) {
            (Some(true), temporary @ (Location::Value(_) | Location::Operand(_))) => {
                self.borrow(temporary, true, span)?
            }
            (Some(is_mutable), subject) => {
                let subject = self.ir.pinned(subject);
                Operand::to(subject, is_mutable)
            }
            (None, subject) => self.read(subject, span)?,
        };
        let may_change = is_mut && it.by_ref.is_none();
        self.confirm_fixed_places(&operand, span);
        match operand {
            Operand::Value(value) => self.declare(it, Some(value)),
            operand if !may_change => self.scope.bind_operand(&it.ident, operand),
            operand if operand.has_reference() => {
                let holder = self.held(operand, span)?;
                self.scope.bind_operand(&it.ident, holder);
            }
            operand => {
                let value = self.copied(operand, span)?;
                self.declare(it, Some(value));
            }
        }
        Some(())
    }

    /// Keeps later uses of a refused declaration's names from adding errors of their own.
    pub fn refuse_names(&mut self, pattern: &Pat) {
        for it in bindings(pattern) {
            self.scope.bind(&it.ident, Binding::Refused);
        }
    }

    /// Binds the pattern's names, and returns its test, if it has any.
    pub fn pattern(&mut self, pattern: &Pat, subject: Location, mode: Mode) -> Option<Expr> {
        let before = self.errors.count();
        let subject = if is_plain_name(pattern) { subject } else { self.ir.pinned(subject) };
        let test = match pattern {
            Pat::Wild(_) => None,
            Pat::Paren(it) => self.pattern(&it.pat, subject, mode),
            Pat::Type(it) => {
                let subject = match subject {
                    Location::Operand(operand) => {
                        Location::Operand(self.annotated(operand, &it.ty, it.span()))
                    }
                    other => other,
                };
                self.is_allowed(it, Some(&subject)).then(|| self.pattern(&it.pat, subject, mode))?
            }
            Pat::Ident(it)
                if !(mode.is_refutable && it.subpat.is_none() && is_capitalised(&it.ident)) =>
            {
                self.bind_name(it, subject.clone(), mode);
                it.subpat.as_ref().and_then(|(_, inner)| self.pattern(inner, subject, mode))
            }
            Pat::Reference(it) => match subject {
                Location::Operand(Operand::Reference(target, _)) => {
                    self.pattern(&it.pat, *target, Mode { borrows: None, ..mode })
                }
                value => {
                    let target = self.behind(value, it.span())?;
                    self.pattern(&it.pat, target, Mode { borrows: None, ..mode })
                }
            },
            Pat::Or(it) => self.alternatives(it, subject, mode),
            _ => {
                let (mut subject, mut mode) = (subject, mode);
                while let Location::Operand(Operand::Reference(target, is_mutable)) = subject {
                    mode.borrows = Some(is_mutable && mode.borrows != Some(false));
                    subject = *target;
                }
                self.structure(pattern, subject, mode)
            }
        };
        if self.errors.count() > before {
            self.refuse_names(pattern);
        }
        test
    }

    /// A pattern that looks into its subject, which is no reference.
    fn structure(&mut self, pattern: &Pat, subject: Location, mode: Mode) -> Option<Expr> {
        let span = pattern.span();
        match pattern {
            Pat::Ident(it) => {
                self.equals_constant(&syn::parse2(it.ident.to_token_stream()).ok()?, subject)
            }
            Pat::Path(it) => self.equals_constant(it, subject),
            Pat::Lit(it) => {
                let value = self.load(subject, span)?;
                let literal = self.literal_of(&it.lit, false, |_| value.ty)?;
                Some(self.ir.operator("==", vec![value, literal], span))
            }
            Pat::Range(it) => {
                let value = self.load(subject, span)?;
                let inclusive = is_inclusive(it.limits);
                let bounds = [(">=", &it.start), (if inclusive { "<=" } else { "<" }, &it.end)];
                let tests = bounds.map(|(comparison, bound)| {
                    let bound = match bound.as_deref()? {
                        syn::Expr::Lit(it) => self.literal_of(&it.lit, false, |_| value.ty),
                        path => self.constant_pattern(path, value.ty),
                    };
                    Some(self.ir.operator(comparison, vec![value.clone(), bound?], span))
                });
                self.ir.join(true, tests.into_iter().flatten().collect())
            }
            Pat::Tuple(it) => self.parts(named_parts(&it.elems), mode, |this, at| {
                this.tuple_field(subject.clone(), at, span)
            }),
            Pat::Slice(it) => self.elements_pattern(it, subject, mode),
            Pat::TupleStruct(it)
                if it.elems.len() == 1 && (it.path.is_ident("Ok") || it.path.is_ident("Err")) =>
            {
                self.exchange_pattern(it, subject, mode)
            }
            Pat::TupleStruct(it)
                if it.elems.len() == 1 && self.is_option_variant(&it.path, "Some") =>
            {
                let (is_some, payload) = self.option_parts(subject, span)?;
                let payload = payload.unwrap_or_else(|| Location::Value(self.ir.no_value()));
                self.only_if(is_some, |this| {
                    this.parts(named_parts(&it.elems), mode, |_, _| Some(payload.clone()))
                })
            }
            Pat::TupleStruct(it) => {
                let fields = named_parts(&it.elems).map(|(at, part)| {
                    (syn::Member::Unnamed(syn::Index { index: at as u32, span: part.span() }), part)
                });
                self.variant_pattern(&it.path, fields, subject, mode)
            }
            Pat::Struct(it) => {
                it.fields.iter().for_each(|field| refusal::conditional(field, &mut self.errors));
                let fields = it.fields.iter().map(|it| (it.member.clone(), &*it.pat));
                self.variant_pattern(&it.path, fields, subject, mode)
            }
            Pat::Rest(_) => self
                .errors
                .refuse(pattern, "`..` can only end a kernel's pattern; write `_` for each part"),
            _ => self.errors.refuse(
                pattern,
                "this pattern is not supported in kernels; use names, literals, constants, \
                 ranges, tuples and marked types",
            ),
        }
    }

    /// `Ok(..)` or `Err(..)` on the result of `compare_exchange`.
    fn exchange_pattern(
        &mut self,
        it: &syn::PatTupleStruct,
        subject: Location,
        mode: Mode,
    ) -> Option<Expr> {
        let (variant, span) = (&it.path, it.span());
        self.confirm().same_item(quote!(::core::result::Result::<(), ()>::#variant), variant);
        let succeeded =
            self.tuple_field(subject.clone(), 0, span).and_then(|it| self.load(it, span))?;
        let (wanted, earlier) =
            (self.ir.boolean(it.path.is_ident("Ok")), self.tuple_field(subject, 1, span)?);
        let mut tests = vec![self.ir.operator("==", vec![succeeded, wanted], span)];
        tests.extend(self.pattern(&it.elems[0], earlier, mode));
        self.ir.join(true, tests)
    }

    fn parts<'a, K>(
        &mut self,
        parts: impl Iterator<Item = (K, &'a Pat)>,
        mode: Mode,
        mut locate: impl FnMut(&mut Self, K) -> Option<Location>,
    ) -> Option<Expr> {
        let tests =
            parts.filter(|(_, part)| !matches!(part, Pat::Wild(_))).filter_map(|(key, part)| {
                let location = locate(self, key)?;
                self.pattern(part, location, mode)
            });
        let tests = tests.collect();
        self.ir.join(true, tests)
    }

    fn variant_pattern<'a>(
        &mut self,
        path: &syn::Path,
        fields: impl Iterator<Item = (syn::Member, &'a Pat)>,
        subject: Location,
        mode: Mode,
    ) -> Option<Expr> {
        let is_variant =
            mode.is_refutable.then(|| self.is_variant(subject.clone(), path)).flatten();
        let fields = self
            .parts(fields, mode, |this, member| this.variant_field(subject.clone(), path, &member));
        self.ir.join(true, is_variant.into_iter().chain(fields).collect())
    }

    fn elements_pattern(
        &mut self,
        it: &syn::PatSlice,
        subject: Location,
        mode: Mode,
    ) -> Option<Expr> {
        let may_be_loan = |ty: &Ty| mode.borrows.is_none() && !self.ir.is_direct(*ty);
        if let Some(ty) = subject.ty().filter(may_be_loan)
            && !bindings(&Pat::Slice(it.clone())).is_empty()
        {
            let message = "kernels cannot tell that this pattern matches a `&mut`; write \
                           `&mut *` before what it matches";
            self.confirm().without_mutable_loans(ty, it.span(), message);
        }
        let (span, slice) = (it.span(), self.as_slice(subject, it.span())?);
        self.check_plain(&slice, it)?;
        let elements = |this: &mut Self| {
            this.parts(named_parts(&it.elems), mode, |this, at| {
                let index = this.ir.size(at);
                Some(this.ir.element_in(&slice, index, span))
            })
        };
        if !mode.is_refutable {
            return elements(self);
        }
        let count = named_parts(&it.elems).count();
        let sides = [self.ir.length(&slice), self.ir.size(count)];
        let fits = self
            .ir
            .compute(if count < it.elems.len() { Primitive::ge } else { Primitive::eq }, sides);
        self.only_if(fits, elements)
    }

    /// A pattern whose subject exists only where the condition holds, and so may be loaded only there.
    fn only_if(
        &mut self,
        condition: Expr,
        pattern: impl FnOnce(&mut Self) -> Option<Expr>,
    ) -> Option<Expr> {
        let outer = self.ir.open_block();
        let test = pattern(self);
        let bindings = self.ir.close_block(outer);
        self.ir.declare_if(&condition, bindings);
        self.ir.join(true, [condition].into_iter().chain(test).collect())
    }

    fn equals_constant(&mut self, path: &syn::ExprPath, subject: Location) -> Option<Expr> {
        if self.is_option_variant(&path.path, "None") {
            let (is_some, _) = self.option_parts(subject, path.span())?;
            return Some(self.ir.compute(Primitive::not, [is_some]));
        }
        let value = self.load(subject, path.span())?;
        let constant = self.constant_pattern(&syn::Expr::Path(path.clone()), value.ty)?;
        Some(self.ir.operator("==", vec![value, constant], path.span()))
    }

    fn alternatives(&mut self, it: &syn::PatOr, subject: Location, mode: Mode) -> Option<Expr> {
        if are_different_variants(it) {
            return self.variants(it, subject, mode);
        }
        let before = self.scope.bindings_made();
        let (declarations, tests) = self.nested(|this| {
            it.cases
                .iter()
                .map(|case| {
                    this.pattern(case, subject.clone(), Mode { is_refutable: true, ..mode })
                })
                .collect::<Vec<_>>()
        });
        if self.scope.bindings_made() != before {
            self.refuse_names(&Pat::Or(it.clone()));
            return self.errors.refuse(
                it,
                "a kernel's `|` patterns can bind names only in different variants; write `name @ \
                 (a | b)`, or one arm for each",
            );
        }
        self.ir.extend(declarations);
        self.ir.join(false, tests.into_iter().collect::<Option<_>>()?)
    }

    /// Alternatives of which at most one matches. Each name takes its value from that one.
    fn variants(&mut self, it: &syn::PatOr, subject: Location, mode: Mode) -> Option<Expr> {
        let (mut tests, mut names) = (Vec::new(), Vec::<(Name, Operand)>::new());
        for case in &it.cases {
            let mark = self.scope.mark();
            let test = self.pattern(case, subject.clone(), Mode { is_refutable: true, ..mode })?;
            let test = self.ir.settle(test);
            for (name, binding) in self.scope.take_since(mark) {
                let mut operand = match binding {
                    Binding::Variable(var) => Operand::Value(self.ir.read(var)),
                    Binding::Operand(operand) => (*operand).clone(),
                    _ => return None,
                };
                if let Some(at) = names.iter().position(|it| it.0 == name) {
                    let sides = [Some(operand), Some(names.remove(at).1)];
                    operand = self.select(test.clone(), sides, it.span())?;
                }
                names.push((name, operand));
            }
            tests.push(test);
        }
        for (name, operand) in names {
            let variable =
                if let Operand::Value(value) = &operand { value.variable() } else { None };
            let other = Binding::Operand(operand.into());
            self.scope.bind_again(name, variable.map_or(other, Binding::Variable));
        }
        self.ir.join(false, tests)
    }

    fn constant_pattern(&mut self, path: &syn::Expr, ty: Ty) -> Option<Expr> {
        if let Some(token) = find_ident(path.to_token_stream(), &|it| it == "Self") {
            return self.errors.refuse(token, refusal::SELF);
        }
        if is_variant_name(path) {
            return Some(self.inferred_constant(path, ty));
        }
        let id = self.constant(path.to_token_stream(), path.span());
        Some(self.ir.read_constant(id))
    }

    /// What an operand is once it has been given this type, which may not call for a `Deref`.
    pub fn annotated(&mut self, operand: Operand, written: &syn::Type, span: Span) -> Operand {
        let syn::Type::Reference(reference) = bare_type(written) else {
            self.confirm().uncoerced(&operand, None, span);
            return operand;
        };
        self.confirm().uncoerced(&operand, Some(&reference.elem), span);
        let Operand::Reference(mut target, is_mutable) = operand else { return operand };
        if matches!(bare_type(&reference.elem), syn::Type::Slice(_))
            && let Some(slice) = self.as_known_slice(&target)
        {
            *target = Location::Slice(slice);
        }
        Operand::Reference(target, is_mutable && reference.mutability.is_some())
    }
}
