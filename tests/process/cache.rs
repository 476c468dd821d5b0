//! Programs are built once, and a bad cache only costs a build.

use crate::{add, after, child, first_opencl, in_child, passed, succeeded};
use gpu_runtime::testing::builds;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// What the children of this module do. New sizes and scalars must build nothing.
fn launch_and_count_builds() {
    for (len, amount) in [(1000, 1), (10, 2), (1000, 3)] {
        let mut v = vec![1; len];
        add(amount, &mut v).on(&first_opencl()).run().unwrap();
        assert_eq!(v, vec![1 + amount; len]);
    }
    println!("builds: {}", builds());
}

fn builds_with(cache: &Path) -> usize {
    let printed = passed(child().env("GPU_RUNTIME_CACHE", cache));
    after("builds: ", &printed).parse().unwrap()
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn damaged_entries_are_rebuilt() {
    if in_child() {
        return launch_and_count_builds();
    }
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path();
    assert_eq!([builds_with(cache), builds_with(cache)], [1, 0]);
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() * 9 / 10),
        |bytes| bytes.iter_mut().rev().take(20).for_each(|byte| *byte = !*byte),
        |bytes| *bytes = b"another program's file".to_vec(),
    ];
    for damage in damages {
        for path in entries(cache) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(builds_with(cache), 1);
    }
    assert_eq!(builds_with(cache), 0);
}

#[test]
fn a_process_killed_while_writing_leaves_only_a_draft() {
    if in_child() {
        return launch_and_count_builds();
    }
    let folder = tempfile::tempdir().unwrap();
    builds_with(folder.path());
    for path in entries(folder.path()) {
        let (draft, bytes) = (path.with_extension("1-0.gpu-cache"), fs::read(&path).unwrap());
        fs::write(draft, &bytes[..bytes.len() / 2]).and(fs::remove_file(path)).unwrap();
    }
    assert_eq!([builds_with(folder.path()), builds_with(folder.path())], [1, 0]);
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    if in_child() {
        return launch_and_count_builds();
    }
    let folder = tempfile::tempdir().unwrap();
    let (file, blocked) = (folder.path().join("file"), folder.path().join("blocked"));
    fs::write(&file, "").unwrap();
    assert_eq!(builds_with(&file.join("cache")), 1);
    // Folders in the entries' places stop even a user whom permissions do not.
    builds_with(&blocked);
    let taken = entries(&blocked);
    taken.iter().for_each(|path| fs::remove_file(path).and(fs::create_dir(path)).unwrap());
    assert_eq!((builds_with(&blocked), entries(&blocked).len()), (1, taken.len()));
}

#[test]
fn several_processes_share_one_cache() {
    if in_child() {
        return launch_and_count_builds();
    }
    let folder = tempfile::tempdir().unwrap();
    let children = [0; 4].map(|_| {
        child().env("GPU_RUNTIME_CACHE", folder.path()).stdout(Stdio::piped()).spawn().unwrap()
    });
    children.into_iter().for_each(|child| drop(succeeded(child.wait_with_output().unwrap())));
    // The self-test's answers, and the program.
    assert_eq!((builds_with(folder.path()), entries(folder.path()).len()), (0, 2));
}

#[test]
fn moving_a_kernel_in_its_file_builds_nothing() {
    mod above {
        #[gpu_runtime::kernel]
        pub fn double(v: &mut [u32]) {
            v[gpu_runtime::global_id(0)] *= 2;
        }
    }
    mod below {
        #[gpu_runtime::kernel]
        pub fn double(v: &mut [u32]) {
            // A comment, too, changes nothing.
            v[gpu_runtime::global_id(0)] *= 2;
        }
    }
    if !in_child() {
        // One is the code as written, for the launches that fault.
        return assert_eq!(builds_with(tempfile::tempdir().unwrap().path()), 2);
    }
    let mut v = [1; 3];
    above::double(&mut v).over(3).on(&first_opencl()).run().unwrap();
    below::double(&mut v).over(3).on(&first_opencl()).run().unwrap();
    let lines = [above::double(&mut []).over(1), below::double(&mut []).over(1)]
        .map(|it| it.on(&first_opencl()).run().unwrap_err().line());
    assert!(v == [4; 3] && lines[0] < lines[1]);
    println!("builds: {}", builds());
}
