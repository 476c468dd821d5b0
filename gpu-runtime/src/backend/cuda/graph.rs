//! Launches a run of kernels as one graph, and changes only the nodes that differ the next time.

use super::api::{Context, Graph, GraphExec, call, check, get, sys};
use super::early;
use super::function::KernelCall;
use super::stream::Stream;
use crate::Result;
use crate::backend::driven::replay::{Chaining, Holder};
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
pub struct Chain {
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
}

impl Chaining for Stream {
    type Command = KernelCall;
    type Chain = Chain;

    fn holder(&self) -> &Holder<KernelCall> {
        &self.0.holder
    }

    #[inline]
    unsafe fn launch(&self, command: &KernelCall) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { command.launch(self.context(), self.raw()) }
    }

    fn chain(&self, commands: &[Arc<KernelCall>]) -> Result<Option<Chain>> {
        Chain::new(self.context(), commands).map(Some)
    }

    /// The edges stay.
    fn suits(chain: &Chain, commands: &[Arc<KernelCall>]) -> bool {
        chain.nodes.len() == commands.len()
            && chain.nodes.iter().zip(commands).all(|(known, new)| known.1.awaits == new.awaits)
    }

    fn update(&self, chain: &mut Chain, commands: &[Arc<KernelCall>]) -> Result<()> {
        let _entered = self.context().enter()?;
        for ((node, known), command) in chain.nodes.iter_mut().zip(commands) {
            if !Arc::ptr_eq(known, command) {
                if known != command {
                    // SAFETY: the node is this graph's, and the command suits its function.
                    with_params(command, |it| unsafe {
                        call!(cuGraphExecKernelNodeSetParams(chain.executable.1, *node, it))
                    })?;
                }
                *known = Arc::clone(command);
            }
        }
        Ok(())
    }

    unsafe fn launch_chain(&self, chain: &Chain) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!(self.context(), cuGraphLaunch(chain.executable.1, self.raw())) }
    }
}
