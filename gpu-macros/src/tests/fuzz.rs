//! Fuzzes the checker: whatever the input, the macros give an expansion or an error, and no panic.

use crate::expand;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;
use std::panic::catch_unwind;

const MUTATIONS: u64 = 4000;

const SEEDS: [&str; 5] = [
    "fn k<T: Scalar, const N: usize>(a: T, x: &[T], #[reduce(max)] top: &mut T, #[reduce(add)] bins: &mut [u32]) {
        let (n, w) = (x.len() / 2, [1.0; N]); assert!(n > 0, \"empty\");
        #[parallel] for y in 1..=n { #[parallel] for i in 0..n { *top = (*top).max(a * x[i]); bins[y] += w[0] as u32; } } }",
    "fn k(v: &mut [i32], c: &[AtomicU32]) { #[local] let mut t = [0; 8]; let i = local_id(0); let mut s = 4;
        while s > 0 { if group_id(1) == 2 { return; } barrier(); t[i] += f(&t, v, -1); s >>= 1; }
        if let Ok(n) = c[i].compare_exchange(0, 1, Relaxed, Relaxed) { v[n as usize] = !t[0]; } }",
    "fn h(mut p: (u8, [f32; 2]), q: &mut [u8; 2]) -> (f32, bool) { const K: u8 = 3; *q = [K, b'a']; let z;
        for k in (0..p.0).rev().step_by(2) { if k == K { return (p.1[0], true); } [p.1[1], _] = [f32::sqrt(2.), 1e3]; }
        z = match (p.0, q[1] > 0) { (0 | 1..=K, true) => 1, (n @ 9.., _) if n.pow(2) < 4 => panic!(), _ => { 2 } };
        loop { debug_assert_eq!(z, u32::from(p.0).overflowing_add(1).0); } }",
    "fn k(n: usize, a: &[f32], o: &mut [f32]) { let i = global_id(0); if i >= n { return; } let mut s = 0.0;
        for k in 0..n { s += a[k] / (a[i] + { s *= 2.0; s }).sqrt(); } o[i] = if s > 0.0 && { o[0] = s; true } { s } else { -s }; }",
    "|x, y| { let t = self.scale * table[x]; out.cells[y] = g(&mut out.cells, table, t) + pass_id() as f32; }",
];

const STRAYS: &str = "break continue return let mut ref if else match for in while loop as fn const use unsafe async move self _
    # [parallel] [local] [reduce(add)] [cfg(x)] & && * - ! = == += <<= . .. ..= , ; : :: | @ ? < > -> => ' 'a () [] {} (0,) [[0]]
    0 3 12 1u128 1e999 99999999999999999999999999999999999999999 0x1f32 \"s\" 'c' true x i len barrier global_id Vec Some clamp from_bits";

struct Random(u64);

impl Random {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
        (self.0 >> 33) as usize % count
    }
}

fn all_trees(tokens: TokenStream, into: &mut Vec<TokenTree>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            all_trees(group.stream(), into);
        }
        into.push(token);
    }
}

/// Drops, replaces or adds to about one token in `rarity`, mostly with tokens of its own kind.
fn mutated(
    tokens: TokenStream,
    pool: &[TokenTree],
    rarity: usize,
    random: &mut Random,
) -> TokenStream {
    let mut result = Vec::new();
    for token in tokens {
        let other = (0..4)
            .map(|_| &pool[random.below(pool.len())])
            .max_by_key(|it| std::mem::discriminant(*it) == std::mem::discriminant(&token));
        match (random.below(5 * rarity), token) {
            (0, _) => {}
            (1, token) => result.extend(other.cloned().into_iter().chain([token])),
            (2..=4, _) => result.extend(other.cloned()),
            (_, TokenTree::Group(it)) => result.push(
                Group::new(it.delimiter(), mutated(it.stream(), pool, rarity, random)).into(),
            ),
            (_, token) => result.push(token),
        }
    }
    result.into_iter().collect()
}

fn expansions(input: TokenStream) -> [String; 3] {
    let (kernel, helper) =
        (expand::kernel(quote!(), input.clone()), expand::device(quote!(), input.clone()));
    [kernel, helper, expand::closure(quote!(krate #input))].map(|tokens| tokens.to_string())
}

#[test]
fn no_mutation_makes_a_macro_panic() {
    let mut pool = Vec::new();
    let texts = SEEDS.into_iter().chain(STRAYS.split_whitespace());
    texts.filter_map(|text| text.parse().ok()).for_each(|tokens| all_trees(tokens, &mut pool));
    let mut accepted = 0;
    for seed in 0..MUTATIONS {
        let random = &mut Random(seed);
        let input = mutated(SEEDS[seed as usize % SEEDS.len()].parse().unwrap(), &pool, 90, random)
            .to_string();
        let Ok(tokens) = input.parse::<TokenStream>() else { continue };
        let outputs = catch_unwind(std::panic::AssertUnwindSafe(|| expansions(tokens)))
            .unwrap_or_else(|_| panic!("on: {input}"));
        accepted += u64::from(outputs.iter().any(|output| !output.contains("compile_error")));
    }
    assert!(
        (MUTATIONS / 10..MUTATIONS * 9 / 10).contains(&accepted),
        "{accepted} inputs were accepted"
    );
}

/// Rustc gives macros a stack of this size.
#[test]
fn deep_nesting_is_an_error_and_no_overflow() {
    let nest = || {
        let pieces = [
            ("(", "x", ")"),
            ("-", "x", ""),
            ("x + ", "x", ""),
            ("x = ", "x", ""),
            ("|| ", "x", ""),
            ("return ", "x", ""),
            ("", "x", ".abs()"),
            ("", "x", " as u8"),
            ("if a { 1 } else ", "{ 2 }", ""),
            ("x as Vec<", "u8", ">"),
        ];
        for ((before, middle, after), depth) in
            pieces.into_iter().flat_map(|it| [(it, 300), (it, 600), (it, 1000), (it, 20_000)])
        {
            let input = format!(
                "fn k(x: u8) {{ {}{middle}{}; }}",
                before.repeat(depth),
                after.repeat(depth)
            );
            let output = expand::kernel(quote!(), input.parse().unwrap()).to_string();
            assert!(
                output.contains("nested too deeply") || output.contains("kernels"),
                "{before}{after} {depth}"
            );
        }
        let allowed = format!("fn k(x: u8) {{ {}x; }}", "x + ".repeat(250));
        assert!(
            !expand::kernel(quote!(), allowed.parse().unwrap())
                .to_string()
                .contains("compile_error")
        );
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(nest).unwrap().join().unwrap();
}
