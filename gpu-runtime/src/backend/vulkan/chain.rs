//! A run of kernels as one command buffer that is recorded once. Later runs change only arguments.

use super::batch::Batch;
use super::pipeline::Command;
use super::stream::{Open, Stream};
use crate::Result;
use crate::backend::driven::replay::{Chaining, Holder};
use crate::value::bytes_of;
use ash::vk;
use std::sync::Arc;

pub struct Chain {
    batch: Arc<Batch>,
    /// Each with the places of its dispatches' arguments.
    commands: Vec<(Arc<Command>, Vec<usize>)>,
}

fn load_of<'a>(commands: impl IntoIterator<Item = &'a Arc<Command>>) -> f64 {
    commands.into_iter().map(|it| it.load).sum()
}

impl Chaining for Stream {
    type Command = Command;
    type Chain = Chain;

    fn holder(&self) -> &Holder<Command> {
        &self.holder
    }

    unsafe fn launch(&self, command: &Command) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.dispatch(command, command.all_groups(), command.load) }
    }

    fn chain(&self, commands: &[Arc<Command>]) -> Result<Option<Chain>> {
        if load_of(commands) > 1.0 {
            return Ok(None);
        }
        let room =
            commands.iter().map(|it| it.bytes() * it.dispatches(it.all_groups()).count()).sum();
        let mut batch = Batch::new(self.gpu, vk::CommandBufferLevel::SECONDARY, room)?;
        // SAFETY: the batch is new and has that room, and nothing runs until it is launched.
        unsafe {
            batch.begin(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)?;
            let record = |command: &Arc<Command>| {
                let places =
                    command.dispatches(command.all_groups()).map(|it| batch.dispatch(command, it));
                (Arc::clone(command), places.collect())
            };
            let commands = commands.iter().map(record).collect();
            batch.end().map(|()| Some(Chain { batch: Arc::new(batch), commands }))
        }
    }

    fn suits(chain: &Chain, commands: &[Arc<Command>]) -> bool {
        let is_like = |((known, _), new): (&(Arc<Command>, _), &Arc<Command>)| {
            Arc::ptr_eq(&known.pipeline, &new.pipeline)
                && (known.groups, known.arguments.len()) == (new.groups, new.arguments.len())
        };
        chain.commands.len() == commands.len()
            && load_of(commands) <= 1.0
            && chain.commands.iter().zip(commands).all(is_like)
    }

    /// An earlier run may still be reading the arguments, so the queue itself changes them.
    fn update(&self, chain: &mut Chain, commands: &[Arc<Command>]) -> Result<()> {
        for ((known, places), command) in chain.commands.iter_mut().zip(commands) {
            if !Arc::ptr_eq(known, command) && known.arguments != command.arguments {
                let add = |Open { batch, .. }: &mut Open| {
                    let (buffer, bytes) =
                        (chain.batch.arguments.buffer.raw, bytes_of(&command.arguments[..]));
                    batch.kept.push(chain.batch.clone());
                    // SAFETY: the batch is recording and keeps the buffer, which has as many bytes at each place.
                    unsafe {
                        batch.barrier();
                        places.iter().for_each(|at| {
                            batch.device().cmd_update_buffer(
                                batch.commands,
                                buffer,
                                *at as u64,
                                bytes,
                            )
                        });
                    }
                    Ok(())
                };
                self.record(0.0, |_| true, add)?;
            }
            *known = Arc::clone(command);
        }
        Ok(())
    }

    unsafe fn launch_chain(&self, chain: &Chain) -> Result<()> {
        let add = |Open { batch, .. }: &mut Open| {
            batch.kept.push(chain.batch.clone());
            // The chain leaves nothing bound.
            batch.bound = vk::Pipeline::null();
            // SAFETY: the caller's promise. The batch is recording, and keeps the chain's.
            unsafe { batch.device().cmd_execute_commands(batch.commands, &[chain.batch.commands]) };
            Ok(())
        };
        self.record(load_of(chain.commands.iter().map(|it| &it.0)), |_| true, add)
    }
}
