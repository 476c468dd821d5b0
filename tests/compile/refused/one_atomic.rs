use gpu_runtime::prelude::*;

#[kernel]
fn k(n: &std::sync::atomic::AtomicU32) {
    n.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
}

fn main() {}
