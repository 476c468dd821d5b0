use gpu_runtime::prelude::*;

fn main() {
    let mut total = 0;
    gpu!(|i| total += i).over(4).run().unwrap();
    total += 1;
    println!("{total}");
}
