//! How a kernel uses each array that it may write, whatever the launch.

use super::Kernel;
use crate::Type;
use crate::analysis::{Definitions, Updates};
use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::Set;

const LINEAR: &[Primitive] = {
    use Primitive::*;
    &[add, offset, sub, mul, guard]
};
/// With these, a row may also be packed into bits, wrap around or be cut short.
const STEPPING: &[Primitive] = {
    use Primitive::*;
    &[add, offset, sub, mul, guard, shl, shr, div, or, and, rem, min]
};

/// What a kernel and its helpers do with one array.
pub struct Usage {
    /// Whether its items could share elements with no check.
    pub pattern: Pattern,
    /// Its loads and stores.
    pub touches: Vec<Touch>,
    /// The parts of an element that are stored to. Each touch takes a part whole or not at all.
    pub parts: Vec<Part>,
    /// Whether its elements are atomics.
    pub is_atomic: bool,
}

/// What all the accesses of an array have in common.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// They update it in the forms of one reduction.
    Updates(Updates),
    /// They store a value that is the same for all work-items.
    OneValue,
    /// There is one, which stores a primitive, and no loop steps it along a row.
    OneStore,
    /// None of those.
    Other,
}

/// One load or store.
#[derive(Clone, PartialEq)]
pub struct Touch {
    /// The check of its index.
    pub site: Option<SiteId>,
    /// Whether it is a store.
    pub writes: bool,
    fields: Vec<usize>,
    is_atomic: bool,
}

/// An element, or a field of one.
pub struct Part {
    /// The positions on the way to it.
    pub(crate) fields: Vec<usize>,
    /// Its type.
    pub ty: Type,
    /// Its first byte in the element.
    pub offset: usize,
}

impl Usage {
    /// Whether any touch is a load.
    pub fn is_read(&self) -> bool {
        self.touches.iter().any(|it| !it.writes)
    }

    pub(super) fn of_each_array(kernel: &Kernel) -> Vec<Self> {
        let (program, definitions) = (&kernel.program, Definitions::of(kernel.program.main()));
        let usage = |(id, touches): (ArrayId, Vec<Touch>)| {
            let (array, mut parts) = (&kernel.arrays[id], Vec::new());
            let whole = Part { fields: Vec::new(), ty: array.element.clone(), offset: 0 };
            whole.divide(&touches, &mut parts);
            let pattern = match array.role {
                Role::Write if touches.iter().all(|it| it.writes) => {
                    stores(program, &definitions, id)
                }
                Role::Write if !array.is_held_between_lanes => {
                    Updates::of(program, id, None, kernel.options.contracts_explicitly())
                        .map_or(Pattern::Other, |it| Pattern::Updates(it.0))
                }
                _ => Pattern::Other,
            };
            Self { pattern, parts, is_atomic: touches.iter().any(|it| it.is_atomic), touches }
        };
        touches(program).into_iter().enumerate().map(usage).collect()
    }
}

impl Part {
    fn divide(self, touches: &[Touch], parts: &mut Vec<Self>) {
        let is_entered = |it: &Touch| it.fields.len() > self.fields.len() && self.holds(it);
        match &self.ty {
            Type::Tuple(fields, layout) if touches.iter().any(is_entered) => {
                for (at, (ty, offset)) in fields.iter().zip(&layout.offsets).enumerate() {
                    let fields = [&self.fields[..], &[at]].concat();
                    Self { fields, ty: ty.clone(), offset: self.offset + offset }
                        .divide(touches, parts);
                }
            }
            _ if touches.iter().any(|it| it.writes && self.fields.starts_with(&it.fields)) => {
                parts.push(self)
            }
            _ => {}
        }
    }

    fn holds(&self, touch: &Touch) -> bool {
        touch.fields.starts_with(&self.fields)
    }
}

/// For each of the kernel's arrays.
fn touches(program: &Program) -> Vec<Vec<Touch>> {
    let mut of_callees: Vec<Vec<Vec<Touch>>> = Vec::new();
    for function in &program.functions {
        let mut own = vec![Vec::new(); function.arrays.len()];
        each_stmt(&function.body, &mut |stmt| {
            stmt.each_element(&mut |element, writes| {
                if let ArrayRef::Param(id) = element.array {
                    let fields = element.fields.iter().map(|it| it.0).collect();
                    let is_atomic = writes && matches!(stmt, Stmt::Atomic(_));
                    own[id].push(Touch { site: element.site, writes, fields, is_atomic });
                }
            });
            let Stmt::Call(call) = stmt else { return };
            for ((array, _), theirs) in stmt.arrays().into_iter().zip(&of_callees[call.callee]) {
                if let ArrayRef::Param(id) = array {
                    let new =
                        Vec::from_iter(theirs.iter().filter(|it| !own[*id].contains(it)).cloned());
                    own[*id].extend(new);
                }
            }
        });
        of_callees.push(own);
    }
    of_callees.pop().unwrap_or_default()
}

/// The pattern of an array that is never read.
fn stores(program: &Program, definitions: &Definitions, array: ArrayId) -> Pattern {
    let (main, array) = (program.main(), ArrayRef::Param(array));
    let (mut stores, mut is_lent) = (Vec::new(), false);
    each_stmt(&main.body, &mut |stmt| match stmt {
        Stmt::Store(element, value) if element.array == array => {
            stores.push((&element.fields, definitions.written_out(value)))
        }
        _ => is_lent |= stmt.arrays().iter().any(|it| *it.0 == array),
    });
    // Of two items that store the same row, each could win in some of its elements.
    let steps_along_row = |outer: &Stmt| {
        let stepping = stepping_variables(outer);
        let steps = |it: &Element| {
            let index = definitions.written_out(&it.index);
            moves_with(&index, LINEAR, &|var| main.variables[var].mutable)
                || moves_with(&index, STEPPING, &|var| stepping.contains(&var))
        };
        outer.holds(&|stmt| stmt.target().is_some_and(|it| it.array == array && steps(it)))
    };
    let fills_row = any_stmt(&main.body, &|it| it.is_loop() && steps_along_row(it));
    let is_same_for_all = |part: &Expr| match &part.kind {
        ExprKind::Id(id, _) => !id.differs_between_items() && *id != Id::Group,
        ExprKind::Load(element) => main.is_read_only(&element.array),
        _ => part.variable().is_none_or(|var| {
            !main.variables[var].mutable && main.value_params().any(|it| it == var)
        }),
    };
    match &stores[..] {
        _ if is_lent => Pattern::Other,
        [first, rest @ ..]
            if first.1.all(&is_same_for_all) && rest.iter().all(|it| it == first) =>
        {
            Pattern::OneValue
        }
        [(_, value)] if program.type_of(value.ty).word_count() == 1 && !fills_row => {
            Pattern::OneStore
        }
        _ => Pattern::Other,
    }
}

/// A loop's counter, the variables that it carries between iterations, and those that move with them.
fn stepping_variables(the_loop: &Stmt) -> Set<VarId> {
    let whole = std::slice::from_ref(the_loop);
    let mut found = variables_changed(whole);
    if let Stmt::For(steps, _) = the_loop {
        found.insert(steps.var);
    }
    each_stmt(whole, &mut |stmt| {
        if let Stmt::Let(_, Some(value)) | Stmt::Assign(_, value) = stmt
            && moves_with(value, STEPPING, &|var| found.contains(&var))
        {
            found.extend(stmt.declares().into_iter().chain(stmt.assigns()));
        }
    });
    found
}

/// Whether such a variable reaches an index through these operations alone.
fn moves_with(index: &Expr, through: &[Primitive], is_wanted: &dyn Fn(VarId) -> bool) -> bool {
    match &index.kind {
        ExprKind::Op(op) if through.contains(&op.primitive) => {
            // A slice's length is no part of the index.
            let count = if op.primitive == Primitive::guard { 1 } else { op.operands.len() };
            op.operands[..count].iter().any(|it| moves_with(it, through, is_wanted))
        }
        ExprKind::Cast(value) => moves_with(value, through, is_wanted),
        _ => index.variable().is_some_and(is_wanted),
    }
}
