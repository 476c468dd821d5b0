//! Lowers names, fields and elements.

use super::lower::{Form, Lower, bare, dereferenced, ident_of};
use super::refusal;
use super::scope::Binding;
use crate::ir::{ArrayId, ArrayRef, Element, Expr, ExprKind, Place, Role, Root, Steps, Stmt, Ty};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;

const OUT_OF_BOUNDS: &str = "index out of bounds: the len is \u{2} but the index is \u{1}";

/// The path that a chain of fields starts from, as `self` in `self.a.b`.
pub fn chain_root(node: &syn::Expr) -> Option<&syn::ExprPath> {
    match bare(node) {
        syn::Expr::Path(it) => Some(it),
        syn::Expr::Field(it) => chain_root(&it.base),
        _ => None,
    }
}

/// The path that a chain of fields and dereferences starts from, as `k` in `(*k).scale`.
pub fn capture_root(node: &syn::Expr) -> Option<&syn::Expr> {
    match bare(node) {
        path @ syn::Expr::Path(_) => Some(path),
        syn::Expr::Field(it) => capture_root(&it.base),
        _ => capture_root(dereferenced(node)?),
    }
}

impl Lower {
    /// What the root of a path or field chain is bound to, or `None` if it is free.
    pub fn root_binding(&mut self, node: &syn::Expr) -> Option<Binding> {
        let root = chain_root(node).filter(|root| root.qself.is_none())?;
        self.lookup(root.path.get_ident()?)
    }

    pub fn is_capture(&mut self, node: &syn::Expr) -> bool {
        self.form == Form::Closure
            && capture_root(node).is_some_and(|root| self.root_binding(root).is_none())
    }

    /// The array parameter that the expression names, as `a` or `*a`.
    pub fn array_param(&mut self, node: &syn::Expr) -> Option<ArrayId> {
        match self.lookup(ident_of(dereferenced(node).unwrap_or(node))?)? {
            Binding::Array(id) => Some(id),
            _ => None,
        }
    }

    pub fn names_array(&mut self, node: &syn::Expr) -> bool {
        match self.array_param(node) {
            Some(id) => !matches!(self.function.arrays[id].role, Role::Total(_)),
            None => self.is_capture(node) && self.is_captured_array(node),
        }
    }

    /// Reads a name or a field.
    pub fn read(&mut self, node: &syn::Expr) -> Option<Expr> {
        if self.is_capture(node) {
            return Some(self.captured_scalar(node));
        }
        if let syn::Expr::Field(it) = node
            && chain_root(node).is_none()
        {
            let base = self.expr(&it.base)?;
            let (position, ty) = self.field(base.ty, &it.member)?;
            return Some(Expr::new(ty, ExprKind::Field(Box::new(base), position)));
        }
        let place = self.place(node)?;
        Some(self.place_value(&place))
    }

    pub fn place_value(&self, place: &Place) -> Expr {
        let root = match place.root {
            Root::Var(var) | Root::Lane(var, _) => self.function.read(var),
            Root::Const(id) => Expr::new(self.tables.constants[id].ty, ExprKind::Const(id)),
        };
        (place.fields.iter())
            .fold(root, |base, &(at, ty)| Expr::new(ty, ExprKind::Field(Box::new(base), at)))
    }

    /// A variable, a constant, or a field of one.
    pub fn place(&mut self, node: &syn::Expr) -> Option<Place> {
        match (self.root_binding(node), bare(node)) {
            (Some(Binding::Refused), _) => None,
            (None | Some(Binding::Item), _) => self.constant_place(node, false),
            (Some(Binding::Variable(var)), syn::Expr::Path(_)) => {
                Some(Place::variable(var, self.function.variables[var].ty))
            }
            (Some(Binding::Variable(_)), syn::Expr::Field(it)) => {
                let mut place = self.place(&it.base)?;
                let field = self.field(place.ty, &it.member)?;
                place.fields.push(field);
                Some(Place { ty: field.1, ..place })
            }
            (Some(Binding::Array(id)), _) => self.misused_array(node, id),
            (Some(Binding::Variable(_)), _) => None,
        }
    }

    pub fn field_type(&mut self, of: Ty, position: usize) -> Ty {
        let method = quote::format_ident!("field{position}");
        self.derived(of, quote!(#method))
    }

    fn field(&mut self, of: Ty, member: &syn::Member) -> Option<(usize, Ty)> {
        match member {
            syn::Member::Unnamed(it) if (it.index as usize) < super::expr::LONGEST_TUPLE => {
                Some((it.index as usize, self.field_type(of, it.index as usize)))
            }
            _ => self.refuse(member, refusal::STRUCTS),
        }
    }

    pub fn dereference(&mut self, node: &syn::Expr, operand: &syn::Expr) -> Option<Expr> {
        if self.is_capture(node) {
            return Some(self.captured_scalar(node));
        }
        let before = self.refusals();
        match self.array_param(operand) {
            Some(id) if self.fixed_array(id).is_some() => Some(self.copy_out(node, id)),
            Some(id) => self.misused_array(node, id),
            None => {
                self.expr(operand);
                (self.refusals() == before).then(|| self.refuse(node, refusal::REFERENCES))?
            }
        }
    }

    /// `*array`, for a helper's `&[T; N]`.
    fn copy_out(&mut self, node: &syn::Expr, array: ArrayId) -> Expr {
        let ty = self.witnessed(node);
        let copy = self.temporary(ty, None);
        self.copy_elements(
            ArrayRef::Param(array),
            ArrayRef::Place(copy.clone()),
            array,
            node.span(),
        );
        self.place_value(&copy)
    }

    /// Copies one array to another, of which one is the parameter `array`.
    pub fn copy_elements(&mut self, from: ArrayRef, into: ArrayRef, array: ArrayId, span: Span) {
        let (ty, start) = (self.function.arrays[array].element, self.literal(ScalarType::Usize, 0));
        let var = self.function.add_variable(None, start.ty, false);
        let end = Expr::new(start.ty, ExprKind::Len(ArrayRef::Param(array)));
        let [from, into] =
            [from, into].map(|side| self.element_at(side, ty, self.function.read(var), span));
        let steps = Steps::range(var, start, end);
        self.block
            .push(Stmt::For(steps, vec![Stmt::Store(into, Expr::new(ty, ExprKind::Load(from)))]));
    }

    pub fn misused_array<T>(&mut self, node: impl ToTokens, id: ArrayId) -> Option<T> {
        let array = &self.function.arrays[id];
        let name = &array.name;
        let message = match array.role {
            Role::Total(operation) => {
                super::assignment::reduce_usage(operation, &format!("*{name}"))
            }
            Role::Bins(operation) => {
                super::assignment::reduce_usage(operation, &format!("{name}[k]"))
            }
            Role::Atomic => format!(
                "`{name}` holds atomics; use their methods, as in `{name}[k].fetch_add(1, Ordering::Relaxed)`"
            ),
            _ => format!(
                "`{name}` is an array, which kernels cannot copy or borrow whole; \
                 write `{name}[i]` or `{name}.len()`, or pass it to a `#[device]` function"
            ),
        };
        self.refuse(node, message)
    }

    /// The array that the expression names, and its element type.
    pub fn array(&mut self, node: &syn::Expr) -> Option<(ArrayRef, Ty)> {
        let captured = self.is_capture(node).then(|| self.captured_array(node));
        if let Some(id) = captured.or_else(|| self.array_param(node)) {
            if let Role::Total(_) = self.function.arrays[id].role {
                return self.misused_array(node, id);
            }
            return Some((ArrayRef::Param(id), self.function.arrays[id].element));
        }
        let place = match bare(node) {
            syn::Expr::Index(it) if !matches!(bare(&it.index), syn::Expr::Range(_)) => {
                let before = self.refusals();
                self.array(&it.expr)?;
                return (self.refusals() == before)
                    .then(|| self.refuse(node, refusal::NESTED_ARRAYS))?;
            }
            _ if chain_root(node).is_none() => {
                let value = self.expr(node)?;
                self.temporary(value.ty, Some(value))
            }
            _ if matches!(self.root_binding(node), None | Some(Binding::Item)) => {
                self.constant_place(node, true)?
            }
            _ => self.place(node)?,
        };
        if let Root::Const(id) = place.root {
            self.tables.constants[id].is_table = true;
        }
        let element = self.derived(place.ty, quote!(element));
        Some((ArrayRef::Place(place), element))
    }

    /// Like [`Self::array`], for plain reads and writes of its elements.
    pub fn plain_array(&mut self, node: &syn::Expr, writes: bool) -> Option<(ArrayRef, Ty)> {
        let (array, element) = self.array(node)?;
        match &array {
            ArrayRef::Param(id) => match self.function.arrays[*id].role {
                Role::Total(_) | Role::Bins(_) | Role::Atomic => {
                    return self.misused_array(node, *id);
                }
                Role::Write if self.form == Form::Setup => {
                    return self.refuse(
                        node,
                        "an array that the kernel writes cannot be indexed before the `#[parallel]` \
                         loops; do it inside them, or pass the value as a parameter",
                    );
                }
                Role::Read if writes && self.form == Form::Closure => self.capture_written(*id),
                _ => {}
            },
            ArrayRef::Place(place) if writes => self.check_assignable(node, place)?,
            ArrayRef::Place(_) => {}
        }
        Some((array, element))
    }

    /// Like [`Self::plain_array`], for an array that stands before an index.
    pub fn indexed_array(&mut self, node: &syn::Expr, writes: bool) -> Option<(ArrayRef, Ty)> {
        let found = self.plain_array(node, writes)?;
        match &found.0 {
            ArrayRef::Param(id) => self.capture_indexed(*id, writes),
            ArrayRef::Place(Place { root: Root::Const(id), .. })
                if self.tables.constants[*id].is_borrowed =>
            {
                self.assume_indexed_as_slice(&bare(node).to_token_stream(), node.span());
            }
            ArrayRef::Place(_) => {}
        }
        Some(found)
    }

    pub fn element_of(&mut self, (array, ty): (ArrayRef, Ty), it: &syn::ExprIndex) -> Element {
        let index = self.typed(&it.index, ScalarType::Usize);
        self.element_at(array, ty, index, it.span())
    }

    pub fn element_at(&mut self, array: ArrayRef, ty: Ty, index: Expr, span: Span) -> Element {
        let site = self.site(span, index.ty, OUT_OF_BOUNDS.to_owned());
        Element { array, ty, index: Box::new(index), site: Some(site) }
    }

    pub fn load(&mut self, it: &syn::ExprIndex) -> Option<Expr> {
        let array = self.indexed_array(&it.expr, false)?;
        let element = self.element_of(array, it);
        Some(Expr::new(element.ty, ExprKind::Load(element)))
    }
}
