//! A snapshot with its own data, and the choices of where and how its tasks run.

use super::prepare::Run;
use super::replicas::Replicas;
use super::task::{Code, Task};
use super::{GraphArray, Layout, dot};
use crate::fusion::Fusing;
use crate::launch::Options;
use crate::profile::Probe;
use crate::range::checked_range;
use crate::value::{Type, Value, Words};
use crate::{Device, Element, Error, Extent, Result};
use std::fmt;
use std::ops::RangeBounds;

/// A graph that can be executed, many times. It owns the arrays, on the host and on devices.
///
/// A task runs on its own device if it has one, and else on the plan's. Until one is chosen, that
/// is the first device that can run all such tasks. A plan that shares buffers has their device.
///
/// It fuses neighbouring tasks where that is faster, and changes no bit and no fault. Its text says
/// which are fused, and why the others are not.
pub struct Plan {
    pub(super) layout: Layout,
    pub(super) replicas: Vec<Replicas>,
    pub(super) device: Option<Device>,
    pub(super) is_profiled: bool,
    pub(super) fusing: Fusing,
    /// The device that it was last prepared for, until an option changes.
    pub(super) warm_on: Option<Device>,
    /// Whether it may still hold arrays where no task now needs them.
    pub(super) has_leftovers: bool,
    /// What its tasks were last lowered to.
    pub(super) runs: Vec<Run>,
}

impl Plan {
    pub(super) fn new(layout: Layout) -> Self {
        let replicas = layout.arrays.iter().map(|_| Replicas::default()).collect();
        let is_profiled = layout.tasks.iter().any(|task| task.options.is_profiled);
        Self {
            device: layout.device.clone(),
            layout,
            replicas,
            is_profiled,
            fusing: Fusing::WhereFaster,
            warm_on: None,
            has_leftovers: false,
            runs: Vec::new(),
        }
    }

    fn task(&mut self, name: &str) -> Result<&mut Task> {
        if let Some(&at) = self.layout.positions.get(name) {
            return Ok(&mut self.layout.tasks[at]);
        }
        let names = Vec::from_iter(self.layout.tasks.iter().map(|it| it.name.as_str())).join(", ");
        Err(Error::refused(format_args!("there is no task named `{name}`; the tasks are: {names}")))
    }

    /// A task whose options are to change.
    fn task_to_change(&mut self, name: &str) -> Result<&mut Task> {
        self.warm_on = None;
        self.task(name)
    }

    /// The options of a task that is a launch.
    fn launch_options(&mut self, name: &str) -> Result<&mut Options> {
        match self.task_to_change(name)? {
            Task { code: Code::Kernel(..), options, .. } => Ok(options),
            _ => Err(Error::refused(format_args!(
                "task `{name}` is an algorithm, which has no groups and cannot be split"
            ))),
        }
    }

    /// Makes this the plan's device. Between executions that is a migration: each array follows
    /// with its data when a task next needs it, and is then freed where it was. A plan that
    /// shares buffers cannot leave their device: its next execution is then an error.
    pub fn on(&mut self, device: &Device) -> &mut Self {
        self.device = Some(device.clone());
        self
    }

    /// The plan's device, once it has one.
    #[must_use]
    pub fn device(&self) -> Option<&Device> {
        self.device.as_ref()
    }

    /// Gives one task a device of its own. Its arrays are moved there and back as needed.
    ///
    /// # Errors
    /// If there is no such task.
    pub fn task_on(&mut self, task: &str, device: &Device) -> Result<&mut Self> {
        let options = &mut self.task_to_change(task)?.options;
        (options.device, options.across) = (Some(device.clone()), None);
        Ok(self)
    }

    /// As [`Launch::group`](crate::Launch::group), for one task.
    ///
    /// # Errors
    /// If there is no such task.
    pub fn task_group(&mut self, task: &str, group: impl Into<Extent>) -> Result<&mut Self> {
        self.launch_options(task)?.group = Some(group.into());
        Ok(self)
    }

    /// As [`Launch::batch`](crate::Launch::batch), for one task. Its arrays then stay on the host.
    ///
    /// # Errors
    /// If there is no such task.
    pub fn task_batch(&mut self, task: &str, bytes: usize) -> Result<&mut Self> {
        self.launch_options(task)?.batch = Some(bytes);
        Ok(self)
    }

    /// As [`Launch::across`](crate::Launch::across), for one task. Its arrays then stay on the host.
    ///
    /// # Errors
    /// If there is no such task.
    pub fn task_across(&mut self, task: &str, devices: &[Device]) -> Result<&mut Self> {
        let options = self.launch_options(task)?;
        (options.device, options.across) = (None, Some(crate::device::each_card_once(devices)));
        Ok(self)
    }

    /// Changes an argument that a task takes by value, named as in the kernel or closure. Nothing is rebuilt.
    ///
    /// # Errors
    /// If there is no such task or scalar, or the scalar has another type.
    pub fn set_scalar<T: Element>(
        &mut self,
        task: &str,
        name: &str,
        value: T,
    ) -> Result<&mut Self> {
        let (wanted, found) = (T::Stored::describe(), &mut self.task(task)?.code);
        let place = scalars(found).find(|it| (it.0, it.1) == (name, &wanted));
        if let Some((.., words)) = place {
            words.copy_from_slice(&words_of(value));
            return Ok(self);
        }
        let known = Vec::from_iter(scalars(found).map(|(own, ty, _)| format!("`{own}: {ty}`")));
        Err(Error::refused(format_args!(
            "task `{task}` has no scalar `{name}: {wanted}`; its scalars are: {}",
            known.join(", ")
        )))
    }

    /// As [`Plan::set_scalar`], in every task that has a scalar of this name.
    ///
    /// # Errors
    /// If none has, or one has it with another type. Nothing is changed then.
    pub fn set_scalars<T: Element>(&mut self, name: &str, value: T) -> Result<&mut Self> {
        let (wanted, mut places) = (T::Stored::describe(), Vec::new());
        for Task { name: task, code, .. } in &mut self.layout.tasks {
            for (_, ty, words) in scalars(code).filter(|it| it.0 == name) {
                if *ty != wanted {
                    return Err(Error::refused(format_args!(
                        "task `{task}` has the scalar `{name}` as `{ty}`, and not as `{wanted}`"
                    )));
                }
                places.push(words);
            }
        }
        if places.is_empty() {
            return Err(Error::refused(format_args!("no task has a scalar named `{name}`")));
        }
        let new = words_of(value);
        places.into_iter().for_each(|words| words.copy_from_slice(&new));
        Ok(self)
    }

    /// As [`Launch::exact`](crate::Launch::exact), for every task. If the plan has a device
    /// already, and that is not exact enough, its next execution is an error.
    pub fn exact(&mut self) -> &mut Self {
        self.warm_on = None;
        self.layout.tasks.iter_mut().for_each(|task| task.options.is_exact = true);
        self
    }

    /// Whether it may fuse tasks, as it does unless this turns that off.
    pub fn fuse(&mut self, is_on: bool) -> &mut Self {
        self.set_fusing(if is_on { Fusing::WhereFaster } else { Fusing::Off })
    }

    pub(crate) fn set_fusing(&mut self, fusing: Fusing) -> &mut Self {
        if std::mem::replace(&mut self.fusing, fusing) != fusing {
            self.warm_on = None;
        }
        self
    }

    /// As [`Graph::to_dot`](super::Graph::to_dot), with a frame around the tasks that the last execution
    /// fused, and a dotted arrow between other neighbours that says why it did not.
    #[must_use]
    pub fn to_dot(&self) -> String {
        dot::text(&self.layout, &self.seams())
    }

    /// Whether executions measure their tasks, which makes them wait after every copy and launch.
    pub fn profile(&mut self, is_on: bool) -> &mut Self {
        self.is_profiled = is_on;
        self
    }

    /// An array's host data, as of its last download.
    ///
    /// # Errors
    /// If the array is a temporary, or not one of the snapshot's.
    pub fn host<T: Element>(&self, array: &GraphArray<T>) -> Result<&[T]> {
        let at = self.layout.index_on_host(array.key)?;
        self.layout.arrays[at].host.slice(array.len())
    }

    /// An array's host data, to change. Tasks see the change after the array's next upload.
    ///
    /// # Errors
    /// If the array is a temporary, or not one of the snapshot's.
    pub fn host_mut<T: Element>(&mut self, array: &GraphArray<T>) -> Result<&mut [T]> {
        let at = self.layout.index_on_host(array.key)?;
        self.layout.arrays[at].host.slice_mut(array.len())
    }

    /// Has the next execution upload the array's host data, in place of what the device holds.
    ///
    /// # Errors
    /// If the array is a temporary, or not one of the snapshot's.
    pub fn upload<T>(&mut self, array: &GraphArray<T>) -> Result<&mut Self> {
        self.replicas[self.layout.index_on_host(array.key)?].forget();
        Ok(self)
    }

    /// Copies a range of an array to the host, `..` for all of it, and returns that range.
    ///
    /// # Errors
    /// If the array is a temporary or not one of the snapshot's, the range is out of bounds, or the driver fails.
    pub fn download<T: Element>(
        &mut self,
        array: &GraphArray<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<&[T]> {
        let (at, range) =
            (self.layout.index_on_host(array.key)?, checked_range(range, array.len())?);
        let replicas = &self.replicas[at];
        // SAFETY: the device is waited for before the host's data is used.
        let queued =
            unsafe { replicas.download(&mut self.layout.arrays[at], range.clone(), Probe::OFF) };
        queued.and(
            replicas.current().map_or(Ok(()), |storage| storage.device().backend().finish()),
        )?;
        Ok(&self.host(array)?[range])
    }
}

/// The name, the type and the words of each argument that a task takes by value.
fn scalars(
    code: &mut Code,
) -> impl Iterator<Item = (&'static str, &'static Type, &mut [u64])> + use<'_> {
    let (values, mut words): (&'static [_], &mut [u64]) = match code {
        Code::Kernel(instance, words) => (&instance.values, words),
        Code::Algorithm(_) => (&[], &mut []),
    };
    values.iter().map_while(move |(name, ty)| {
        Some((name.as_str(), ty, words.split_off_mut(..ty.word_count())?))
    })
}

fn words_of<T: Element>(value: T) -> Words {
    let mut words = Words::new();
    Value::to_words(&T::Stored::from_user(&value), &mut words);
    words
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan({:?}, device: {:?})", self.layout, self.device)
    }
}
