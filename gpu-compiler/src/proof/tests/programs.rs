//! Random programs. Each function takes a `usize`, an `i32`, an input and an output, and a helper
//! gives a pair of those two types.

use super::arithmetic::guards;
use crate::ScalarType::{self, I8, I32, U8, U32, Usize};
use crate::Type;
use crate::analysis::{is_float, mark_dependencies};
use crate::ir::*;
use crate::operations::{Kind, Primitive};

const INTEGERS: [ScalarType; 6] = [Usize, Usize, I32, U8, I8, U32];
const FIELDS: [Ty; 2] = [Ty::USIZE, Ty::Scalar(I32)];
const PAIR: Ty = Ty::Aggregate(0);
const BYTE: Ty = Ty::Scalar(U8);

/// A linear congruential generator with its output mixed.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(0x1405_7B7E_F767_814F);
        ((self.0 ^ self.0 >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 33) as usize % count
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

struct Maker<'a> {
    random: &'a mut Random,
    program: &'a mut Program,
    function: Function,
    scope: Vec<VarId>,
    /// The ids that the function may ask for.
    ids: &'a [Id],
    is_debug: bool,
}

pub fn program(random: &mut Random) -> Program {
    let mut program = Program::default();
    program.intern(&Type::tuple(vec![Type::Scalar(Usize), Type::Scalar(I32)]));
    let (is_debug, helpers) = (random.below(2) == 0, random.pick(&[0, 0, 1, 2]));
    let ids = [
        Id::Global,
        Id::Global,
        Id::Global,
        Id::Global,
        Id::GlobalSize,
        Id::Pass,
        Id::Local,
        Id::Local,
        Id::Group,
        Id::LocalSize,
        Id::Groups,
    ];
    let ids = &ids[..random.pick(&[1, 6, 6, 11])];
    for is_helper in (0..=helpers).map(|number| number < helpers) {
        let mut function = Function { result: is_helper.then_some(PAIR), ..Function::default() };
        for ty in FIELDS {
            function.add_value_param(None, ty);
        }
        function.add_array("input".to_owned(), BYTE, Role::Read);
        function.add_array("output".to_owned(), BYTE, Role::Write);
        let ids = if is_helper { &[] } else { ids };
        let mut maker =
            Maker { random, program: &mut program, function, scope: vec![0, 1], ids, is_debug };
        let mut body = Vec::from_iter(
            (0..1 + maker.random.below(3)).map(|_| maker.stmt(2 - usize::from(is_helper), false)),
        );
        body.extend(is_helper.then(|| maker.leave()));
        let mut function = Function { body, ..maker.function };
        mark_dependencies(&mut function, &mut program.sites, &is_float, &|_| false);
        program.functions.push(function);
    }
    program
}

impl Maker<'_> {
    fn site(&mut self, ty: Ty, predicate: Option<Primitive>) -> SiteId {
        let (file, message, origin) = (String::new(), String::new(), self.program.sites.len());
        self.program.sites.push(Site {
            text: None,
            file,
            line: 0,
            message,
            ty,
            predicate,
            debug_only: false,
            depends: Depends::DATA,
            origin,
            call: CallLine(None),
        });
        origin
    }

    fn op(&mut self, primitive: Primitive, operands: Vec<Expr>) -> Expr {
        let (on, is_debug) = (operands[0].ty, self.is_debug);
        let scalar = on.scalar().unwrap();
        let guards = guards(primitive)
            .iter()
            .filter(|(it, debug_only)| (is_debug || !debug_only) && it.can_hold(scalar));
        let sites = guards.map(|(predicate, _)| self.site(on, Some(*predicate))).collect();
        let ty = self.program.intern(&primitive.definition().result.of(scalar));
        Expr::new(ty, ExprKind::Op(Op { sites, ..Op::unchecked(primitive, on, operands) }))
    }

    /// A helper has its first parameter in place of an id.
    fn id(&mut self, dimension: usize) -> Expr {
        match self.ids {
            [] => self.function.read(0),
            ids => Expr::id(self.random.pick(ids), dimension),
        }
    }

    /// A value that cannot fault, and that cannot change unless `may_change`.
    fn leaf(&mut self, ty: Ty, may_change: bool) -> Expr {
        let var = self.random.pick(&self.scope);
        let value = match self.random.below(10) {
            0..=2 => return Expr::int(ty, self.random.pick(&[0, 1, 1, 2, 3, 4, 7, 8, 100])),
            3 | 4 => self.id(0),
            5 => self.id(1),
            6 => Expr::len_of(self.random.below(2)),
            _ if self.function.variables[var].mutable && !may_change => self.function.read(0),
            at if self.function.variables[var].ty == PAIR => {
                self.function.read(var).field(at % 2, FIELDS[at % 2])
            }
            _ => self.function.read(var),
        };
        value.cast(ty)
    }

    fn any_type(&mut self) -> Ty {
        Ty::Scalar(self.random.pick(&INTEGERS))
    }

    fn integer(&mut self, ty: Ty, depth: usize) -> Expr {
        use Primitive::{add, mul, sub, swap_bytes};
        let (Some(depth), other) = (depth.checked_sub(1), self.any_type()) else {
            return self.leaf(ty, true);
        };
        let on = ty.scalar().unwrap();
        let known = Primitive::ALL
            .iter()
            .filter(|it| it.is_bounded() && !it.is_comparison() && it.family() & on.family() != 0);
        let known: Vec<Primitive> = known.copied().collect();
        let primitive = match self.random.below(16) {
            0 | 1 => return self.integer(other, depth).cast(ty),
            2 => return self.element(0, depth).load().cast(ty),
            3 => return self.leaf(ty, true),
            4 => return self.condition(0).cast(ty),
            5..=7 => self.random.pick(&[add, add, add, sub, sub, mul, mul, swap_bytes]),
            _ => self.random.pick(&known),
        };
        let operands = primitive.definition().params.iter().enumerate().map(|(at, kind)| {
            let ty = match kind {
                Kind::Fixed(fixed) => Ty::Scalar(*fixed),
                Kind::Count => other,
                _ => ty,
            };
            self.integer(ty, if at == 0 { depth } else { depth / 2 })
        });
        let mut operands: Vec<Expr> = operands.collect();
        if primitive == Primitive::guard {
            // A guard by its array's own length would be merged into the element's site.
            operands[1] = self.op(Primitive::max, vec![operands[1].clone(), Expr::literal(on, 0)]);
        }
        self.op(primitive, operands).cast(ty)
    }

    fn condition(&mut self, depth: usize) -> Expr {
        use Primitive::{and, eq, ge, gt, le, lt, ne, or};
        let (ty, choice) = (self.any_type(), self.random.below(if depth == 0 { 1 } else { 6 }));
        match choice {
            3 => Expr::new(
                Ty::BOOL,
                ExprKind::ShortCircuit(
                    self.random.below(2) == 0,
                    Box::new([self.condition(depth - 1), self.condition(0)]),
                ),
            ),
            4 => !self.condition(depth - 1),
            5 => self.condition(depth - 1).binary(self.random.pick(&[and, or]), self.condition(0)),
            _ => self
                .integer(ty, depth.min(1))
                .binary(self.random.pick(&[lt, le, gt, ge, eq, ne]), self.leaf(ty, true)),
        }
    }

    /// Half of all indices are sums of multiples, as real ones are.
    fn element(&mut self, array: ArrayId, depth: usize) -> Element {
        let index = if self.random.below(2) == 0 {
            self.integer(Ty::USIZE, depth)
        } else {
            (0..1 + self.random.below(2)).fold(self.leaf(Ty::USIZE, true), |index, dimension| {
                let scaled = vec![
                    self.id(dimension),
                    Expr::int(Ty::USIZE, self.random.pick(&[1, 1, 2, 4, 5, 8])),
                ];
                let sides = vec![self.op(Primitive::mul, scaled), index];
                self.op(Primitive::add, sides)
            })
        };
        Element { site: Some(self.site(Ty::USIZE, None)), ..self.function.element(array, index) }
    }

    fn declare(&mut self, ty: Ty, mutable: bool) -> VarId {
        self.scope.push(self.function.add_variable(None, ty, mutable));
        self.function.variables.len() - 1
    }

    fn pair(&mut self) -> Vec<Expr> {
        FIELDS
            .map(|ty| {
                let depth = self.random.below(2);
                self.integer(ty, depth)
            })
            .into()
    }

    fn leave(&mut self) -> Stmt {
        Stmt::Return(self.function.result.map(|_| Expr::new(PAIR, ExprKind::Tuple(self.pair()))))
    }

    fn call(&mut self) -> Stmt {
        let lent =
            |id| Argument::Array { array: ArrayRef::Param(id), element: BYTE, mutable: id == 1 };
        let arguments =
            self.pair().into_iter().map(Argument::Value).chain([0, 1].map(lent)).collect();
        let (result, callee) =
            (Some(self.declare(PAIR, false)), self.random.below(self.program.functions.len()));
        Stmt::Call(Call::new(result, callee, arguments))
    }

    fn assignment(&mut self, var: VarId) -> Stmt {
        use Primitive::{add, div, mul, sub};
        let (mut place, mut old) = (self.function.place(var), self.function.read(var));
        if place.ty == PAIR {
            let at = self.random.below(3);
            let Some(&ty) = FIELDS.get(at) else {
                return Stmt::Assign(place, Expr::new(PAIR, ExprKind::Tuple(self.pair())));
            };
            (place, old) = (Place { fields: vec![(at, ty)], ty, ..place }, old.field(at, ty));
        }
        let (primitive, sides) =
            (self.random.pick(&[add, sub, div, mul]), vec![old, self.leaf(place.ty, true)]);
        Stmt::Assign(place, self.op(primitive, sides))
    }

    fn block(&mut self, depth: usize, in_loop: bool) -> Block {
        let outer = self.scope.len();
        let block = (0..1 + self.random.below(3)).map(|_| self.stmt(depth, in_loop)).collect();
        self.scope.truncate(outer);
        block
    }

    fn for_loop(&mut self, ty: Ty, depth: usize) -> Stmt {
        let [start, end] = [0; 2].map(|_| self.leaf(ty, false));
        let step = (self.random.below(3) == 0).then(|| self.leaf(Ty::USIZE, false));
        let (inclusive, order) = (
            self.random.below(3) == 0,
            self.random.pick(&[Order::Up, Order::Up, Order::Down, Order::DownToStart]),
        );
        let (var, body) = (self.declare(ty, false), self.block(depth, true));
        self.scope.pop();
        Stmt::For(Steps { step, inclusive, order, ..Steps::range(var, start, end) }, body)
    }

    fn stmt(&mut self, depth: usize, in_loop: bool) -> Stmt {
        if !self.program.functions.is_empty() && self.random.below(4) == 0 {
            return self.call();
        }
        let (ty, var) = (self.any_type(), self.random.pick(&self.scope));
        let value = match self.random.below(if depth == 0 { 9 } else { 15 }) {
            0 | 1 => self.integer(ty, 2),
            2 => Expr::new(PAIR, ExprKind::Tuple(self.pair())),
            3..=5 if self.function.variables[var].mutable => return self.assignment(var),
            6 if depth == 0 && self.random.below(2) == 0 => {
                return match self.random.below(3) {
                    0 if in_loop => Stmt::Break,
                    1 => Stmt::Fail(self.site(Ty::BOOL, None), Vec::new()),
                    _ => self.leave(),
                };
            }
            7 => {
                let array = self.random.below(2);
                self.element(array, 2).load()
            }
            9..=11 => {
                let (condition, then) = (self.condition(2), self.block(depth - 1, in_loop));
                let otherwise = (self.random.below(2) == 0).then(|| self.block(0, in_loop));
                return Stmt::If(condition, then, otherwise.unwrap_or_default());
            }
            12 => return Stmt::While(self.condition(1), self.block(depth - 1, true)),
            13 | 14 => return self.for_loop(ty, depth - 1),
            _ => return Stmt::Store(self.element(1, 2), Expr::int(BYTE, 1)),
        };
        let mutable = self.random.below(3) > 0;
        Stmt::Let(self.declare(value.ty, mutable), Some(value))
    }
}
