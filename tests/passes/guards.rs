use crate::*;

/// Gives the kernel the guards for a launch of 32 items whose arrays have `len` elements.
fn guard(launch: Launch<'_, Unranged>, len: usize) {
    proved(launch.over(32), |kernel, proof, _| kernel.guarded(&kernel.guards(proof, 32, &|_| len)));
}

#[test]
fn accumulate() {
    let (_, x, mut out) = data();
    changes("accumulate", || guard(gpu!(|i| out[i / 8] = out[i / 8].max(x[i])), 1024));
}

#[test]
fn confirm_a_reduction() {
    #[device]
    fn add(total: &mut (f32, f32), term: f32) {
        let (sum, squares) = *total;
        *total = (sum + term, squares + term * term);
    }

    #[kernel]
    fn moments(x: &[f32], #[reduce(add)] total: &mut (f32, f32)) {
        add(total, x[global_id(0)]);
    }
    changes("confirm a reduction", || drop(moments(&[], &mut (0.0, 0.0))));
}

#[test]
fn make_a_total() {
    let (x, mut out) = (data().1, vec![0.0]);
    changes("make a total", || guard(gpu!(|i| out[0] += x[i]), 1));
}

#[test]
fn store_terms() {
    #[kernel]
    fn sum(n: usize, x: &[f32], #[reduce(add)] total: &mut f32) {
        for k in 0..n {
            *total += x[global_id(0) + k];
        }
    }
    changes("store terms", || guard(sum(1000, &data().1, &mut 0.0), 1));
}

#[test]
fn tally() {
    let mut counts = vec![0u8; 4];
    changes("tally", || guard(gpu!(|i| counts[i / 8] += 3), 4));
}

#[test]
fn watch() {
    let mut flags = vec![0u8; 33];
    changes("watch", || guard(gpu!(|i| flags[i] = flags[i + 1]), 33));
}
