//! Lowers the expressions that name a place in memory, and reads and writes those places.

use super::lower::{Form, Lower, bare, dereferenced, ident_of};
use super::operand::Operand;
use super::scope::Binding;
use crate::ir::{
    ArrayId, ArrayRef, Element, Expr, ExprKind, Fact, Place, Role, Root, Stmt, Ty, VarId,
};
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;

#[derive(Clone)]
pub enum Location {
    /// A temporary.
    Value(Expr),
    /// A temporary or a variable that is no plain value.
    Operand(Operand),
    Place(Place),
    Element(Element, Home),
    Slice(Slice),
    /// What a helper's `&T` points to, where the macro cannot tell whether `T` is an array.
    Whole(Slice, Ty),
}

/// An array inside an element is used through a copy. This is the field that each store updates.
pub type Home = Option<Box<Location>>;

#[derive(Clone)]
pub struct Slice {
    pub array: ArrayRef,
    pub element: Ty,
    /// The first element and the length, unless it is the whole array.
    pub window: Option<[Expr; 2]>,
    pub home: Home,
}

impl Location {
    pub fn of(operand: Operand) -> Self {
        match operand {
            Operand::Value(value) => Self::Value(value),
            other => Self::Operand(other),
        }
    }

    /// The type of the value that it holds, if it holds one.
    pub fn ty(&self) -> Option<Ty> {
        match self {
            Self::Value(Expr { ty, .. })
            | Self::Place(Place { ty, .. })
            | Self::Element(Element { ty, .. }, _)
            | Self::Whole(_, ty) => Some(*ty),
            Self::Operand(_) | Self::Slice(_) => None,
        }
    }

    /// The variable that it is part of.
    pub fn variable(&self) -> Option<VarId> {
        match self {
            Self::Place(place) => place.root.variable(),
            Self::Element(Element { array, .. }, _) | Self::Slice(Slice { array, .. }) => {
                array.variable()
            }
            _ => None,
        }
    }

    /// The values that say where it is.
    pub fn leaves(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Value(value) => vec![value],
            Self::Operand(operand) => operand.leaves(),
            Self::Place(_) | Self::Whole(..) => Vec::new(),
            Self::Element(element, _) => vec![&mut element.index],
            Self::Slice(slice) => slice.window.iter_mut().flatten().collect(),
        }
    }
}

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

    pub fn misused_array<T>(&mut self, node: impl ToTokens, id: ArrayId) -> Option<T> {
        let array = &self.function.arrays[id];
        let name = &array.name;
        let message = match self.role(id) {
            Role::Total(operation) => super::reduce::usage(operation, &format!("*{name}")),
            Role::Bins(operation) => super::reduce::usage(operation, &format!("{name}[k]")),
            Role::Atomic => format!(
                "`{name}` holds atomics; use their methods, as in `{name}[k].fetch_add(1, Ordering::Relaxed)`"
            ),
            _ => format!(
                "`{name}` is an array that kernels cannot copy whole; write `{name}[i]` or `&{name}`"
            ),
        };
        self.refuse(node, message)
    }

    /// Whether the expression is a path or a chain of fields that no variable starts.
    pub fn is_constant(&mut self, node: &syn::Expr) -> bool {
        chain_root(node).is_some()
            && self.form != Form::Closure
            && self.root_binding(node).is_none()
            || matches!(self.root_binding(node), Some(Binding::Item))
    }

    pub fn location(&mut self, node: &syn::Expr) -> Option<Location> {
        let (node, span) = (bare(node), node.span());
        if let Some(none) = self.none(node) {
            return Some(Location::Operand(none));
        }
        if self.is_capture(node) {
            return Some(self.captured(node));
        }
        if self.is_constant(node) {
            return self.named_constant(node);
        }
        match node {
            syn::Expr::Path(_) => match self.root_binding(node)? {
                Binding::Variable(var) => Some(Location::Place(self.function.place(var))),
                Binding::Operand(at) => Some(Location::Operand(self.operands[at].clone())),
                Binding::Array(id) => match (self.function.arrays[id].role, self.whole_array(id)) {
                    (Role::Total(_), _) => self.misused_array(node, id),
                    (Role::Local(_), slice) => Some(Location::Slice(slice)),
                    (role, slice) => Some(Location::Operand(Operand::to(
                        Location::Slice(slice),
                        role == Role::Write,
                    ))),
                },
                Binding::Item | Binding::Refused => None,
            },
            syn::Expr::Field(it) => {
                let base = self.deeper(node, |this| this.location(&it.base))?;
                let base = self.pointee(base);
                self.named_field(base, &it.member)
            }
            syn::Expr::Index(it) => self.deeper(node, |this| this.indexed(it)),
            syn::Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)) => {
                match self.deeper(node, |this| this.location(&it.expr))? {
                    Location::Operand(reference @ Operand::Reference(..)) => {
                        match self.settled(reference) {
                            Operand::Reference(target, _) => Some(*target),
                            _ => None,
                        }
                    }
                    _ => self.refuse(
                        node,
                        "kernels can apply `*` only to a reference; use the value's fields",
                    ),
                }
            }
            _ => self.operand(node).map(Location::of),
        }
        .inspect(|_| self.at = span)
    }

    pub fn whole_array(&self, id: ArrayId) -> Slice {
        Slice {
            array: ArrayRef::Param(id),
            element: self.function.arrays[id].element,
            window: None,
            home: None,
        }
    }

    /// What lies behind any references.
    pub fn pointee(&mut self, mut location: Location) -> Location {
        while let Location::Operand(reference @ Operand::Reference(..)) = &location {
            if let Operand::Reference(target, _) = self.settled(reference.clone()) {
                location = *target;
            }
        }
        location
    }

    /// `&location` or `&mut location`. An index is checked here, whether or not the element is used.
    pub fn borrow(&mut self, location: Location, is_mutable: bool, span: Span) -> Option<Operand> {
        let mut location = match location {
            Location::Value(value) if is_mutable => {
                Location::Place(self.temporary(value.ty, Some(value)))
            }
            Location::Place(Place { root: Root::Const(_), ty, .. }) if is_mutable => {
                let value = self.load(location, span)?;
                Location::Place(self.temporary(ty, Some(value)))
            }
            Location::Operand(inner) if is_mutable && inner.has_reference() => {
                Location::Operand(inner)
            }
            other => self.pinned(other),
        };
        if let Location::Element(element, _) = &mut location {
            let len = Expr::new(element.index.ty, ExprKind::Len(element.array.clone()));
            let checked = self.checked_index(*element.index.clone(), len, span);
            self.settle(checked);
        }
        if is_mutable {
            self.check_writable(&location, span)?;
        }
        Some(Operand::to(location, is_mutable))
    }

    /// The same location, whatever later statements do.
    pub fn pinned(&mut self, mut location: Location) -> Location {
        for leaf in location.leaves() {
            *leaf = self.settle(leaf.clone());
        }
        location
    }

    pub fn place_value(&self, place: &Place) -> Expr {
        place.within(match place.root {
            Root::Var(var) | Root::Lane(var, _) => self.function.read(var),
            Root::Const(id) => Expr::new(self.tables.constants[id].ty, ExprKind::Const(id)),
        })
    }

    pub fn read(&mut self, location: Location, span: Span) -> Option<Operand> {
        match location {
            Location::Operand(operand) => Some(self.settled(operand)),
            other => self.load(other, span).map(Operand::Value),
        }
    }

    /// The value at a location, with a copy in place of any reference.
    pub fn load(&mut self, location: Location, span: Span) -> Option<Expr> {
        Some(match self.single(location) {
            Location::Value(value) => value,
            Location::Operand(operand) => self.copied(operand, span)?,
            Location::Place(place) => self.place_value(&place),
            Location::Element(element, _) => element.load(),
            Location::Whole(from, ty) => {
                let copy = self.temporary(ty, None);
                let into = self.place_as_array(copy.clone(), from.element);
                self.copy_elements(&from, &into, span);
                self.place_value(&copy)
            }
            Location::Slice(slice) => return self.misused_slice(&slice, span),
        })
    }

    fn misused_slice<T>(&mut self, slice: &Slice, span: Span) -> Option<T> {
        match (&slice.array, &slice.window) {
            (ArrayRef::Param(id), None) => self.misused_array(syn::Ident::new("_", span), *id),
            _ => self.refuse_at(span, "kernels cannot use a whole slice as a value; go through its elements, as in `a.iter().zip(b).all(|(a, b)| a == b)`"),
        }
    }

    /// What a helper borrows is one element once its type is known to be no array.
    fn single(&mut self, location: Location) -> Location {
        match location {
            Location::Whole(slice, ty)
                if self.is_scalar(ty) || self.tables.types.are_same(slice.element, ty) =>
            {
                self.only_element(&slice, ty)
            }
            other => other,
        }
    }

    pub fn only_element(&mut self, slice: &Slice, ty: Ty) -> Location {
        self.unify(slice.element, ty);
        let zero = self.size(0);
        self.element_in(slice, zero, self.at)
    }

    pub fn store(&mut self, location: Location, value: Expr, span: Span) -> Option<()> {
        self.check_writable(&location, span)?;
        location.ty().inspect(|ty| self.unify(*ty, value.ty));
        match self.single(location) {
            Location::Value(_) => self.discard(Some(value)),
            Location::Operand(holder) => self.hold(&holder, Operand::Value(value), span)?,
            Location::Place(place) => self.block.push(Stmt::Assign(place, value)),
            Location::Element(element, home) => {
                let array = element.array.clone();
                self.block.push(Stmt::Store(element, value));
                self.update_home(&array, &home, span)?;
            }
            Location::Whole(into, ty) => {
                let copy = self.temporary(ty, Some(value));
                let from = self.place_as_array(copy, into.element);
                self.copy_elements(&from, &into, span);
            }
            Location::Slice(slice) => return self.misused_slice(&slice, span),
        }
        Some(())
    }

    pub fn update_home(&mut self, array: &ArrayRef, home: &Home, span: Span) -> Option<()> {
        match (array, home) {
            (ArrayRef::Place(copy), Some(home)) => {
                self.store((**home).clone(), self.place_value(copy), span)
            }
            _ => Some(()),
        }
    }

    /// The variable or the array that a store to the location changes.
    pub fn changed_by(location: &Location) -> Option<ArrayRef> {
        match location {
            Location::Value(_) => None,
            Location::Operand(holder) => {
                let first = holder.clone().leaves().first().map(|it| (it.variable(), it.ty))?;
                Some(ArrayRef::Place(Place::variable(first.0?, first.1)))
            }
            Location::Place(place) => Some(ArrayRef::Place(place.clone())),
            Location::Element(_, Some(home)) | Location::Slice(Slice { home: Some(home), .. }) => {
                Self::changed_by(home)
            }
            Location::Element(Element { array, .. }, _)
            | Location::Slice(Slice { array, .. })
            | Location::Whole(Slice { array, .. }, _) => Some(array.clone()),
        }
    }

    pub fn is_outside_nest(&self, var: VarId) -> bool {
        matches!(self.form, Form::Nest(first_inner) if var < first_inner)
    }

    /// Refuses the stores that rustc allows and a kernel cannot make, and notes that a capture is written.
    pub fn check_writable(&mut self, location: &Location, span: Span) -> Option<()> {
        let message = match Self::changed_by(location) {
            Some(ArrayRef::Param(id)) if self.form == Form::Closure => {
                self.capture_written(id);
                return Some(());
            }
            Some(ArrayRef::Place(place)) => match place.root.variable() {
                None => "kernels cannot change a constant or a static; copy it with `let mut`",
                Some(var) if self.is_captured_value(var) => {
                    "a closure cannot assign to a captured variable; write to an array, \
                     or use a `#[kernel]` with a `#[reduce(..)]` parameter"
                }
                Some(var) if self.is_outside_nest(var) => {
                    "a `#[parallel]` loop cannot assign to a variable declared outside it; make it a \
                     parameter such as `#[reduce(add)] total: &mut f32`, or declare it inside the loop"
                }
                Some(_) => return Some(()),
            },
            _ => return Some(()),
        };
        self.refuse_at(span, message)
    }

    /// The field at a position, which is of this type.
    pub fn field(&mut self, whole: Location, position: usize, ty: Ty) -> Option<Location> {
        Some(match whole {
            Location::Value(Expr { kind: ExprKind::Tuple(fields), .. })
                if position < fields.len() && fields.iter().all(|it| self.is_stable(it)) =>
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
                let element = self.only_element(&slice, whole);
                return self.field(element, position, ty);
            }
            Location::Operand(_) | Location::Slice(_) => {
                return self.refuse_at(self.at, "this has no fields");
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
            return Some(Location::of(parts[position].clone()));
        }
        let Some(of) = whole.ty().filter(|_| position < super::expr::LONGEST_TUPLE) else {
            return self.refuse_at(span, super::expr::TUPLE_TOO_LONG);
        };
        let ty = self.derived(of, &format!("field{position}"));
        self.field(whole, position, ty)
    }

    /// The location as a slice, if the code so far shows that it is an array. It adds no statement.
    pub fn as_known_slice(&mut self, location: &Location) -> Option<Slice> {
        match location {
            Location::Slice(slice) => Some(slice.clone()),
            Location::Whole(slice, ty) if self.has(*ty, Fact::Array) => Some(slice.clone()),
            Location::Place(place) if self.has(place.ty, Fact::Array) => {
                self.as_slice(location.clone(), self.at)
            }
            _ => None,
        }
    }
}
