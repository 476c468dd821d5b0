//! Lowers patterns into a test and the variables that they declare.

use super::constant::find_ident;
use super::lower::{Lower, is_capitalised};
use super::refusal;
use super::scope::Binding;
use crate::ir::{ArrayRef, Expr, ExprKind, Place, Stmt};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::Pat;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

/// The parts of a tuple or array pattern with their positions, without a `..` at the end.
fn named_parts(parts: &Punctuated<Pat, syn::Token![,]>) -> impl Iterator<Item = (usize, &Pat)> {
    parts
        .iter()
        .enumerate()
        .filter(|(at, part)| at + 1 < parts.len() || !matches!(part, Pat::Rest(_)))
}

impl Lower {
    /// Binds the pattern of a `let`, loop or parameter. With no value, it is assigned later.
    pub fn bind_irrefutable(&mut self, pattern: &Pat, value: Option<Expr>) {
        match (pattern, value) {
            (Pat::Type(it), value) => {
                let before = self.refusals();
                refusal::value_type(&it.ty, &mut self.errors);
                if let Some(value) = &value {
                    self.note_written(value.ty, &it.ty);
                }
                if self.refusals() > before {
                    return self.refuse_names(pattern);
                }
                self.bind_irrefutable(&it.pat, value);
            }
            (Pat::Ident(it), value) if it.subpat.is_none() => self.declare(it, value),
            (Pat::Tuple(it), None) => {
                it.elems.iter().for_each(|part| self.bind_irrefutable(part, None))
            }
            (Pat::Wild(_), None) => {}
            (_, value) => {
                let value = self.or_zero(value);
                let value = self.settle(value);
                self.pattern(pattern, &value, false);
            }
        }
    }

    pub fn declare(&mut self, it: &syn::PatIdent, value: Option<Expr>) {
        if let Some(token) = it.by_ref {
            self.errors.add(token, refusal::REFERENCES);
        }
        let name = Some(it.ident.unraw().to_string());
        let mutable = it.mutability.is_some() || value.is_none();
        let ty = value.as_ref().map_or_else(|| self.open(), |value| value.ty);
        let var = self.function.add_variable(name, ty, mutable);
        self.block.push(Stmt::Let(var, value));
        self.scope.bind(&it.ident, Binding::Variable(var));
    }

    /// Keeps later uses of a refused declaration's names from adding errors of their own.
    pub fn refuse_names(&mut self, pattern: &Pat) {
        struct Names<'a>(&'a mut Lower);
        impl VisitMut for Names<'_> {
            fn visit_pat_ident_mut(&mut self, it: &mut syn::PatIdent) {
                self.0.scope.bind(&it.ident, Binding::Refused);
            }
        }
        Names(self).visit_pat_mut(&mut pattern.clone());
    }

    /// Declares the pattern's variables from the stable `value`, and returns its test, if any.
    /// Where it is `refutable`, capitalised names are constants.
    pub fn pattern(&mut self, pattern: &Pat, value: &Expr, refutable: bool) -> Option<Expr> {
        let span = pattern.span();
        match pattern {
            Pat::Wild(_) => None,
            Pat::Paren(it) => self.pattern(&it.pat, value, refutable),
            Pat::Ident(it) if refutable && it.subpat.is_none() && is_capitalised(&it.ident) => {
                let constant = self.constant_pattern(&it.ident)?;
                Some(self.operator("==", vec![value.clone(), constant], span))
            }
            Pat::Ident(it) => {
                self.declare(it, Some(value.clone()));
                self.pattern(&it.subpat.as_ref()?.1, value, refutable)
            }
            Pat::Lit(it) => {
                let literal = self.literal_of(&it.lit, false, |_| value.ty)?;
                Some(self.operator("==", vec![value.clone(), literal], span))
            }
            Pat::Path(it) => {
                let constant = self.constant_pattern(it)?;
                Some(self.operator("==", vec![value.clone(), constant], span))
            }
            Pat::Range(it) => {
                let inclusive = matches!(it.limits, syn::RangeLimits::Closed(_));
                let bounds = [(">=", &it.start), (if inclusive { "<=" } else { "<" }, &it.end)];
                let tests = bounds.map(|(comparison, bound)| {
                    let bound = self.range_bound(bound.as_deref()?, value)?;
                    Some(self.operator(comparison, vec![value.clone(), bound], span))
                });
                self.join(true, tests.into_iter().flatten().collect())
            }
            Pat::Or(it) => self.alternatives(it, value),
            Pat::Tuple(it) => {
                let tests = named_parts(&it.elems).filter_map(|(position, part)| {
                    let field = self.part_of(value, position, part)?;
                    self.pattern(part, &field, refutable)
                });
                let tests = tests.collect();
                self.join(true, tests)
            }
            Pat::Slice(it) => {
                let whole = self.temporary(value.ty, Some(value.clone()));
                let tests = named_parts(&it.elems).filter_map(|(position, part)| {
                    let element = self.element_number(&whole, position, span);
                    let element = self.settle(element);
                    self.pattern(part, &element, refutable)
                });
                let tests = tests.collect();
                self.join(true, tests)
            }
            Pat::TupleStruct(it)
                if it.elems.len() == 1 && (it.path.is_ident("Ok") || it.path.is_ident("Err")) =>
            {
                let variant = &it.path;
                self.assume_same_item(
                    quote!(::core::result::Result::<(), ()>::#variant),
                    variant,
                    span,
                );
                let succeeded = self.part_of(value, 0, pattern)?;
                let wanted = self.literal(ScalarType::Bool, it.path.is_ident("Ok").into());
                let earlier = self.part_of(value, 1, pattern)?;
                let mut tests = vec![self.operator("==", vec![succeeded, wanted], span)];
                tests.extend(self.pattern(&it.elems[0], &earlier, refutable));
                self.join(true, tests)
            }
            _ => {
                self.refuse_names(pattern);
                self.refuse(pattern, match pattern {
                    Pat::Struct(_) | Pat::TupleStruct(_) => refusal::STRUCTS,
                    Pat::Reference(_) => refusal::REFERENCES,
                    Pat::Rest(_) => "`..` can only end a kernel's pattern; write `_` for each part",
                    _ => "this pattern is not supported in kernels; use names, literals, constants, ranges and tuples",
                })
            }
        }
    }

    fn alternatives(&mut self, it: &syn::PatOr, value: &Expr) -> Option<Expr> {
        let (declarations, tests) = self.nested(|this| {
            it.cases.iter().map(|case| this.pattern(case, value, true)).collect::<Vec<_>>()
        });
        if declarations
            .iter()
            .filter_map(Stmt::declares)
            .any(|var| self.function.variables[var].name.is_some())
        {
            self.refuse_names(&Pat::Or(it.clone()));
            return self.refuse(it, "a kernel's `|` patterns cannot bind names; write `name @ (a | b)`, or one arm for each");
        }
        self.block.extend(declarations);
        self.join(false, tests.into_iter().collect::<Option<_>>()?)
    }

    /// Joins tests with `&&` or `||`, as a balanced tree, so that a long list stays shallow.
    fn join(&mut self, is_and: bool, mut tests: Vec<Expr>) -> Option<Expr> {
        if tests.len() < 2 {
            return tests.pop();
        }
        let second_half = tests.split_off(tests.len() / 2);
        let (left, right) = (self.join(is_and, tests)?, self.join(is_and, second_half)?);
        Some(self.short_circuit(is_and, left, (Vec::new(), right)))
    }

    fn range_bound(&mut self, bound: &syn::Expr, value: &Expr) -> Option<Expr> {
        match bound {
            syn::Expr::Lit(it) => self.literal_of(&it.lit, false, |_| value.ty),
            _ => self.constant_pattern(bound),
        }
    }

    fn constant_pattern(&mut self, path: &impl ToTokens) -> Option<Expr> {
        if let Some(message) = refusal::name(&path.to_token_stream().to_string()) {
            return self.refuse(path, message);
        }
        if let Some(token) = find_ident(path.to_token_stream(), &|it| it == "Self") {
            return self.refuse(token, refusal::SELF);
        }
        let id = self.constant(path.to_token_stream(), path.span());
        Some(Expr::new(self.tables.constants[id].ty, ExprKind::Const(id)))
    }

    /// A field of a tuple that is being taken apart by `node`.
    pub fn part_of(&mut self, whole: &Expr, position: usize, node: impl ToTokens) -> Option<Expr> {
        if position >= super::expr::LONGEST_TUPLE {
            return self.refuse(node, super::expr::TUPLE_TOO_LONG);
        }
        if let ExprKind::Tuple(fields) = &whole.kind
            && let Some(field) = fields.get(position)
        {
            return Some(field.clone());
        }
        let ty = self.field_type(whole.ty, position);
        Some(Expr::new(ty, ExprKind::Field(Box::new(whole.clone()), position)))
    }

    pub fn element_number(&mut self, whole: &Place, position: usize, span: Span) -> Expr {
        let ty = self.derived(whole.ty, quote!(element));
        let index = self.literal(ScalarType::Usize, position as i128);
        Expr::new(
            ty,
            ExprKind::Load(self.element_at(ArrayRef::Place(whole.clone()), ty, index, span)),
        )
    }
}
