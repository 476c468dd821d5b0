//! Short ways to write code that has no checks.
//!
//! The passes call these hundreds of times, so inlining them would add seconds to a user's build.

use super::*;
use crate::operations::Kind;

impl Op {
    /// A primitive of the type `on`, with no checks and no overload.
    pub fn unchecked(primitive: Primitive, on: Ty, operands: Vec<Expr>) -> Self {
        Self { primitive, on, operands, sites: Vec::new(), overload: None, line: CallLine(None) }
    }
}

impl Expr {
    /// An expression of this type.
    pub fn new(ty: Ty, kind: ExprKind) -> Self {
        Self { ty, kind }
    }

    /// An integer literal.
    pub fn int(ty: Ty, value: usize) -> Self {
        Self::new(ty, ExprKind::Int(value as i128))
    }

    /// `true` or `false`.
    pub fn bool(value: bool) -> Self {
        Self::int(Ty::BOOL, value.into())
    }

    /// The literal whose bits are the low ones of a word.
    #[inline(never)]
    pub fn literal(ty: ScalarType, word: u64) -> Self {
        let kind = match ty.is_float() {
            true => ExprKind::Float(word as u32, word),
            false => ExprKind::Int(ty.integer(word)),
        };
        Self::new(Ty::Scalar(ty), kind)
    }

    /// The literal that a reduction leaves every other value unchanged with.
    #[inline(never)]
    pub(crate) fn neutral(ty: ScalarType, reduction: Reduction) -> Self {
        Self::literal(ty, ty.neutral(reduction))
    }

    /// An id or size of the work-item.
    pub fn id(id: Id, dimension: usize) -> Self {
        Self::new(Ty::USIZE, ExprKind::Id(id, dimension))
    }

    /// The length of an array parameter.
    pub fn len_of(array: ArrayId) -> Self {
        Self::new(Ty::USIZE, ExprKind::Len(ArrayRef::Param(array)))
    }

    /// What only a device knows.
    pub fn device(value: DeviceValue) -> Self {
        let ty = match value {
            DeviceValue::Faulted | DeviceValue::UpstreamFaulted => Ty::BOOL,
            DeviceValue::Header(HeaderField::LocalBins, _) => Ty::U64,
            DeviceValue::Header(..) | DeviceValue::StartedId(_) | DeviceValue::Thread(..) => {
                Ty::USIZE
            }
            DeviceValue::HeldFrom(_) | DeviceValue::HeldCount(_) | DeviceValue::Address(_) => {
                Ty::U32
            }
        };
        Self::new(ty, ExprKind::Device(value))
    }

    /// Applies a primitive of the type `on`, whose result is of that type or of a fixed one.
    #[inline(never)]
    pub fn op(primitive: Primitive, on: Ty, operands: Vec<Self>) -> Self {
        let ty = match primitive.definition().result {
            Kind::Fixed(fixed) => Ty::Scalar(fixed),
            _ => on,
        };
        Self::new(ty, ExprKind::Op(Op::unchecked(primitive, on, operands)))
    }

    /// Applies a primitive of this value's type to it alone.
    #[inline(never)]
    pub fn unary(self, primitive: Primitive) -> Self {
        Self::op(primitive, self.ty, vec![self])
    }

    /// Applies a primitive of this value's type to it and another.
    #[inline(never)]
    pub fn binary(self, primitive: Primitive, other: Self) -> Self {
        Self::op(primitive, self.ty, vec![self, other])
    }

    /// `self < other`.
    pub fn below(self, other: Self) -> Self {
        self.binary(Primitive::lt, other)
    }

    /// `self == other`.
    pub fn equals(self, other: Self) -> Self {
        self.binary(Primitive::eq, other)
    }

    /// `self && other`.
    #[inline(never)]
    pub fn and(self, other: Self) -> Self {
        match (self.as_int(), other.as_int()) {
            (Some(1), _) => other,
            (_, Some(1)) => self,
            _ => Self::new(Ty::BOOL, ExprKind::ShortCircuit(true, Box::new([self, other]))),
        }
    }

    /// `if self { then } else { otherwise }`.
    #[inline(never)]
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        match self.as_int() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self::new(then.ty, ExprKind::Select(Box::new([self, then, otherwise]))),
        }
    }

    /// This value where the condition holds, and elsewhere zero.
    #[inline(never)]
    pub fn only_if(self, condition: Self) -> Self {
        let zero = Self::new(self.ty, ExprKind::Zero);
        condition.select(self, zero)
    }

    /// `self as ty`.
    #[inline(never)]
    pub fn cast(self, ty: Ty) -> Self {
        match (self.as_int(), ty.scalar()) {
            _ if self.ty == ty => self,
            (Some(value), Some(to)) if to.is_int() && self.ty.scalar().is_some() => {
                Self::literal(to, value as u64)
            }
            _ => Self::new(ty, ExprKind::Cast(Box::new(self))),
        }
    }

    /// A field of a tuple.
    pub fn field(self, position: usize, ty: Ty) -> Self {
        Self::new(ty, ExprKind::Field(Box::new(self), position))
    }

    /// The value of an integer literal.
    pub fn as_int(&self) -> Option<i128> {
        match self.kind {
            ExprKind::Int(value) => Some(value),
            _ => None,
        }
    }
}

/// Each operator wraps, and leaves out an operand that changes nothing.
macro_rules! operators {
    ($($trait:ident $name:ident $neutral:expr),*) => {$(
        impl std::ops::$trait for Expr {
            type Output = Self;

            #[inline(never)]
            fn $name(self, other: Self) -> Self {
                let neutral: Option<i128> = $neutral;
                match neutral.is_some() && other.as_int() == neutral {
                    true => self,
                    false => self.binary(Primitive::$name, other),
                }
            }
        }

        impl std::ops::$trait<usize> for Expr {
            type Output = Self;

            #[inline(never)]
            fn $name(self, other: usize) -> Self {
                let other = Self::int(self.ty, other);
                std::ops::$trait::$name(self, other)
            }
        }
    )*};
}

operators!(Add add Some(0), Sub sub Some(0), Mul mul Some(1), Div div Some(1), Rem rem None);

impl std::ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Primitive::not)
    }
}

impl Place {
    /// The value that it holds, given its root's.
    pub fn within(&self, root: Expr) -> Expr {
        self.fields.iter().fold(root, |whole, (position, ty)| whole.field(*position, *ty))
    }

    /// A whole variable.
    pub fn variable(var: VarId, ty: Ty) -> Self {
        Self { root: Root::Var(var), fields: Vec::new(), ty }
    }
}

impl Element {
    /// An element whose index is known to be in bounds.
    #[inline(never)]
    pub fn unchecked(array: ArrayRef, ty: Ty, index: Expr) -> Self {
        Self { array, ty, fields: Vec::new(), index: Box::new(index), site: None, overload: None }
    }

    /// The type of the array's elements.
    pub fn whole(&self) -> Ty {
        self.fields.first().map_or(self.ty, |first| first.1)
    }

    /// Each step to its field: the position, and the type that it leads to.
    pub fn steps(&self) -> Vec<(usize, Ty)> {
        let reached = self.fields.iter().map(|it| it.1).skip(1).chain([self.ty]);
        self.fields.iter().map(|it| it.0).zip(reached).collect()
    }

    /// What stands for it in a variable that holds the whole element.
    pub(crate) fn held_in(&self, var: VarId) -> Place {
        Place { root: Root::Var(var), fields: self.steps(), ty: self.ty }
    }

    /// Its value.
    pub fn load(self) -> Expr {
        Expr::new(self.ty, ExprKind::Load(self))
    }
}

impl Steps {
    /// `for var in start..end`.
    pub fn range(var: VarId, start: Expr, end: Expr) -> Self {
        Self {
            var,
            start,
            end,
            inclusive: false,
            step: None,
            order: Order::Up,
            stops_at_fault: false,
            unroll: Unroll::Free,
        }
    }

    /// `for var in 0..count`.
    #[inline(never)]
    pub(crate) fn counting(var: VarId, count: Expr) -> Self {
        Self::range(var, Expr::int(count.ty, 0), count)
    }

    /// The same loop, which a driver is asked to unroll so.
    pub fn unrolled(self, unroll: Unroll) -> Self {
        Self { unroll, ..self }
    }

    /// Whether it is a plain `start..end`.
    pub fn is_plain(&self) -> bool {
        self.order == Order::Up && !self.inclusive && self.step.is_none()
    }
}

impl Atomic {
    /// An access with one operand and no fences, and a new variable for its result.
    #[inline(never)]
    pub(crate) fn relaxed(
        function: &mut Function,
        method: AtomicMethod,
        element: Element,
        operand: Expr,
    ) -> Self {
        let result = function.add_variable(None, element.ty, false);
        Self { result, method, element, operands: vec![operand], relaxed: true }
    }

    /// Adds such an access to a block, and gives the earlier value.
    #[inline(never)]
    pub(crate) fn add_to(self, block: &mut Block) -> Expr {
        let result = Expr::new(self.element.ty, ExprKind::Var(self.result));
        block.push(Stmt::Atomic(self));
        result
    }
}

impl Call {
    /// A call that a pass makes, which stands on no line and says nothing of its arguments.
    pub(crate) fn new(result: Option<VarId>, callee: usize, arguments: Vec<Argument>) -> Self {
        let (lanes, line, kind) = (CallLanes::Each, CallLine(None), CallKind::Function);
        Self { result, callee, arguments, depends: Vec::new(), lanes, line, kind }
    }
}

impl Stmt {
    /// A step that takes no values.
    pub(crate) fn fault(step: FaultStep) -> Self {
        Self::Fault(step, Vec::new())
    }

    /// An `if` with no `else`.
    #[inline(never)]
    pub fn when(condition: Expr, then: Block) -> Self {
        Self::If(condition, then, Block::new())
    }

    /// Adds the statement to a block. If it declares a variable, it assigns to that instead.
    #[inline(never)]
    pub fn into_assignment(mut self, function: &mut Function, block: &mut Block) {
        let Some(var) = self.declares() else { return block.push(self) };
        let ty = function.variables[var].ty;
        let value = match &mut self {
            Self::Let(_, value) => value.take().unwrap_or(Expr::new(ty, ExprKind::Zero)),
            Self::Call(Call { result: Some(result), .. })
            | Self::Collective(Collective { result: Some(result), .. })
            | Self::Atomic(Atomic { result, .. }) => {
                *result = function.add_variable(None, ty, false);
                let value = function.read(*result);
                block.push(self);
                value
            }
            _ => unreachable!("no other statement declares a variable"),
        };
        block.push(function.assign(var, value));
    }
}

impl Function {
    /// Makes a named variable that never changes, which a loop or a statement must then declare.
    #[inline(never)]
    pub(crate) fn add_named(&mut self, name: &str, ty: Ty) -> VarId {
        self.add_variable(Some(name.to_owned()), ty, false)
    }

    /// Declares a variable at the end of a block, and gives its value.
    #[inline(never)]
    pub fn declare(&mut self, block: &mut Block, name: &str, value: Expr) -> Expr {
        let var = self.add_variable((!name.is_empty()).then(|| name.to_owned()), value.ty, false);
        block.push(Stmt::Let(var, Some(value)));
        self.read(var)
    }

    /// Declares a variable that may change at the end of a block.
    #[inline(never)]
    pub fn declare_mut(&mut self, block: &mut Block, name: &str, value: Expr) -> VarId {
        let var = self.add_variable(Some(name.to_owned()), value.ty, true);
        block.push(Stmt::Let(var, Some(value)));
        var
    }

    /// `var = value`.
    #[inline(never)]
    pub fn assign(&self, var: VarId, value: Expr) -> Stmt {
        Stmt::Assign(self.place(var), value)
    }
}
