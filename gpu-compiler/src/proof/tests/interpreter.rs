//! Runs a program on real numbers. As on a device, an item that faults goes on with zeros, and its
//! loops end.

use super::arithmetic::{holds, unwrapped};
use super::programs::Random;
use crate::Type;
use crate::ir::*;
use crate::proof::Question;
use std::collections::{BTreeMap, BTreeSet};

/// A loop that runs longer than this may never end, and its case is dropped.
const MOST_ITERATIONS: usize = 300;

#[derive(Debug, PartialEq)]
pub struct Touch {
    pub item: [usize; 3],
    pub pass: usize,
    pub writes: bool,
}

#[derive(Default, PartialEq)]
pub struct Trace {
    pub faults: BTreeSet<SiteId>,
    /// Whether an item's first fault is one that a fast CPU body does not look for.
    pub faults_unchecked_on_host: bool,
    /// By array and index.
    pub touches: BTreeMap<(usize, usize), Vec<Touch>>,
}

/// The scalars of a value, in order.
type Value = Vec<i128>;

enum Exit {
    Break,
    Return(Value),
    TooLong,
}

struct Item<'a> {
    program: &'a Program,
    question: &'a Question<'a>,
    id: [usize; 3],
    pass: usize,
    has_failed: bool,
    iterations: usize,
    trace: &'a mut Trace,
}

struct Frame {
    variables: BTreeMap<VarId, Value>,
    /// The launch's number for each of the function's arrays.
    arrays: Vec<usize>,
    depends: Vec<Depends>,
}

pub fn trace(program: &Program, question: &Question) -> Option<Trace> {
    let (main, mut trace) = (program.main(), Trace::default());
    let [columns, rows, _] = &question.items;
    for pass in question.passes.clone() {
        for id in rows.clone().flat_map(|y| columns.clone().map(move |x| [x, y, 0])) {
            let values = main.value_params().zip(question.words);
            let values = values
                .map(|(var, word)| (var, vec![wrap(main.variables[var].ty, i128::from(*word))]));
            let mut frame =
                Frame { variables: values.collect(), arrays: vec![0, 1], depends: Vec::new() };
            let mut item = Item {
                program,
                question,
                id,
                pass,
                has_failed: false,
                iterations: 0,
                trace: &mut trace,
            };
            if let Err(Exit::TooLong) = item.block(&mut frame, &main.body) {
                return None;
            }
        }
    }
    Some(trace)
}

fn wrap(ty: Ty, value: i128) -> i128 {
    ty.scalar().unwrap().integer(value as u64)
}

impl Item<'_> {
    fn fail(&mut self, frame: &Frame, site: SiteId) {
        let site = &self.program.sites[site];
        self.trace.faults_unchecked_on_host |=
            !self.has_failed && !site.depends.through(&frame.depends).is_data();
        self.has_failed = true;
        self.trace.faults.insert(site.origin);
    }

    fn zero(&self, ty: Ty) -> Value {
        vec![0; self.program.type_of(ty).word_count()]
    }

    /// Where a field's scalars are among a tuple's.
    fn span(&self, whole: Ty, position: usize) -> std::ops::Range<usize> {
        let Type::Tuple(fields, _) = self.program.type_of(whole) else { unreachable!() };
        let start: usize = fields[..position].iter().map(Type::word_count).sum();
        start..start + fields[position].word_count()
    }

    /// Gives what the element holds, which is the same in every run.
    fn touch(&mut self, frame: &Frame, element: &Element, writes: bool) -> i128 {
        let ArrayRef::Param(array) = element.array else { unreachable!() };
        let (array, index) = (frame.arrays[array], self.scalar(frame, &element.index) as usize);
        if index >= self.question.lens[array] {
            self.fail(frame, element.site.unwrap());
            return 0;
        }
        self.trace.touches.entry((array, index)).or_default().push(Touch {
            item: self.id,
            pass: self.pass,
            writes,
        });
        Random(index as u64).pick(&[0, 1, 5, 255])
    }

    fn id(&self, id: Id, dimension: usize) -> usize {
        let (global, size, group) =
            (self.id[dimension], self.question.size[dimension], self.question.group[dimension]);
        match id {
            Id::Global => global,
            Id::GlobalSize => size,
            Id::Local => global % group,
            Id::LocalSize => group,
            Id::Group => global / group,
            Id::Groups => size / group,
            Id::Pass => self.pass,
        }
    }

    fn value(&mut self, frame: &Frame, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Var(var) => frame.variables[var].clone(),
            ExprKind::Zero => self.zero(expr.ty),
            ExprKind::Tuple(fields) => fields.iter().flat_map(|it| self.value(frame, it)).collect(),
            ExprKind::Field(whole, at) => {
                self.value(frame, whole)[self.span(whole.ty, *at)].to_vec()
            }
            _ => vec![self.scalar(frame, expr)],
        }
    }

    fn scalar(&mut self, frame: &Frame, expr: &Expr) -> i128 {
        let value = match &expr.kind {
            ExprKind::Int(value) => *value,
            ExprKind::Id(id, dimension) => self.id(*id, *dimension) as i128,
            ExprKind::Len(ArrayRef::Param(array)) => {
                self.question.lens[frame.arrays[*array]] as i128
            }
            ExprKind::Cast(from) => self.scalar(frame, from),
            ExprKind::Load(element) => self.touch(frame, element, false),
            ExprKind::ShortCircuit(is_and, sides) => match self.scalar(frame, &sides[0]) {
                left if (left == 1) == *is_and => self.scalar(frame, &sides[1]),
                left => left,
            },
            ExprKind::Op(Op { primitive, on, operands, sites, .. }) => {
                let (on, operands) = (
                    on.scalar().unwrap(),
                    Vec::from_iter(operands.iter().map(|it| self.scalar(frame, it))),
                );
                let fails = |site: &&SiteId| {
                    holds(self.program.sites[**site].predicate.unwrap(), on, &operands)
                };
                match sites.iter().find(fails) {
                    None => unwrapped(*primitive, on, &operands),
                    Some(site) => {
                        self.fail(frame, *site);
                        0
                    }
                }
            }
            ExprKind::Var(_) | ExprKind::Zero | ExprKind::Field(..) => self.value(frame, expr)[0],
            other => unreachable!("{other:?}"),
        };
        wrap(expr.ty, value)
    }

    /// Runs an iteration of a loop, and says whether another may follow.
    fn iteration(&mut self, frame: &mut Frame, body: &Block) -> Result<bool, Exit> {
        self.iterations += 1;
        match self.block(frame, body) {
            _ if self.iterations > MOST_ITERATIONS => Err(Exit::TooLong),
            Err(Exit::Break) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    fn for_loop(&mut self, frame: &mut Frame, steps: &Steps, body: &Block) -> Result<(), Exit> {
        let (first, last) = (
            self.scalar(frame, &steps.start),
            self.scalar(frame, &steps.end) - i128::from(!steps.inclusive),
        );
        let stride = steps.step.as_ref().map_or(1, |step| self.scalar(frame, step));
        let iterations = if stride > 0 && first <= last { (last - first) / stride + 1 } else { 0 };
        for iteration in 0..iterations {
            let value = match steps.order {
                Order::Up => first + iteration * stride,
                Order::Down => last - iteration * stride,
                Order::DownToStart => first + (iterations - 1 - iteration) * stride,
            };
            frame.variables.insert(steps.var, vec![value]);
            if self.has_failed || !self.iteration(frame, body)? {
                break;
            }
        }
        Ok(())
    }

    fn call(&mut self, frame: &Frame, call: &Call) -> Result<Value, Exit> {
        let (callee, depends) = (
            &self.program.functions[call.callee],
            call.depends.iter().map(|it| it.through(&frame.depends)),
        );
        let mut inner =
            Frame { variables: BTreeMap::new(), arrays: Vec::new(), depends: depends.collect() };
        for pair in callee.params.iter().zip(&call.arguments) {
            match pair {
                (Param::Value(var), Argument::Value(value)) => {
                    _ = inner.variables.insert(*var, self.value(frame, value))
                }
                (_, Argument::Array { array: ArrayRef::Param(id), .. }) => {
                    inner.arrays.push(frame.arrays[*id])
                }
                _ => unreachable!(),
            }
        }
        match self.block(&mut inner, &callee.body) {
            Err(Exit::Return(value)) => Ok(value),
            _ => Err(Exit::TooLong),
        }
    }

    fn block(&mut self, frame: &mut Frame, block: &Block) -> Result<(), Exit> {
        for stmt in block {
            match stmt {
                Stmt::Let(var, value) => {
                    let value = value.as_ref().map_or(vec![0; 8], |it| self.value(frame, it));
                    frame.variables.insert(*var, value);
                }
                // The programs' tuples hold only scalars.
                Stmt::Assign(place, value) => {
                    let (at, value) =
                        (place.fields.first().map_or(0, |it| it.0), self.value(frame, value));
                    let whole = frame.variables.get_mut(&place.root.variable().unwrap()).unwrap();
                    whole[at..at + value.len()].copy_from_slice(&value);
                }
                Stmt::Store(element, value) => {
                    _ = (self.scalar(frame, value), self.touch(frame, element, true))
                }
                Stmt::Call(call) => {
                    let value = self.call(frame, call)?;
                    frame.variables.insert(call.result.unwrap(), value);
                }
                Stmt::If(condition, then, otherwise) => {
                    let side = if self.scalar(frame, condition) == 1 { then } else { otherwise };
                    self.block(frame, side)?;
                }
                Stmt::While(condition, body) => {
                    while self.scalar(frame, condition) == 1
                        && !self.has_failed
                        && self.iteration(frame, body)?
                    {}
                }
                Stmt::For(steps, body) => self.for_loop(frame, steps, body)?,
                Stmt::Break => return Err(Exit::Break),
                Stmt::Return(value) => {
                    return Err(Exit::Return(
                        value.as_ref().map(|it| self.value(frame, it)).unwrap_or_default(),
                    ));
                }
                Stmt::Fail(site, _) => self.fail(frame, *site),
                Stmt::Comment(_) => {}
                other => unreachable!("{other:?}"),
            }
        }
        Ok(())
    }
}
