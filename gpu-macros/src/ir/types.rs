//! Which expressions must have the same type, and where rustc can be asked for each type.
//!
//! Nothing is inferred here. The operands of `a + b` are put in one class, and one node of each
//! class tells rustc's answer for all of them.
//!
//! While a function is lowered, a `Ty::Slot` is a node. [`Slots`] then renumbers it by its class.

use super::{Renumber, Ty};
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, Span, TokenStream};

fn node(ty: Ty) -> usize {
    let Ty::Slot(node) = ty else { unreachable!("lowering names every type by a node") };
    node
}

/// How a node can tell the type of its class.
#[derive(Clone)]
pub enum Origin {
    /// It cannot. A class with no other node is `()`.
    Open,
    /// A primitive that the language fixes, such as `usize` for an index.
    Known(ScalarType),
    /// An expression for a slot that already has the type.
    Given(TokenStream),
    /// The witness wraps the syntax node with this address.
    Witness(usize, Span),
    /// A method of another class's slot, such as `element`. It takes the slots of any further
    /// classes, and then these tokens.
    Derived(Vec<Ty>, Ident, TokenStream),
}

impl Origin {
    fn rank(&self) -> u8 {
        match self {
            Self::Known(_) => 0,
            Self::Given(_) => 1,
            Self::Witness(..) | Self::Derived(..) => 2,
            Self::Open => 3,
        }
    }
}

/// What the code so far shows of a class.
#[derive(Clone, Copy)]
pub enum Fact {
    /// It looks like a float. Only speed depends on this.
    Float,
    /// It has `+` or its kin applied to it.
    Arithmetic,
    /// It is a primitive, or a generic parameter that can only be one.
    Scalar,
    /// It is an array, or a reference to an array or a slice.
    Array,
    /// It has an index that an array may have.
    Indexed,
    /// A function gave it whose name ends in `_mut`, so it looks like a `&mut`.
    Mutable,
    /// It is no reference.
    Direct,
    /// It is no reference, and holds none.
    Owned,
}

/// One expression's type, in a union-find of the classes.
struct Node {
    parent: usize,
    origin: Origin,
    /// A bit for each [`Fact`].
    facts: u8,
    /// The primitive that the code names it as.
    named: Option<ScalarType>,
    /// Whether only a check asks for it, so that no code needs its type.
    is_for_a_check: bool,
}

#[derive(Default)]
pub struct Types {
    nodes: Vec<Node>,
    /// The known parts of types: the whole, the part's name, and the part.
    parts: Vec<(Ty, String, Ty)>,
    /// Two different known types met, so rustc will refuse the witness.
    conflict: bool,
}

impl Types {
    pub fn add(&mut self, origin: Origin) -> Ty {
        let known = if let Origin::Known(scalar) = origin { Some(scalar) } else { None };
        let parent = self.nodes.len();
        self.nodes.push(Node { parent, origin, facts: 0, named: None, is_for_a_check: false });
        known.inspect(|scalar| self.note_primitive(Ty::Slot(parent), *scalar));
        Ty::Slot(parent)
    }

    /// Notes that the code names the type as this primitive.
    pub fn note_primitive(&mut self, ty: Ty, scalar: ScalarType) {
        self.note(ty, Fact::Scalar);
        let root = self.root(ty);
        self.nodes[root].named = Some(scalar);
        if scalar.is_float() {
            self.note(ty, Fact::Float);
        }
    }

    pub fn named(&self, ty: Ty) -> Option<ScalarType> {
        self.nodes[self.root(ty)].named
    }

    /// A node that asks rustc for a type which a check then compares with another.
    pub fn add_for_a_check(&mut self, origin: Origin) -> Ty {
        let ty = self.add(origin);
        self.nodes[node(ty)].is_for_a_check = true;
        ty
    }

    pub fn has_part(&self, whole: Ty, name: &str) -> bool {
        self.parts.iter().any(|(of, its, _)| its == name && self.are_same(*of, whole))
    }

    /// The part of this name, which is made of `origin` unless it is known.
    pub fn part(&mut self, whole: Ty, name: &str, origin: impl FnOnce() -> Origin) -> Ty {
        let known = self.parts.iter().find(|(of, its, _)| its == name && self.are_same(*of, whole));
        known.map(|it| it.2).unwrap_or_else(|| {
            let part = self.add(origin());
            self.name_part(whole, name.to_owned(), part);
            part
        })
    }

    pub fn name_part(&mut self, whole: Ty, name: String, part: Ty) {
        self.parts.push((whole, name, part));
    }

    pub fn are_same(&self, a: Ty, b: Ty) -> bool {
        self.root(a) == self.root(b)
    }

    /// Whether nothing tells the type, as of a value that is never made.
    pub fn is_open(&self, ty: Ty) -> bool {
        matches!(self.nodes[self.root(ty)].origin, Origin::Open)
    }

    pub fn known(&mut self, ty: ScalarType) -> Ty {
        let found = self.nodes.iter().position(|m| matches!(m.origin, Origin::Known(n) if n == ty));
        found.map_or_else(|| self.add(Origin::Known(ty)), Ty::Slot)
    }

    /// The class's representative.
    fn root(&self, ty: Ty) -> usize {
        let mut at = node(ty);
        while self.nodes[at].parent != at {
            at = self.nodes[at].parent;
        }
        at
    }

    /// Joins two classes. Gives the origin of the one that the other now answers for.
    pub fn unify(&mut self, a: Ty, b: Ty) -> Option<Origin> {
        let mut roots = [self.root(a), self.root(b)];
        roots.sort_by_key(|&root| (self.nodes[root].origin.rank(), root));
        let [kept, joined] = roots;
        if kept == joined {
            return None;
        }
        if matches!(self.nodes[joined].origin, Origin::Known(_)) {
            self.conflict = true;
            return None;
        }
        self.nodes[joined].parent = kept;
        self.nodes[kept].facts |= self.nodes[joined].facts;
        self.nodes[kept].named = self.nodes[kept].named.or(self.nodes[joined].named);
        Some(self.nodes[joined].origin.clone())
    }

    pub fn note(&mut self, ty: Ty, fact: Fact) {
        let root = self.root(ty);
        self.nodes[root].facts |= 1 << fact as u8;
    }

    pub fn has(&self, ty: Ty, fact: Fact) -> bool {
        self.nodes[self.root(ty)].facts >> fact as u8 & 1 != 0
    }

    /// Numbers the classes, each after the one that it is derived from.
    pub fn slots(&self) -> Slots {
        let mut slots = Slots {
            of_node: vec![usize::MAX; self.nodes.len()],
            origins: Vec::new(),
            facts: Vec::new(),
            for_checks: Vec::new(),
            checks: Vec::new(),
            consistent: !self.conflict,
        };
        for (at, node) in self.nodes.iter().enumerate() {
            slots.of_node[at] = self.number(Ty::Slot(at), &mut slots, 0);
            if let Origin::Given(slot) = &node.origin
                && node.parent != at
            {
                slots.checks.push(slot.clone());
            }
        }
        slots
    }

    fn number(&self, ty: Ty, slots: &mut Slots, depth: usize) -> usize {
        let root = self.root(ty);
        let mut origin = self.nodes[root].origin.clone();
        if let (Origin::Derived(from, ..), usize::MAX) = (&origin, slots.of_node[root]) {
            if depth > self.nodes.len().min(256) {
                // A type that contains itself.
                slots.consistent = false;
                origin = Origin::Open;
            } else {
                for from in from {
                    self.number(*from, slots, depth + 1);
                }
            }
        }
        if slots.of_node[root] == usize::MAX {
            slots.of_node[root] = slots.origins.len();
            slots.origins.push(origin);
            slots.facts.push(self.nodes[root].facts);
            slots.for_checks.push(self.nodes[root].is_for_a_check);
        }
        slots.of_node[root]
    }
}

/// The classes, numbered. The unit and the CPU bodies share these numbers.
pub struct Slots {
    of_node: Vec<usize>,
    pub origins: Vec<Origin>,
    /// A bit for each [`Fact`] of each slot.
    facts: Vec<u8>,
    /// Whether only a check asks for each slot, so that no code needs its type.
    pub for_checks: Vec<bool>,
    /// Expressions that rustc must check, and that fill no slot.
    pub checks: Vec<TokenStream>,
    /// If not, the function has a type error, which is rustc's to report.
    pub consistent: bool,
}

impl Slots {
    /// The slot of a node.
    pub fn of(&self, ty: Ty) -> usize {
        self.of_node[node(ty)]
    }

    fn has_any(&self, slot: usize, facts: &[Fact]) -> bool {
        facts.iter().any(|it| self.facts[slot] & (1 << *it as u8) != 0)
    }

    /// Whether a renumbered type is known to be a primitive.
    pub fn is_scalar(&self, ty: Ty) -> bool {
        match ty {
            Ty::Slot(slot) => self.has_any(slot, &[Fact::Scalar]),
            _ => ty.scalar().is_some(),
        }
    }

    /// Whether a renumbered type is known to hold no reference.
    pub fn is_owned(&self, ty: Ty) -> bool {
        !matches!(ty, Ty::Slot(slot) if !self.has_any(slot, &[Fact::Scalar, Fact::Owned]))
    }

    /// Whether a renumbered type may be a reference.
    pub fn may_be_reference(&self, ty: Ty) -> bool {
        let Ty::Slot(slot) = ty else { return false };
        !self.has_any(slot, &[Fact::Scalar, Fact::Direct, Fact::Owned])
            && !matches!(self.origins[slot], Origin::Open)
    }

    /// Whether a renumbered type looks like a float.
    pub fn looks_float(&self, ty: Ty) -> bool {
        match ty {
            Ty::Slot(slot) => self.has_any(slot, &[Fact::Float]),
            _ => ty.scalar().is_some_and(|it| it.is_float()),
        }
    }
}

impl Renumber for &Slots {
    fn ty(&mut self, ty: Ty) -> Ty {
        match self.origins[self.of(ty)] {
            Origin::Known(scalar) => Ty::Scalar(scalar),
            _ => Ty::Slot(self.of(ty)),
        }
    }
}
