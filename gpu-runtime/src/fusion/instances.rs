//! The fused instances of the process, which like groups share.
#![deny(unsafe_code)]

use crate::kernel::{Ancestry, FusedMember, Instance, TermOrder};
use crate::sync::Registry;
use gpu_compiler::fusion::Recipe;

/// Each lives as long as the process, with its programs.
const MOST_INSTANCES: usize = 4096;

#[derive(Clone, PartialEq)]
struct Key {
    members: Vec<usize>,
    term_order: Option<TermOrder>,
    recipe: Recipe,
}

/// Takes each member's instance with the number of tasks that it stands for. Unless it `may_add`
/// one, the instance must have been made before.
pub fn fused(
    members: &[(&'static Instance, usize)],
    recipe: &Recipe,
    term_order: Option<TermOrder>,
    may_add: bool,
) -> Result<&'static Instance, String> {
    static ALL: Registry<Key, Result<Instance, String>> = Registry::new();
    let addresses = members.iter().map(|it| std::ptr::from_ref(it.0).addr()).collect();
    let key = Key { members: addresses, term_order, recipe: recipe.clone() };
    if !ALL.keys().any(|it| *it == key) && (!may_add || ALL.keys().count() >= MOST_INSTANCES) {
        return Err("there are too many fused kernels to build".to_owned());
    }
    let make = || {
        let (kernel, sites) = recipe.follow(&Vec::from_iter(members.iter().map(|it| &**it.0)))?;
        let (mut ancestry, mut first_task) = (Ancestry { members: Vec::new(), term_order }, 0);
        for (at, (&(instance, tasks), first_site)) in members.iter().zip(sites).enumerate() {
            let ranges = recipe.ranges_of(at);
            ancestry.members.push(FusedMember { instance, first_task, first_site, ranges });
            first_task += tasks;
        }
        Ok(Instance::fused(kernel, ancestry))
    };
    ALL.get(&key, make).as_ref().map_err(String::clone)
}
