//! A random list of tasks, as a graph and in plain Rust.

use crate::kernels::*;
use crate::random::Random;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use half::f16;

/// Where an array is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Input,
    Intermediate,
    Temporary,
    /// A view of the one buffer, from this element on.
    View(usize),
}

/// Each has the positions of its arrays.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    Kernel {
        kernel: Kernel,
        a: usize,
        b: usize,
        out: usize,
    },
    /// Three tasks, with temporaries of narrow types between them.
    Rounding {
        a: usize,
        out: usize,
    },
    /// A sum or a maximum, and then a task that reads it.
    Total {
        is_sum: bool,
        a: usize,
        out: usize,
    },
}

#[derive(Debug)]
pub struct Case {
    pub shape: Shape,
    /// Whether it is made to be cut into tiles.
    pub has_only_stencils: bool,
    pub homes: Vec<Home>,
    pub works: Vec<Work>,
    /// For each execution.
    pub scalars: Vec<Scalars>,
}

/// What plain Rust panics with, in each work-item of a task that does.
pub struct Panics {
    pub task: String,
    pub messages: Vec<([usize; 3], String)>,
}

/// A case's graph, and what a user can read of it.
pub struct Built {
    pub graph: Graph,
    arrays: Vec<Option<GraphArray<f32>>>,
    buffer: Buffer<f32>,
}

fn numbers(seed: usize, len: usize) -> Vec<f32> {
    let mut random = Random(seed as u64);
    Vec::from_iter((0..len).map(|_| random.below(4001) as f32 / 1000.0 - 2.0))
}

impl Case {
    pub fn new(random: &mut Random) -> Self {
        let has_only_stencils = random.one_in(4);
        let heights: &[usize] = if has_only_stencils { &[4, 9, 37, 45] } else { &[3, 4, 9] };
        let shape = Shape { w: random.pick(&[4, 6, 32, 38, 50]), h: random.pick(heights) };
        let (n, mut homes, mut works) = (shape.w * shape.h, vec![Home::Input; 2], Vec::new());
        let views = if random.one_in(3) { vec![0, n, n, 1, n / 2] } else { Vec::new() };
        // A plan that has few of the kernels repeats them, and has longer runs of like ones.
        let mut kernels =
            Vec::from_iter((0..1 + random.below(5)).map(|_| random.pick(Kernel::ALL)));
        kernels.push(random.pick(&Kernel::ALL[..7]));
        kernels
            .extend(random.one_in(2).then(|| random.pick(&Kernel::ALL[Kernel::ALL.len() - 3..])));
        if has_only_stencils {
            kernels = Vec::from_iter((0..4).map(|_| random.pick(STENCILS)));
        }
        if !has_only_stencils && random.one_in(5) {
            kernels = FOLDS.to_vec();
        }
        // Time steps take turns at two arrays.
        let (takes_turns, mut latest, mut before) =
            (has_only_stencils && random.one_in(2), 0, usize::MAX);
        if takes_turns {
            kernels.truncate(1 + random.below(2));
        }
        for _ in 0..2 + random.below(7) {
            let a = if random.one_in(5) { random.below(homes.len()) } else { latest };
            let b = if takes_turns { a } else { random.below(homes.len()) };
            let is_view = |at: usize| matches!(homes[at], Home::View(_));
            let may_be_view = !is_view(a) && !is_view(b);
            let mut out = random.below(homes.len() * if has_only_stencils { 8 } else { 2 });
            out = if takes_turns { before } else { out };
            if out >= homes.len() || [a, b].contains(&out) || (is_view(out) && !may_be_view) {
                out = homes.len();
                homes.push(match random.below(4) {
                    0 | 1 if may_be_view && !views.is_empty() => Home::View(random.pick(&views)),
                    0 => Home::Intermediate,
                    _ => Home::Temporary,
                });
            }
            works.push(match random.below(12) {
                0 => Work::Rounding { a, out },
                1 => Work::Total { is_sum: random.one_in(2), a, out },
                _ => Work::Kernel { kernel: random.pick(&kernels), a, b, out },
            });
            (before, latest) = (latest, out);
        }
        if homes[latest] == Home::Temporary {
            homes[latest] = Home::Intermediate;
        }
        let ks = if random.one_in(3) { vec![0, 0, 1, 2, 3, 4] } else { vec![random.below(2)] };
        let scalars = |_| Scalars { k: random.pick(&ks), s: random.pick(&[0.7, -1.1, 1.3]) };
        Self { shape, has_only_stencils, homes, works, scalars: (0..5).map(scalars).collect() }
    }

    fn len(&self) -> usize {
        self.shape.w * self.shape.h
    }

    /// Whether every device must give plain Rust's bits.
    pub fn is_exact(&self) -> bool {
        self.works.iter().all(|it| {
            !matches!(
                it,
                Work::Total { is_sum: true, .. } | Work::Kernel { kernel: Kernel::exponential, .. }
            )
        })
    }

    pub fn build(&self, device: &Device) -> Result<Built> {
        let (mut graph, n, first) = (Graph::new(), self.len(), self.scalars[0]);
        let mut buffer = Buffer::from_slice(device, &numbers(0, 2 * n))?;
        let array = |(at, home): (usize, &Home)| match home {
            Home::Input => Some(graph.input("input", numbers(at + 1, n))),
            Home::Intermediate => Some(graph.intermediate("intermediate", n)),
            Home::Temporary => Some(graph.temporary("temporary", n)),
            Home::View(_) => None,
        };
        let arrays = Vec::from_iter(self.homes.iter().enumerate().map(array));
        // Evaluates something with a name for an array, which has one of two types.
        macro_rules! with {
            ($name:pat = $view:ident($at:expr), $then:expr) => {
                match (arrays[$at], self.homes[$at]) {
                    (Some($name), _) => $then,
                    (None, home) => {
                        let Home::View(start) = home else { unreachable!("it is the graph's") };
                        let $name = buffer.$view(start..start + n)?;
                        $then
                    }
                }
            };
        }
        for (number, &work) in self.works.iter().enumerate() {
            let name = |part: usize| format!("{number}.{part}");
            match work {
                Work::Kernel { kernel, a, b, out } => {
                    macro_rules! add {
                        ($inputs:expr, $out:expr) => {
                            graph.task(&name(0), kernel.launch(self.shape, first, $inputs, $out))?
                        };
                    }
                    match (arrays[a].zip(arrays[b]), arrays[out]) {
                        (Some((a, b)), _) => {
                            with!(mut out = view_mut(out), add!((&a, &b), &mut out))
                        }
                        (_, Some(mut out)) => {
                            with!(a = view(a), with!(b = view(b), add!((&a, &b), &mut out)))
                        }
                        _ => unreachable!("no task both reads and writes the buffer"),
                    }
                }
                Work::Rounding { a, out } => {
                    let (mut narrow, mut all) =
                        (graph.temporary("narrow", n), graph.temporary("all", n));
                    with!(a = view(a), graph.task(&name(0), pack(&a, &mut narrow, &mut all))?);
                    graph.task(&name(1), change_a_field(&mut all))?;
                    with!(mut out = view_mut(out), graph.task(&name(2), unpack(&narrow, &all, &mut out))?);
                }
                Work::Total { is_sum, a, out } => {
                    let mut total = graph.temporary::<f32>("total", 1);
                    with!(a = view(a), {
                        let launch = if is_sum {
                            sum(&a, &mut total).afresh()
                        } else {
                            greatest(&a, &mut total)
                        };
                        graph.task(&name(0), launch)?
                    });
                    with!(mut out = view_mut(out), graph.task(&name(1), less_total(first.k, &total, &mut out))?);
                }
            }
        }
        Ok(Built { graph, arrays, buffer })
    }

    /// The buffer, and then each of the graph's arrays, before any execution.
    pub fn start(&self) -> Vec<Vec<f32>> {
        let zeros = self.homes.iter().map(|_| vec![0.0; self.len()]);
        [numbers(0, 2 * self.len())].into_iter().chain(zeros).collect()
    }

    /// One execution in plain Rust.
    pub fn plainly(&self, state: &mut [Vec<f32>], scalars: Scalars) -> Result<(), Panics> {
        let n = self.len();
        for (at, home) in self.homes.iter().enumerate() {
            match home {
                Home::Input => state[at + 1] = numbers(at + 1, n),
                Home::Temporary => state[at + 1].fill(0.0),
                Home::Intermediate | Home::View(_) => {}
            }
        }
        let place = |at: usize| match self.homes[at] {
            Home::View(start) => (0, start..start + n),
            _ => (at + 1, 0..n),
        };
        for (number, &work) in self.works.iter().enumerate() {
            let read = |at: usize| state[place(at).0][place(at).1].to_vec();
            let (Work::Kernel { a, out, .. }
            | Work::Rounding { a, out }
            | Work::Total { a, out, .. }) = work;
            let (a, b) =
                (read(a), if let Work::Kernel { b, .. } = work { read(b) } else { Vec::new() });
            let out = &mut state[place(out).0][place(out).1];
            match work {
                Work::Kernel { kernel, .. } => {
                    let [across, down] = kernel.range(self.shape);
                    let run = |item: usize| {
                        let [x, y] = [item % across, item / across];
                        let work = || kernel.plainly([x, y], self.shape, scalars, (&a, &b), out);
                        Some(([x, y, 0], crate::plainly::plainly(work).err()?))
                    };
                    let messages = Vec::from_iter((0..across * down).filter_map(run));
                    if !messages.is_empty() {
                        return Err(Panics { task: format!("{number}.0"), messages });
                    }
                }
                Work::Rounding { .. } => {
                    for (out, a) in out.iter_mut().zip(a) {
                        let changed = Packed { byte: packed(a).byte / 3, ..packed(a) };
                        *out = f16::from_f32(a * 1.001).to_f32() - unpacked(changed);
                    }
                }
                Work::Total { is_sum, .. } => {
                    let total = match is_sum {
                        true => a.iter().map(|it| it * 0.01).sum(),
                        false => a.iter().fold(0f32, |most, it| most.max(it.abs())),
                    };
                    out[..n - scalars.k].iter_mut().for_each(|it| *it -= total * 0.25);
                }
            }
        }
        Ok(())
    }

    /// The same as a plan has it. A temporary counts as that of `plain`.
    pub fn state_of(
        &self,
        built: &Built,
        plan: &mut Plan,
        plain: &[Vec<f32>],
    ) -> Result<Vec<Vec<f32>>> {
        let mut state = vec![built.buffer.to_vec()?];
        for (at, array) in built.arrays.iter().enumerate() {
            state.push(match array.filter(|_| self.homes[at] != Home::Temporary) {
                Some(array) => plan.download(&array, ..)?.to_vec(),
                None => plain[at + 1].clone(),
            });
        }
        // A download changes what the next execution uploads.
        for (at, array) in
            built.arrays.iter().enumerate().filter(|it| self.homes[it.0] == Home::Input)
        {
            plan.host_mut(&array.unwrap())?.copy_from_slice(&numbers(at + 1, self.len()));
        }
        Ok(state)
    }
}
