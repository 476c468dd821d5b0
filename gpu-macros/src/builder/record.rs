//! Values of structs, enums and `Option`s, whose fields are known only by name until linking.

use super::Builder;
use crate::ir::{Block, Computed, Expr, ExprKind, FIRST_MEMBER, Member, Stmt, Ty};
use gpu_compiler::ScalarType;

impl Builder {
    pub fn member(&mut self, of: Ty, variant: String, name: String) -> usize {
        let (members, types) = (&mut self.tables.members, &self.tables.types);
        let known = members
            .iter()
            .position(|it| types.are_same(it.of, of) && it.variant == variant && it.name == name);
        self.tables.has_alternatives = true;
        FIRST_MEMBER
            + known.unwrap_or_else(|| {
                members.push(Member { of, variant, name });
                members.len() - 1
            })
    }

    /// The position of the field that says which variant a value is, and what it says for this one.
    pub fn variant(&mut self, of: Ty, name: &str) -> (usize, Expr) {
        let (position, ty) =
            (self.member(of, String::new(), String::new()), self.known_type(ScalarType::U32));
        (position, self.computed(Computed::Variant(of, name.to_owned()), ty))
    }

    /// `base`, with other values in some fields.
    pub fn record(&mut self, base: Expr, fields: Vec<(usize, Expr)>) -> Expr {
        self.tables.has_alternatives = true;
        let (positions, values): (Vec<usize>, Vec<Expr>) =
            fields.into_iter().map(|(at, value)| (at, self.settle(value))).unzip();
        let base = self.settle(base);
        Expr::new(base.ty, ExprKind::Record(positions, [base].into_iter().chain(values).collect()))
    }

    /// The struct or variant of this name.
    pub fn construct(&mut self, base: Expr, variant: &str, fields: Vec<(String, Expr)>) -> Expr {
        let mut given = vec![self.variant(base.ty, variant)];
        given.extend(
            fields
                .into_iter()
                .map(|(name, value)| (self.member(base.ty, variant.to_owned(), name), value)),
        );
        self.record(base, given)
    }

    pub fn pair(&mut self, halves: [Expr; 2]) -> Expr {
        Expr::new(self.pair_type(halves[0].ty, halves[1].ty), ExprKind::Tuple(halves.into()))
    }

    /// An `Option` that is `some` if the condition holds, and else `None`. `filling` computes `some`.
    pub fn some_if(&mut self, condition: Expr, mut filling: Block, some: Expr) -> Expr {
        let whole = self.temporary_of(Expr::new(some.ty, ExprKind::Zero));
        filling.push(Stmt::Assign(whole.clone(), some));
        self.push(Stmt::when(condition, filling));
        self.place_value(&whole)
    }

    /// `Some(payload)`, as one value.
    pub fn some_value(&mut self, payload: Expr) -> Expr {
        let (ty, one) = (self.derived(payload.ty, "optional"), self.literal(ScalarType::U32, 1));
        self.name_fields(ty, [one.ty, payload.ty]);
        self.record(Expr::new(ty, ExprKind::Zero), vec![(0, one), (1, payload)])
    }
}
