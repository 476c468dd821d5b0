use crate::*;

#[test]
fn instantiate() {
    const SCALE: f32 = 1.5;

    // Only a division of integers has a check.
    #[kernel]
    fn scale<T: Number>(v: &mut [T]) {
        v[0] = v[1] / SCALE.cast::<T>();
    }
    changes("instantiate", || (scale::<f32>(&mut []), scale::<u8>(&mut [])));
}

#[test]
fn resolve() {
    #[device]
    #[derive(Clone, Copy)]
    struct Metres {
        length: f32,
    }

    #[device]
    impl std::ops::Neg for Metres {
        type Output = Self;

        fn neg(self) -> Self {
            Self { length: -self.length }
        }
    }
    let (_, x, mut out) = data();
    changes("resolve", || gpu!(|i| out[i] = (-Metres { length: x[i] }).length));

    #[kernel]
    fn of_primitives(v: &mut [f32]) {
        v[global_id(0)] = -v[global_id(0)];
    }
    leaves("resolve", || of_primitives(&mut out));
}

#[test]
fn check_group_sums() {
    #[kernel]
    fn total<T: Number>(v: &mut [T]) {
        v[0] = work_group::sum(v[1]);
    }
    changes("check group sums", || total::<i32>(&mut []));
    leaves("check group sums", || total::<f32>(&mut []));
}

#[test]
fn resolve_loans() {
    #[device]
    fn second_half(all: &[f32]) -> &[f32] {
        &all[all.len() / 2..]
    }
    let (_, x, mut out) = data();
    changes("resolve loans", || gpu!(|i| out[i] = second_half(&x)[i]));
    leaves("resolve loans", || gpu!(|i| out[i] = x[1..][i]));
}

#[test]
fn spell_out_texts() {
    let (_, x, _) = data();
    changes("spell out texts", || gpu!(|i| println!("{:?}", (i, [x[i]; 2]))));
    leaves("spell out texts", || gpu!(|i| assert_eq!(i, 1, "one")));
}

#[test]
fn move_the_setup() {
    #[kernel]
    fn fill(x: &[u32], out: &mut [u32]) {
        let first = x[0];
        #[parallel]
        for i in 0..out.len() {
            out[i] = first;
        }
    }

    #[kernel]
    fn fill_so_many(x: &[u32], out: &mut [u32]) {
        let count = x[0] as usize;
        #[parallel]
        for i in 0..count {
            out[i] = 1;
        }
    }
    changes("move the setup", || kernel_of(&fill(&[], &mut [])).with_setup_on_device());
    leaves("move the setup", || kernel_of(&fill_so_many(&[], &mut [])).with_setup_on_device());
}
