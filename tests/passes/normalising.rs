use crate::*;

#[device]
fn halve(value: &mut f32) {
    *value *= 0.5;
}

macro_rules! too_long_to_copy {
    ($($term:literal)*) => {
        #[device]
        fn churn(v: &mut f32) {
            $(*v = (*v * *v + *v * $term) * (*v * *v + *v) + (*v * *v + *v) * (*v + *v * *v);)*
        }
    };
}

too_long_to_copy!(1. 2. 3. 4. 5. 6. 7. 8. 9. 1. 2. 3. 4. 5. 6. 7. 8. 9. 1. 2. 3. 4. 5. 6. 7. 8. 9.);

#[test]
fn inline() {
    #[device]
    fn at_least_one(value: f32) -> f32 {
        if value < 1.0 {
            return 1.0;
        }
        value
    }
    let (_, x, mut out) = data();
    changes("inline", || gpu!(|i| out[i] = at_least_one(x[i])));
    leaves("inline", || {
        gpu!(|i| {
            churn(&mut out[i]);
            churn(&mut out[i]);
            churn(&mut out[i]);
        })
    });
}

#[test]
fn dissolve_references() {
    let (_, x, mut out) = data();
    changes("dissolve references", || {
        gpu!(|i| {
            let mut value = x[i];
            halve(&mut value);
            out[i] = value;
        })
    });
    leaves("dissolve references", || {
        gpu!(|i| {
            let pair = [x[0], x[1]];
            out[i] = pair[i];
        })
    });
}

#[test]
fn lend_copies() {
    let (_, x, mut out) = data();
    changes("lend copies", || {
        gpu!(|i| {
            let mut value = x[i];
            churn(&mut value);
            // The elements of an array need no copy.
            churn(&mut out[i]);
            churn(&mut out[i]);
            out[i] += value;
        })
    });
}

#[test]
fn split_tuples() {
    let (_, x, mut out) = data();
    changes("split tuples", || {
        gpu!(|i| {
            let mut pair = (x[i], 2.0f32);
            pair.1 = pair.0;
            out[i] = pair.1;
        })
    });
    let given = (1.0f32, 2.0f32);
    leaves("split tuples", || gpu!(|i| out[i] = given.1));
}

#[test]
fn simplify() {
    let (n, x, mut out) = data();
    changes("simplify", || {
        gpu!(|i| {
            let (copy, _unused) = (n, n / 2 > 0);
            if true {
                out[i] = x[copy];
            }
        })
    });
    // One value is unused but may fault, and the other changes after it is copied.
    leaves("simplify", || {
        gpu!(|i| {
            let _unused = x[i];
            let mut value = 1.0f32;
            let copy = value;
            value = 2.0;
            out[i] = copy + value;
        })
    });
}

#[test]
fn remove_copies() {
    #[kernel]
    fn repeats(at: usize, v: &mut [f32]) {
        let ([row, column], mut same) = ([global_id(0), at], at);
        if v[0] > 0.0 {
            same = column;
        }
        v[row + same] = 1.0;
    }

    #[kernel]
    fn lags(n: usize, v: &mut [usize]) {
        let mut last = n;
        for i in 0..n {
            v[i] = last;
            last = i;
        }
    }
    changes("remove copies", || repeats(0, &mut []));
    leaves("remove copies", || lags(0, &mut []));
}

#[test]
fn contract() {
    #[kernel(fast_math, reorder)]
    fn both_sides(a: f32, b: f32, v: &mut [f32]) {
        v[0] = a * b - a;
        v[1] = a - b * b;
    }

    #[kernel(fast_math, reorder)]
    fn left_faults_first(a: f32, v: &mut [f32]) {
        v[0] = v[1] + a * v[2];
    }
    changes("contract", || both_sides(0.0, 0.0, &mut []));
    leaves("contract", || left_faults_first(0.0, &mut []));
}

#[test]
fn a_setup_that_a_device_runs_is_not_contracted() {
    #[kernel(fast_math, reorder)]
    fn fill(x: &[f32], out: &mut [f32]) {
        let value = x[0] * x[1] + x[2];
        #[parallel]
        for i in 0..out.len() {
            out[i] = value;
        }
    }
    let moved = kernel_of(&fill(&[], &mut [])).with_setup_on_device().unwrap();
    let prologue = moved.prologue.unwrap().0.program.to_string();
    assert!(prologue.contains("add(mul(") && !prologue.contains("mul_add"), "{prologue}");
}
