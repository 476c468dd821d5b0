//! Launches a run of kernels as one graph, and changes only the nodes that differ the next time.

use super::api::{Context, Graph, GraphExec, call, check, get, sys};
use super::early;
use super::function::KernelCall;
use super::stream::Stream;
use crate::Result;
use crate::backend::Replay;
use crate::backend::driven::driver::Queue;
use std::ops::Range;
use std::sync::Arc;
use sys::{CUgraphNode as Node, NodeParams};

fn with_params<T>(command: &KernelCall, work: impl FnOnce(&NodeParams) -> T) -> T {
    let (&KernelCall { function, blocks, block, shared_bytes, .. }, mut all) =
        (command, command.pointers());
    work(&NodeParams {
        function,
        blocks,
        block,
        shared_bytes,
        arguments: all.as_mut_ptr(),
        extra: std::ptr::null_mut(),
    })
}

/// A chain of kernels.
struct Chain {
    executable: GraphExec,
    /// It owns the nodes.
    _graph: Graph,
    nodes: Vec<(Node, Arc<KernelCall>)>,
}

// SAFETY: nodes belong to no thread, and are used only through `&mut`.
unsafe impl Send for Chain {}
// SAFETY: as above.
unsafe impl Sync for Chain {}

impl Chain {
    fn new(context: Context, commands: &[Arc<KernelCall>]) -> Result<Self> {
        let (_entered, mut nodes) = (context.enter()?, Vec::new());
        // SAFETY: the new objects have no owners, each command suits its function, and a node
        // depends on the one before it. It starts early only if it waits for that one itself.
        unsafe {
            let graph = Graph::adopt(context, get!(cuGraphCreate(0))?);
            for command in commands {
                let (mut node, last) = (std::ptr::null_mut(), nodes.last().map(|(node, _)| node));
                let early = last.zip(early::ADD_EDGES.filter(|_| command.awaits));
                let plain = last.filter(|_| early.is_none());
                let (before, count) = plain.map_or((std::ptr::null(), 0), |it| (&raw const *it, 1));
                with_params(command, |it| {
                    call!(cuGraphAddKernelNode(&raw mut node, graph.1, before, count, it))
                })?;
                if let Some((last, add_edges)) = early {
                    let status = add_edges(graph.1, last, &node, &early::EDGE, 1);
                    check("cuGraphAddDependencies_v2", status)?;
                }
                nodes.push((node, Arc::clone(command)));
            }
            let executable =
                GraphExec::adopt(context, get!(cuGraphInstantiateWithFlags(graph.1, 0))?);
            Ok(Self { executable, _graph: graph, nodes })
        }
    }

    /// Whether the commands can take the places of its nodes, whose edges stay.
    fn suits(&self, commands: &[Arc<KernelCall>]) -> bool {
        self.nodes.len() == commands.len()
            && self.nodes.iter().zip(commands).all(|(known, new)| known.1.awaits == new.awaits)
    }

    /// It must suit the commands.
    fn update(mut self, commands: &[Arc<KernelCall>]) -> Result<Self> {
        let _entered = self.executable.0.enter()?;
        for ((node, known), command) in self.nodes.iter_mut().zip(commands) {
            if !Arc::ptr_eq(known, command) {
                if known != command {
                    // SAFETY: the node is this graph's, and the command suits its function.
                    with_params(command, |it| unsafe {
                        call!(cuGraphExecKernelNodeSetParams(self.executable.1, *node, it))
                    })?;
                }
                *known = Arc::clone(command);
            }
        }
        Ok(self)
    }
}

pub struct Recording {
    stream: Stream,
    kept: Vec<Option<Arc<KernelCall>>>,
    /// How many kernels were held back at the last end.
    last_count: usize,
    chain: Option<Chain>,
}

impl Recording {
    pub fn new(stream: Stream) -> Self {
        Self { stream, kept: Vec::new(), last_count: 0, chain: None }
    }
}

impl Replay for Recording {
    fn begin(&mut self) -> Result<()> {
        self.stream.flush().map(|()| self.stream.hold(true))
    }

    fn keep(&mut self, number: usize) -> bool {
        self.kept.resize(self.kept.len().max(number + 1), None);
        self.kept[number] = self.stream.held().last().cloned();
        self.kept[number].is_some()
    }

    unsafe fn repeat(&mut self, numbers: Range<usize>) {
        if !numbers.is_empty() {
            self.stream.held().extend(self.kept[numbers].iter().flatten().cloned());
        }
    }

    /// A graph takes long to make, so there is one only when as many kernels come twice in a row.
    fn end(&mut self) -> Result<()> {
        let (stream, mut held) = (&self.stream, self.stream.held());
        let is_steady =
            std::mem::replace(&mut self.last_count, held.len()) == held.len() && held.len() > 1;
        let updated = self.chain.take_if(|it| it.suits(&held)).and_then(|it| it.update(&held).ok());
        let make = || {
            let made = Chain::new(stream.context(), &held);
            made.inspect_err(|error| {
                log::warn!("a plan's kernels are launched one by one: {error}")
            })
            .ok()
        };
        let launched = match updated.or_else(|| is_steady.then(make)?) {
            Some(chain) => {
                #[cfg(feature = "testing")]
                crate::hooks::count_graph_launch();
                held.clear();
                // SAFETY: the nodes are the held kernels, each with the promise of `run`.
                unsafe {
                    call!(
                        stream.context(),
                        cuGraphLaunch(self.chain.insert(chain).executable.1, stream.raw())
                    )
                }
            }
            None => stream.release(&mut held),
        };
        stream.hold(false);
        launched
    }
}
