use gpu_runtime::prelude::*;

#[kernel]
fn kernel(x: &mut [u32]) {
    x[1] = match x[0] {
        _ if {
            x[0] += 1;
            false
        } => 0,
        other => other,
    };
}

fn main() {}
