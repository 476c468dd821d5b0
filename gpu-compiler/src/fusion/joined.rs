//! Puts the code of several kernels in one program, whose kernel has all their values and arrays.

use super::Recipe;
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::returns;
use crate::passes::typed::simplify;
use crate::{Kernel, ScalarType, Type};

pub struct Joined {
    /// The helpers and the types, without the kernel.
    pub program: Program,
    /// Its arrays are the group's. It has no body, and only the members' values for parameters.
    pub main: Function,
    /// Each member's, with no `return`.
    bodies: Vec<Block>,
    pub first_sites: Vec<SiteId>,
    /// A zero that no compiler can see.
    zero: VarId,
}

/// What a member's own numbers stand for.
struct Moved {
    types: Vec<Ty>,
    callees: Vec<usize>,
    first_site: SiteId,
    first_constant: usize,
    first_variable: VarId,
}

impl Renumber for Moved {
    fn ty(&mut self, ty: Ty) -> Ty {
        if let Ty::Aggregate(at) = ty { self.types[at] } else { ty }
    }

    fn variable(&mut self, var: VarId) -> VarId {
        self.first_variable + var
    }

    fn site(&mut self, site: SiteId) -> Option<SiteId> {
        Some(self.first_site + site)
    }

    fn constant(&mut self, constant: usize) -> usize {
        self.first_constant + constant
    }

    fn callee(&mut self, callee: usize) -> usize {
        self.callees[callee]
    }
}

impl Joined {
    pub fn of(kernels: &[&Kernel], recipe: &Recipe) -> Self {
        let ends = [kernels.first(), kernels.last()].map(|it| it.map_or("", |it| it.name()));
        let mut main = Function { name: ends.join("_to_"), ..Function::default() };
        let zero = main.add_named("zero", Ty::Scalar(ScalarType::F32));
        let (program, bodies, first_sites) = Default::default();
        let mut joined = Self { program, main, bodies, first_sites, zero };
        for (kernel, arrays) in kernels.iter().zip(&recipe.bindings) {
            joined.add(&kernel.program, arrays);
        }
        let lens =
            recipe.lens.iter().enumerate().map(|(id, len)| (Expr::len_of(id), exprs::size(*len)));
        let mut numbers = Vec::from_iter(lens);
        for (var, words) in joined.main.value_params().zip(&recipe.values) {
            let (value, program) = (joined.main.read(var), &mut joined.program);
            let ty = program.type_of(value.ty);
            numbers.extend(words.clone().map(|it| (value, program.literal(&ty, it))));
        }
        for body in &mut joined.bodies {
            numbers.iter().for_each(|(atom, number)| exprs::substitute_all(body, atom, number));
        }
        joined
    }

    /// The group's arrays are numbered in the order of their first uses.
    fn add(&mut self, member: &Program, arrays: &[ArrayId]) {
        let mut moved = self.add_helpers(member);
        let mut own = member.main().clone();
        returns::remove(&mut own);
        moved.first_variable = self.main.variables.len();
        moved.function(&mut own);
        self.main.variables.extend(own.variables.iter().cloned());
        for (array, &id) in own.arrays.iter().zip(arrays) {
            self.main.arrays.extend((id == self.main.arrays.len()).then(|| array.clone()));
        }
        // A body may change its values, and may be copied.
        let mut body = Block::new();
        for var in own.value_params().map(|it| moved.variable(it)) {
            let Variable { name, ty, .. } = self.main.variables[var].clone();
            let param = self.main.add_value_param(name, ty);
            body.push(Stmt::Let(var, Some(self.main.read(param))));
        }
        body.append(&mut own.body);
        renumber_arrays(&mut body, &|id| arrays[id]);
        self.bodies.push(body);
        self.first_sites.push(moved.first_site);
    }

    /// Adds all of a program but its kernel.
    fn add_helpers(&mut self, member: &Program) -> Moved {
        let program = &mut self.program;
        let mut moved = Moved {
            types: member.types.iter().map(|it| program.intern(it)).collect(),
            callees: Vec::new(),
            first_site: program.sites.len(),
            first_constant: program.constants.len(),
            first_variable: 0,
        };
        for site in &member.sites {
            let origin = moved.first_site + site.origin;
            program.sites.push(Site { ty: moved.ty(site.ty), origin, ..site.clone() });
        }
        for constant in &member.constants {
            program.constants.push(Constant { ty: moved.ty(constant.ty), ..constant.clone() });
        }
        let helpers = &member.functions[..member.functions.len() - 1];
        for (helper, is_reached) in helpers.iter().zip(member.reached()) {
            moved.callees.push(program.functions.len());
            if is_reached {
                let mut helper = helper.clone();
                moved.function(&mut helper);
                program.functions.push(helper);
            }
        }
        moved
    }

    pub fn take_body(&mut self, member: usize) -> Block {
        std::mem::take(&mut self.bodies[member])
    }

    /// The same without its checks, which must be proved.
    pub fn take_unchecked(&mut self, member: usize) -> Block {
        let mut body = self.take_body(member);
        simplify::keep_only_in(&mut body, &[]);
        body
    }

    /// Adds a `#[local]` array of this length, with the name and the elements of another.
    pub fn add_local(&mut self, like: ArrayId, len: usize) -> ArrayId {
        let Array { name, element, .. } = self.main.arrays[like].clone();
        let whole = self.program.intern(&Type::Array(Box::new(self.program.type_of(element)), len));
        self.main.arrays.push(Array { name, element, role: Role::Local(whole) });
        self.main.arrays.len() - 1
    }

    /// Has each access to an array use the variable that holds its element.
    pub fn hold_in(&mut self, holder: VarId, array: ArrayId, block: &mut Block) {
        rewrite_stmts(block, &mut |stmt, block| {
            block.push(match stmt {
                Stmt::Store(element, value) if element.array == ArrayRef::Param(array) => {
                    Stmt::Assign(element.held_in(holder), value)
                }
                other => other,
            })
        });
        rewrite_exprs(block, &mut |expr| {
            if let Some(element) = load_of(expr, array) {
                *expr = self.loaded(holder, element);
            }
        });
    }

    /// What a load of an element gives, if a variable holds that element. A driver that could see where
    /// the value comes from might work out `exp` of a constant itself, and get other bits.
    pub fn loaded(&mut self, holder: VarId, element: &Element) -> Expr {
        self.hidden(element.held_in(holder).within(self.main.read(holder)))
    }

    fn hidden(&mut self, value: Expr) -> Expr {
        match self.program.type_of(value.ty) {
            Type::Scalar(_) => {
                let ty = value.ty;
                let [word, zero] =
                    [value, self.main.read(self.zero)].map(|it| it.unary(Primitive::to_word));
                Expr::op(Primitive::from_word, ty, vec![word.binary(Primitive::xor, zero)])
            }
            Type::Tuple(fields, _) => {
                let hide = |(position, field): (usize, &Type)| {
                    let field = value.clone().field(position, self.program.intern(field));
                    self.hidden(field)
                };
                Expr::new(value.ty, ExprKind::Tuple(fields.iter().enumerate().map(hide).collect()))
            }
            Type::Array(..) => value,
        }
    }

    /// Gives the kernel its body, which asks at most for the lengths of the removed arrays.
    pub fn finish(self, mut body: Block, recipe: &Recipe) -> Program {
        let Self { mut program, mut main, zero, .. } = self;
        main.params.push(Param::Value(zero));
        let mut positions = Vec::new();
        for (id, array) in std::mem::take(&mut main.arrays).into_iter().enumerate() {
            positions.push(main.arrays.len());
            if recipe.is_removed.get(id) == Some(&true) {
                let len = main.add_value_param(Some("len".to_owned()), Ty::USIZE);
                exprs::substitute_all(&mut body, &Expr::len_of(id), &main.read(len));
                continue;
            }
            let writes = |stmt: &Stmt| stmt.arrays().contains(&(&ArrayRef::Param(id), true));
            let role = match array.role {
                Role::Read | Role::Write if any_stmt(&body, &writes) => Role::Write,
                Role::Write => Role::Read,
                other => other,
            };
            main.add_array(array.name, array.element, role);
        }
        renumber_arrays(&mut body, &|id| positions[id]);
        program.functions.push(Function { body, ..main });
        program
    }
}

/// The element that an expression loads, if it is of this array.
pub fn load_of(expr: &Expr, array: ArrayId) -> Option<&Element> {
    match &expr.kind {
        ExprKind::Load(element) if element.array == ArrayRef::Param(array) => Some(element),
        _ => None,
    }
}

/// Changes each element of an array that is loaded or stored.
pub fn rewrite_elements_of(
    block: &mut Block,
    array: ArrayId,
    change: &mut dyn FnMut(&mut Element),
) {
    rewrite_elements(block, &mut |element| {
        if element.array == ArrayRef::Param(array) {
            change(element)
        }
    });
}
