//! Where a value is: in a temporary, a variable, an element or a slice.

use super::Builder;
use super::operand::Operand;
use crate::ir::{ArrayId, ArrayRef, Element, Expr, Place, Root, Ty, VarId};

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

/// An array inside an element is used through a copy. This is the original, to which each store to
/// the copy is written back.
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

    /// The variable or the array that a store to it changes.
    pub fn changed(&self) -> Option<ArrayRef> {
        match self {
            Self::Value(_) => None,
            Self::Operand(holder) => {
                let first = holder.clone().leaves().first().map(|it| (it.variable(), it.ty))?;
                Some(ArrayRef::Place(Place::variable(first.0?, first.1)))
            }
            Self::Place(place) => Some(ArrayRef::Place(place.clone())),
            Self::Element(_, Some(home)) | Self::Slice(Slice { home: Some(home), .. }) => {
                home.changed()
            }
            Self::Element(Element { array, .. }, _)
            | Self::Slice(Slice { array, .. })
            | Self::Whole(Slice { array, .. }, _) => Some(array.clone()),
        }
    }
}

impl Builder {
    pub fn whole_array(&self, id: ArrayId) -> Slice {
        Slice {
            array: ArrayRef::Param(id),
            element: self.function.arrays[id].element,
            window: None,
            home: None,
        }
    }

    pub fn place_as_array(&mut self, place: Place, element: Ty) -> Slice {
        if let Root::Const(id) = place.root {
            self.tables.constants[id].is_table = true;
        }
        Slice { array: ArrayRef::Place(place), element, window: None, home: None }
    }

    /// The elements of the value at a place. One that is no array is its own only element.
    pub fn place_as_elements(&mut self, place: Place) -> Slice {
        let element = self.derived(place.ty, "element");
        self.place_as_array(place, element)
    }

    /// What lies behind any references.
    pub fn pointee(&mut self, mut location: Location) -> Location {
        while let Location::Operand(Operand::Reference(target, _)) = location {
            location = self.pinned(*target);
        }
        location
    }

    /// The same location, whatever later statements do.
    pub fn pinned(&mut self, mut location: Location) -> Location {
        for leaf in location.leaves() {
            *leaf = self.settle(leaf.clone());
        }
        location
    }

    /// Makes a `Whole` its only element, if its type is known to be no array.
    pub fn narrowed(&mut self, location: Location) -> Location {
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
        self.element_in(slice, zero, self.span)
    }
}
