//! Task graphs: several kernels over arrays that stay on their devices between them.

mod dot;
mod execute;
mod host;
mod mending;
mod plan;
mod policy;
mod prepare;
mod replicas;
mod seams;
mod task;

pub use execute::Execution;
pub use plan::Plan;
pub use policy::{Decision, Policy};
pub use task::Work;

use crate::array::{ArgumentKind, ArrayKey, device_array};
use crate::value::{Type, Value};
use crate::{Device, Element, Error, Result};
use host::HostData;
use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use task::Task;

/// When an array's host data goes to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Upload {
    /// Before the first execution, and after [`Plan::upload`]. The device keeps what tasks write.
    First,
    /// Before every execution.
    Every,
}

/// When what the tasks wrote comes back to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Download {
    /// After every execution.
    Every,
    /// When [`Plan::download`] asks for it.
    OnDemand,
}

/// The handle of one of a [`Graph`]'s arrays. Kernels take it like any array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GraphArray<T> {
    key: ArrayKey,
    element: PhantomData<T>,
}

impl<T> GraphArray<T> {
    /// The number of elements.
    #[must_use]
    pub fn len(&self) -> usize {
        self.key.len
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

device_array!(write GraphArray<T>, |array| ArgumentKind::Graph(array.key));

#[derive(Clone)]
struct Array {
    name: String,
    element: Type,
    element_name: &'static str,
    len: usize,
    upload: Upload,
    download: Download,
    host: HostData,
    is_temporary: bool,
    /// From the first task that uses it to the last.
    users: Option<Range<usize>>,
    last_writer: Option<usize>,
}

/// The arrays and tasks of a graph. Clones share the host data until one changes it.
#[derive(Clone)]
struct Layout {
    graph: u64,
    arrays: Vec<Array>,
    tasks: Vec<Task>,
    /// The position of each task, by its name.
    positions: HashMap<String, usize>,
    /// The device of the buffers that the tasks share, if they share any.
    device: Option<Device>,
}

impl Layout {
    fn index(&self, key: ArrayKey) -> Result<usize> {
        match (key.graph == self.graph, key.index < self.arrays.len()) {
            (true, true) => Ok(key.index),
            (true, false) => {
                Err(Error::refused("the array was added to the graph after this snapshot"))
            }
            (false, _) => Err(Error::refused("the array belongs to another graph")),
        }
    }

    /// The same for an array that has data on the host.
    fn index_on_host(&self, key: ArrayKey) -> Result<usize> {
        let index = self.index(key)?;
        match &self.arrays[index] {
            Array { is_temporary: true, name, .. } => Err(Error::refused(format_args!(
                "`{name}` is a temporary, which only tasks can see; make it with `Graph::intermediate`"
            ))),
            _ => Ok(index),
        }
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arrays: Vec<_> = self.arrays.iter().map(|array| &array.name).collect();
        let tasks: Vec<_> = self.tasks.iter().map(|task| &task.name).collect();
        write!(f, "arrays: {arrays:?}, tasks: {tasks:?}")
    }
}

/// Named tasks, which run in the order that they were added, and the arrays that they use.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// let mut graph = Graph::new();
/// let x = graph.input("x", vec![1, 2, 3]);
/// let mut doubled = graph.intermediate::<i32>("doubled", 3);
/// let mut y = graph.output::<i32>("y", 3);
/// graph.task("double", gpu!(|i| doubled[i] = 2 * x[i]).over(3))?;
/// graph.task("add one", gpu!(|i| y[i] = doubled[i] + 1).over(3))?;
///
/// let mut plan = graph.snapshot().plan();
/// plan.execute()?;
/// assert_eq!(plan.host(&y)?, [3, 5, 7]);
/// plan.host_mut(&x)?[0] = 10;
/// plan.execute()?;
/// assert_eq!(plan.host(&y)?, [21, 5, 7]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Graph(Layout);

/// A graph as it was at one time. Later changes to the graph do not reach it.
#[derive(Clone, Debug)]
pub struct Snapshot(Arc<Layout>);

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl Graph {
    /// An empty graph.
    #[must_use]
    pub fn new() -> Self {
        static GRAPHS: AtomicU64 = AtomicU64::new(0);
        Self(Layout {
            graph: GRAPHS.fetch_add(1, Relaxed),
            arrays: Vec::new(),
            tasks: Vec::new(),
            positions: HashMap::new(),
            device: None,
        })
    }

    fn add<T: Element>(
        &mut self,
        name: &str,
        len: usize,
        host: HostData,
        upload: Upload,
        download: Download,
    ) -> GraphArray<T> {
        let key = ArrayKey { graph: self.0.graph, index: self.0.arrays.len(), len };
        self.0.arrays.push(Array {
            name: name.to_owned(),
            element: T::Stored::describe(),
            element_name: std::any::type_name::<T>(),
            len,
            upload,
            download,
            host,
            is_temporary: false,
            users: None,
            last_writer: None,
        });
        GraphArray { key, element: PhantomData }
    }

    /// Takes over host data, and says when it is copied each way.
    pub fn array<T: Element>(
        &mut self,
        name: &str,
        data: Vec<T>,
        upload: Upload,
        download: Download,
    ) -> GraphArray<T> {
        self.add(name, data.len(), HostData::of(data), upload, download)
    }

    /// An array that is uploaded before every execution.
    pub fn input<T: Element>(&mut self, name: &str, data: Vec<T>) -> GraphArray<T> {
        self.array(name, data, Upload::Every, Download::OnDemand)
    }

    /// An array that starts as zeros, and is downloaded after every execution.
    pub fn output<T: Element>(&mut self, name: &str, len: usize) -> GraphArray<T> {
        self.add(name, len, HostData::zeros::<T>(), Upload::First, Download::Every)
    }

    /// An array that starts as zeros on the device, and leaves it only if asked for.
    pub fn intermediate<T: Element>(&mut self, name: &str, len: usize) -> GraphArray<T> {
        self.add(name, len, HostData::zeros::<T>(), Upload::First, Download::OnDemand)
    }

    /// An array that only the tasks of one execution see. It starts each as zeros, and the host cannot
    /// reach it. So it takes no memory if fusion removes it, and otherwise shares that of others.
    pub fn temporary<T: Element>(&mut self, name: &str, len: usize) -> GraphArray<T> {
        let array = self.add(name, len, HostData::zeros::<T>(), Upload::Every, Download::OnDemand);
        self.0.arrays[array.key.index].is_temporary = true;
        array
    }

    /// Adds a launch, with its options, or an [algorithm](crate::algorithms) as the last task.
    ///
    /// Its arrays are the graph's own, or buffers and views. Those are shared with no copy: the
    /// graph and its plans keep them alive, and run on their device.
    ///
    /// # Errors
    /// If the name is taken, an array is on the host or another graph's, one that the task writes is
    /// passed to it twice, or the buffers are not all on one device.
    pub fn task(&mut self, name: &str, launch: impl Work) -> Result<()> {
        if self.0.positions.contains_key(name) {
            return Err(Error::refused(format_args!(
                "the graph already has a task named `{name}`"
            )));
        }
        let task = launch.into_task(name, self)?.0;
        if let Some((part, _)) = task.shared().next() {
            self.0.device.get_or_insert_with(|| part.storage.device().clone());
        }
        let position = self.0.tasks.len();
        for (array, writes) in task.uses() {
            let array = &mut self.0.arrays[array];
            array.users.get_or_insert(position..position).end = position + 1;
            array.last_writer = writes.then_some(position).or(array.last_writer);
        }
        self.0.positions.insert(name.to_owned(), position);
        self.0.tasks.push(task);
        Ok(())
    }

    /// The graph as it is now. No data is copied until a plan changes it.
    #[must_use]
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(Arc::new(self.0.clone()))
    }

    /// The graph in Graphviz's language: boxes for tasks, and ellipses for arrays, dashed for buffers.
    #[must_use]
    pub fn to_dot(&self) -> String {
        dot::text(&self.0, &[])
    }
}

impl Snapshot {
    /// A plan with its own copy of the graph's arrays. It shares the buffers.
    #[must_use]
    pub fn plan(&self) -> Plan {
        Plan::new(Layout::clone(&self.0))
    }

    /// As [`Graph::to_dot`].
    #[must_use]
    pub fn to_dot(&self) -> String {
        dot::text(&self.0, &[])
    }
}
