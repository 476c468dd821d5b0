//! Has each access to some arrays leave a mark first, and fault if that shows a collision.

use super::add_argument;
use super::marker::{Marker, Scope};
use super::marks::{Marks, TAG};
use super::repeats::{Repeats, repeats};
use crate::Kernel;
use crate::analysis::Definitions;
use crate::ir::exprs::{number_among, small};
use crate::ir::*;
use crate::passes::typed::hoist::{self, Hoist};

/// At this tag a group empties its marks and starts again, with room left for barriers outside loops.
const LAST_TAG: usize = 1 << 31;

/// A site whose fault is a race, with the element's index as its values.
#[derive(Clone, Copy)]
pub struct RaceSite {
    /// The site.
    pub site: SiteId,
    /// The array's position in the kernel as written.
    pub array: ArrayId,
    /// Whether the access is a store.
    pub writes: bool,
}

/// For each array of a function, its position among those watched.
type Watching = Vec<Option<usize>>;

/// What tells one added function from another.
#[derive(PartialEq)]
enum Added {
    Toucher { watched: usize, fields: Vec<(usize, Ty)>, writes: bool },
    Forgetter,
    Helper(usize, Watching),
}

struct Watch<'a> {
    kernel: &'a Kernel,
    marks: &'a Marks,
    /// Without its kernel, which comes back last.
    program: &'a mut Program,
    added: Vec<(Added, usize)>,
    sites: Vec<RaceSite>,
}

/// One function that is being rewritten.
struct Frame<'a, 'b> {
    watch: &'b mut Watch<'a>,
    function: &'b mut Function,
    watching: Watching,
    scope: Scope,
    repeats: Repeats,
}

/// `program` is the kernel's, perhaps with more arguments. It gets the marks as its last argument,
/// and their values as its first.
pub fn watch(
    program: &mut Program,
    kernel: &Kernel,
    arrays: &[ArrayId],
    has_many_owners: bool,
) -> (Marks, Vec<RaceSite>) {
    let marks = Marks::new(kernel, arrays, has_many_owners);
    let mut main = program.functions.pop().expect("a program has a kernel");
    let array = Array { name: "marks".to_owned(), element: Ty::U32, role: Role::Atomic };
    let array = add_argument(&mut main, array);
    let mut watching = vec![None; main.arrays.len()];
    for (at, watched) in marks.watched.iter().enumerate() {
        let moved_by = if watched.is_local { main.arrays.len() - kernel.arrays.len() } else { 0 };
        watching[watched.array + moved_by] = Some(at);
    }
    let definitions = Definitions::of(&main);
    let (mut start, mut body) = (Block::new(), std::mem::take(&mut main.body));
    let scope =
        scope_of_kernel(&mut main, &marks, array, body.iter().any(Stmt::has_barrier), &mut start);
    let first_id = main.add_variable(None, Ty::USIZE, false);
    main.params.insert(0, Param::Value(first_id));
    let repeats = match kernel.is_grouped {
        true => Repeats::new(),
        false => repeats(&main, &body, &definitions, &main.read(first_id)),
    };
    let mut watch = Watch { kernel, marks: &marks, program, added: Vec::new(), sites: Vec::new() };
    Frame { watch: &mut watch, function: &mut main, watching, scope, repeats }
        .block(&mut body, false);
    let sites = watch.sites;
    program.functions.push(Function { body: [start, body].concat(), ..main });
    (marks, sites)
}

/// Adds the parameters that [`Marks::arguments`] has values for, but for the first.
fn scope_of_kernel(
    main: &mut Function,
    marks: &Marks,
    array: ArrayId,
    has_barriers: bool,
    start: &mut Block,
) -> Scope {
    let mut count = 0;
    let mut parameter = |main: &mut Function, ty| {
        let var = main.add_variable(None, ty, false);
        main.params.insert(count, Param::Value(var));
        count += 1;
        main.read(var)
    };
    let [groups_in_turn, group_words] = [0; 2].map(|_| parameter(main, Ty::USIZE));
    let (mut owner, mut member, mut members) =
        (number_among(Id::Global, Id::GlobalSize), small(0), small(1));
    if has_barriers {
        owner = number_among(Id::Group, Id::Groups);
        member =
            main.declare(start, "member", number_among(Id::Local, Id::LocalSize).cast(Ty::U32));
        let [x, y, z] = [0, 1, 2].map(|it| Expr::id(Id::LocalSize, it));
        members = (x * y * z).cast(Ty::U32);
    }
    let owner = main.declare(start, "owner", owner);
    let arrays = marks.watched.iter().map(|watched| {
        let mut values =
            Vec::from_iter(watched.value_types().into_iter().map(|it| parameter(main, it)));
        if watched.is_local {
            let place = owner.clone().cast(Ty::USIZE) % groups_in_turn.clone();
            values[0] =
                main.declare(start, "first", values[0].clone() + place * group_words.clone());
        }
        values
    });
    let arrays = arrays.collect();
    let tag = main.declare_mut(start, "tag", small(TAG));
    Scope { marks: array, owner, member, members, tag: main.read(tag), arrays }
}

impl Frame<'_, '_> {
    fn watched(&self, array: &ArrayRef) -> Option<usize> {
        let ArrayRef::Param(id) = array else { return None };
        *self.watching.get(*id)?
    }

    /// The number of a function, which is made once.
    fn added(&mut self, key: Added, make: impl FnOnce(&mut Watch, &Scope) -> Function) -> usize {
        let known = self.watch.added.iter().find(|it| it.0 == key).map(|it| it.1);
        known.unwrap_or_else(|| {
            let function = make(self.watch, &self.scope);
            let number = self.watch.program.functions.len();
            self.watch.program.functions.push(function);
            self.watch.added.push((key, number));
            number
        })
    }

    /// Calls a function on the marks, and gives its result.
    fn call(&mut self, callee: usize, arguments: Vec<Argument>, block: &mut Block) -> Expr {
        let result = self.function.add_variable(None, Ty::BOOL, false);
        let mut call = Call::new(Some(result), callee, arguments);
        self.scope.pass(&mut call);
        block.push(Stmt::Call(call));
        self.function.read(result)
    }

    fn block(&mut self, block: &mut Block, is_in_loop: bool) {
        for mut stmt in std::mem::take(block) {
            let is_in_loop = is_in_loop || stmt.is_loop();
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, is_in_loop));
            hoist::ahead_of(self, &mut stmt, block);
            let mut after = Block::new();
            match &mut stmt {
                Stmt::Store(element, value) if self.watched(&element.array).is_some() => {
                    *value = self.function.declare(block, "", value.clone());
                    self.touch(element, Some(value.clone()), block);
                }
                Stmt::Call(call) => self.lend(call),
                Stmt::Barrier(Barrier::Written(barrier))
                | Stmt::Collective(Collective { barrier, .. }) => {
                    self.next_tag(*barrier, is_in_loop, &mut after)
                }
                _ => {}
            }
            block.extend([stmt].into_iter().chain(after));
        }
    }

    fn touch(&mut self, element: &mut Element, value: Option<Expr>, block: &mut Block) {
        let (Some(watched), Some(own_site)) = (self.watched(&element.array), element.site) else {
            return;
        };
        let index = self.function.declare(block, "", (*element.index).clone());
        *element.index = index.clone();
        let (fields, writes) = (element.fields.clone(), value.is_some());
        let callee = self.added(Added::Toucher { watched, fields, writes }, |watch, scope| {
            Marker::toucher(
                watch.program,
                watch.marks,
                scope,
                watch.kernel,
                watched,
                (element, writes),
            )
        });
        let array = Argument::Array {
            array: element.array.clone(),
            element: element.whole(),
            mutable: true,
        };
        let values = [index.clone()].into_iter().chain(value).map(Argument::Value);
        let mut marking = Block::new();
        let collides = self.call(callee, [array].into_iter().chain(values).collect(), &mut marking);
        let sites = &mut self.watch.program.sites;
        let site = sites.len();
        sites.push(Site { origin: site, depends: Depends::DATA, ..sites[own_site].clone() });
        self.watch.sites.push(RaceSite {
            site,
            array: self.watch.marks.watched[watched].array,
            writes,
        });
        marking.push(Stmt::when(collides, vec![Stmt::Fail(site, vec![index.clone(), index])]));
        match self.repeats.iter().find(|it| it.0 == own_site && !writes) {
            Some((_, is_repeat)) => block.push(Stmt::when(!is_repeat.clone(), marking)),
            None => block.extend(marking),
        }
    }

    /// A helper that is lent a watched array is replaced by a copy that marks it.
    fn lend(&mut self, call: &mut Call) {
        let lent = call.arguments.iter().filter_map(|argument| match argument {
            Argument::Array { array, .. } => Some(self.watched(array)),
            Argument::Value(_) => None,
        });
        let (watching, number): (Watching, _) = (lent.collect(), call.callee);
        if watching.iter().all(Option::is_none) {
            return;
        }
        call.callee = self.added(Added::Helper(number, watching.clone()), |watch, scope| {
            let mut function = watch.program.functions[number].clone();
            let (scope, mut body) =
                (scope.passed_to(&mut function), std::mem::take(&mut function.body));
            Frame { watch, function: &mut function, watching, scope, repeats: Repeats::new() }
                .block(&mut body, false);
            Function { body, ..function }
        });
        self.scope.pass(call);
    }

    /// What follows a barrier.
    fn next_tag(&mut self, barrier: usize, is_in_loop: bool, block: &mut Block) {
        let tag = self.scope.tag.clone();
        let var = tag.variable().expect("a kernel's tag is a variable");
        block.push(self.function.assign(var, tag.clone() + TAG));
        if is_in_loop {
            let callee = self.added(Added::Forgetter, |watch, scope| {
                Marker::forgetter(watch.program, watch.marks, scope)
            });
            let mut restart = Block::new();
            self.call(callee, Vec::new(), &mut restart);
            restart.push(Stmt::Barrier(Barrier::Written(barrier)));
            restart.push(self.function.assign(var, small(TAG)));
            block.push(Stmt::when(small(LAST_TAG).below(tag), restart));
        }
    }
}

impl Hoist for Frame<'_, '_> {
    fn function(&mut self) -> &mut Function {
        self.function
    }

    fn is_wanted(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Load(it) if self.watched(&it.array).is_some())
    }

    fn lift(&mut self, expr: &mut Expr, block: &mut Block) {
        if let ExprKind::Load(element) = &mut expr.kind {
            self.touch(element, None, block);
        }
    }
}
