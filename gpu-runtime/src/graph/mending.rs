//! Lets a plan run on spoilt buffers if it rewrites them before it needs their elements.
#![deny(unsafe_code)]

use super::Plan;
use super::task::Code;
use crate::device::{Storage, Use};
use crate::launch::{Request, foreseen_uses};
use crate::{Device, Result};
use std::collections::HashSet;
use std::ops::Range;

/// The elements of spoilt buffers that some tasks will rewrite.
#[derive(Default)]
pub struct Mending(Vec<(Storage, Range<usize>)>);

impl Mending {
    /// To be called once the tasks have succeeded.
    pub fn complete(self) {
        self.0.into_iter().for_each(|(storage, range)| storage.spoilage.mend(range));
    }
}

impl Plan {
    /// Gives the fault of a buffer whose elements some tasks need. Their arrays must be at home.
    pub(super) fn check_buffers(&self, tasks: Range<usize>, home: &Device) -> Result<Mending> {
        let (mut mending, mut replaced) = (Mending::default(), None::<HashSet<usize>>);
        for number in tasks {
            let (task, mut is_spoilt) = (&self.layout.tasks[number], false);
            for (part, _) in task.shared() {
                is_spoilt |= part.storage.settled_fault()?.is_some();
            }
            if !is_spoilt {
                continue;
            }
            let arrays = task.arrays.iter().map(|it| self.argument(it, home));
            let request;
            let uses: Vec<Use> = match &task.code {
                Code::Algorithm(outline) => outline.uses(arrays).collect(),
                Code::Kernel(instance, words) => {
                    request = Request::of(instance, words, arrays, task.options.clone());
                    foreseen_uses(&request)
                }
            };
            let replaced = replaced.get_or_insert_default();
            for it in uses {
                let storage = it.0.storage;
                match it.rewritten() {
                    Some(range) => mending.0.push((storage.clone(), range)),
                    None if replaced.contains(&storage.identity()) => {}
                    None => storage.check()?,
                }
                replaced.extend(it.replaces_all().then(|| storage.identity()));
            }
        }
        Ok(mending)
    }
}
