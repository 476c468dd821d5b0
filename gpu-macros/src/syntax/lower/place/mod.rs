//! Lowers places, slices and the references to them. Here an expression becomes the location that it
//! names.

pub mod access;
pub mod capture;
pub mod holder;
pub mod index;
pub mod loan;
pub mod local_array;
pub mod operand;
pub mod slice;

use super::{BodyKind, Lower};
use crate::builder::{Location, Operand, Slice};
use crate::ir::{ArrayId, Element, Expr, ExprKind, Fact, Place, Role, Root, Stmt, Ty};
use crate::syntax::names::scope::Binding;
use crate::syntax::tree::{bare, capture_root, chain_root, dereferenced, ident_of};
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;

const MIXED: &str = "kernels cannot take a `&mut` to a tuple or an `Option` that holds both values \
                     and references; take it apart with `let` first";

impl Lower {
    fn lookup(&mut self, ident: &syn::Ident) -> Option<Binding> {
        let found = self.scope.find(ident).or_else(|| match self.body_kind {
            BodyKind::Closure => None,
            _ => self.scope.find_spelling(ident),
        });
        let (binding, items_before) = found?;
        match binding {
            Binding::Refused => self.errors.refuse_silently(),
            _ if self.scope.imports_since(items_before) && !matches!(binding, Binding::Item) => {
                self.confirm().not_imported(ident, items_before);
            }
            _ => {}
        }
        Some(binding)
    }

    /// What the root of a path or field chain is bound to, or `None` if it is free.
    pub fn root_binding(&mut self, node: &syn::Expr) -> Option<Binding> {
        let root = chain_root(node).filter(|root| root.qself.is_none())?;
        self.lookup(root.path.get_ident()?)
    }

    pub fn is_capture(&mut self, node: &syn::Expr) -> bool {
        self.body_kind == BodyKind::Closure
            && capture_root(node).is_some_and(|root| self.root_binding(root).is_none())
    }

    /// The array parameter that the expression names, as `a` or `*a`.
    pub fn array_param(&mut self, node: &syn::Expr) -> Option<ArrayId> {
        match self.lookup(ident_of(dereferenced(node).unwrap_or(node))?)? {
            Binding::Array(id) => Some(id),
            _ => None,
        }
    }

    pub fn misused_array<T>(&mut self, node: impl ToTokens, id: ArrayId) -> Option<T> {
        let name = &self.ir.array(id).name;
        let message = match self.ir.role(id) {
            Role::Total(operation) => super::expr::reduce::usage(operation, &format!("*{name}")),
            Role::Bins(operation) => super::expr::reduce::usage(operation, &format!("{name}[k]")),
            Role::Atomic => format!(
                "`{name}` holds atomics; use their methods, as in `{name}[k].fetch_add(1, \
                 Ordering::Relaxed)`"
            ),
            _ => format!(
                "`{name}` is an array that kernels cannot copy whole; write `{name}[i]` or \
                 `&{name}`"
            ),
        };
        self.errors.refuse(node, message)
    }

    /// Whether the expression is a path or a chain of fields that no variable starts.
    pub fn is_constant(&mut self, node: &syn::Expr) -> bool {
        chain_root(node).is_some()
            && self.body_kind != BodyKind::Closure
            && self.root_binding(node).is_none()
            || matches!(self.root_binding(node), Some(Binding::Item))
    }

    pub fn location(&mut self, node: &syn::Expr) -> Option<Location> {
        let (node, span) = (bare(node), node.span());
        if let Some(none) = self.none_operand(node) {
            return Some(Location::Operand(none));
        }
        if self.is_capture(node) {
            return Some(self.captured_value(node, "checked_plain"));
        }
        if self.is_constant(node) {
            return self.named_constant(node);
        }
        match node {
            syn::Expr::Path(_) => match self.root_binding(node)? {
                Binding::Variable(var) => Some(Location::Place(self.ir.place(var))),
                Binding::Operand(operand) => Some(Location::Operand((*operand).clone())),
                Binding::Array(id) => match (self.ir.array(id).role, self.ir.whole_array(id)) {
                    (Role::Total(_), _) => self.misused_array(node, id),
                    (Role::Local(_), slice) => Some(Location::Slice(slice)),
                    (role, slice) => Some(Location::Operand(Operand::to(
                        Location::Slice(slice),
                        role == Role::Write,
                    ))),
                },
                Binding::Callable(_) => self.errors.refuse(node, "a kernel's closure can only be called, or passed to a helper or an iterator; use it by this name"),
                Binding::Iterator(_) => self.errors.refuse(node, "a kernel's range or iterator can only be looped over, adapted or used up; keep a range's bounds in variables of their own"),
                Binding::Item | Binding::Refused => None,
            },
            syn::Expr::Field(it) => {
                let base = self.deeper(node, |this| this.location(&it.base))?;
                let base = match self.behind_any(base, &it.base)? {
                    temporary @ Location::Operand(_) if chain_root(node).is_none() => {
                        self.ir.pinned(temporary)
                    }
                    base => base,
                };
                self.named_field(base, &it.member)
            }
            syn::Expr::Index(it) => self.deeper(node, |this| this.indexed(it)),
            syn::Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)) => {
                match self.deeper(node, |this| this.location(&it.expr))? {
                    Location::Operand(Operand::Reference(target, _)) => Some(self.ir.pinned(*target)),
                    value => self.behind(value, span),
                }
            }
            _ => self.operand(node).map(Location::of),
        }
        .inspect(|_| self.ir.set_span(span))
    }

    /// What lies behind any references. A value is taken for a `&mut` if a function with such a name gave it.
    pub fn behind_any(&mut self, location: Location, node: &syn::Expr) -> Option<Location> {
        let location = self.ir.pointee(location);
        match location.ty() {
            Some(ty) if self.ir.has(ty, Fact::Mutable) && !self.ir.is_direct(ty) => {
                self.behind(location, node.span())
            }
            _ => Some(location),
        }
    }

    /// `&location` or `&mut location`. An index is checked here, whether or not the element is used.
    pub fn borrow(&mut self, location: Location, is_mutable: bool, span: Span) -> Option<Operand> {
        let mut location = match location {
            Location::Value(value) if is_mutable => Location::Place(self.ir.temporary_of(value)),
            Location::Place(Place { root: Root::Const(_), ty, .. }) if is_mutable => {
                let value = self.load(location, span)?;
                Location::Place(self.ir.temporary(ty, Some(value)))
            }
            Location::Operand(inner) if is_mutable && !inner.has_reference() => {
                let value = self.copied(inner, span)?;
                Location::Place(self.ir.temporary_of(value))
            }
            Location::Operand(inner) if is_mutable && inner.has_value() => {
                return self.errors.refuse_at(span, MIXED);
            }
            Location::Operand(_) if is_mutable => location,
            Location::Element(element, _) if element.overload.is_some() && !is_mutable => {
                Location::Value(self.ir.settle(element.load()))
            }
            Location::Place(place) if !is_mutable && self.is_behind_a_variable(&place) => {
                Location::Value(self.ir.settle(self.ir.place_value(&place)))
            }
            other => self.ir.pinned(other),
        };
        if let Location::Element(element, _) = &mut location {
            self.check_index(element, span);
        }
        if is_mutable {
            self.check_writable(&location, span)?;
        }
        Some(Operand::to(location, is_mutable))
    }

    /// Whether the way to a field may lead through a `&T` that can be replaced.
    fn is_behind_a_variable(&self, place: &Place) -> bool {
        let Some(whole) = place.root.variable().map(|var| self.ir.variable(var)) else {
            return false;
        };
        let outer = [whole.ty]
            .into_iter()
            .chain(place.fields.iter().map(|it| it.1))
            .take(place.fields.len());
        whole.mutable
            && !self.ir.has(place.ty, Fact::Array)
            && outer.into_iter().any(|ty| !self.ir.is_direct(ty))
    }

    fn check_index(&mut self, element: &Element, span: Span) {
        let (of_array, ()) = self.nested(|this| {
            let slice = Slice {
                array: element.array.clone(),
                element: element.whole(),
                window: None,
                home: None,
            };
            let ([_, len], index) = (
                this.ir.window(&slice),
                this.ir.cast_to_scalar(*element.index.clone(), gpu_compiler::ScalarType::Usize),
            );
            let checked = this.ir.checked_index(index, len, span);
            this.ir.settle(checked);
        });
        let Some(indexer) = &element.overload else { return self.ir.extend(of_array) };
        let (marked, _) = self.nested(|this| this.ir.settle(element.clone().load()));
        let is_builtin = self.ir.callee_flag(indexer.get, "is_builtin");
        self.ir.push(Stmt::If(is_builtin, of_array, marked));
    }

    /// The field at a position, which is of this type.
    pub fn field(&mut self, whole: Location, position: usize, ty: Ty) -> Option<Location> {
        Some(match whole {
            Location::Value(Expr { kind: ExprKind::Tuple(fields), .. })
                if position < fields.len() && fields.iter().all(|it| self.ir.is_stable(it)) =>
            {
                Location::Value(fields[position].clone())
            }
            Location::Value(whole) => Location::Value(whole.field(position, ty)),
            Location::Place(mut place) => {
                place.fields.push((position, ty));
                Location::Place(Place { ty, ..place })
            }
            Location::Element(mut element, home) => {
                element.fields.push((position, element.ty));
                Location::Element(Element { ty, ..element }, home)
            }
            Location::Whole(slice, whole) => {
                let element = self.ir.only_element(&slice, whole);
                return self.field(element, position, ty);
            }
            Location::Operand(_) | Location::Slice(_) => {
                return self.errors.refuse_at(self.ir.span(), "this has no fields");
            }
        })
    }

    pub fn tuple_field(
        &mut self,
        whole: Location,
        position: usize,
        span: Span,
    ) -> Option<Location> {
        if let Location::Operand(Operand::Tuple(parts)) = &whole
            && position < parts.len()
        {
            // A value that is not pinned is one of a holder's variables.
            return Some(match parts[position] {
                Operand::Value(Expr { kind: ExprKind::Var(var), .. })
                    if self.ir.variable(var).mutable =>
                {
                    Location::Place(self.ir.place(var))
                }
                ref part => Location::of(part.clone()),
            });
        }
        if position >= super::expr::LONGEST_TUPLE {
            return self.errors.refuse_at(span, super::expr::TUPLE_TOO_LONG);
        }
        let Some(of) = whole.ty() else {
            return self.errors.refuse_at(span, "this is no tuple; index a slice, as in `x[0]`");
        };
        let ty = self.ir.derived(of, &format!("field{position}"));
        self.field(whole, position, ty)
    }

    /// The location as a slice, if the code so far shows that it is an array. It adds no statement.
    pub fn as_known_slice(&mut self, location: &Location) -> Option<Slice> {
        match location {
            Location::Slice(slice) => Some(slice.clone()),
            Location::Whole(slice, ty) if self.ir.has(*ty, Fact::Array) => Some(slice.clone()),
            Location::Place(place) if self.ir.has(place.ty, Fact::Array) => {
                Some(self.ir.place_as_elements(place.clone()))
            }
            _ => None,
        }
    }
}
