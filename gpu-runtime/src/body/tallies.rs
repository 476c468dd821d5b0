//! The exact results of the integer reductions that must not overflow.
#![deny(unsafe_code)]

use gpu_compiler::Reduction;

/// How many elements are made room for at a time.
const PAGE: usize = 256;

/// For each array, what its terms come to in each element. Far past 64 bits they saturate.
#[derive(Default)]
pub struct Tallies(Vec<Pages>);

#[derive(Default)]
struct Pages {
    is_product: bool,
    pages: Vec<Option<Box<[i128; PAGE]>>>,
}

fn combined(is_product: bool, one: i128, other: i128) -> i128 {
    if is_product { one.saturating_mul(other) } else { one.saturating_add(other) }
}

impl Tallies {
    pub fn note(&mut self, array: usize, index: usize, operation: Reduction, term: i128) {
        if self.0.len() <= array {
            self.0.resize_with(array + 1, Pages::default);
        }
        let Pages { is_product, pages } = &mut self.0[array];
        *is_product = matches!(operation, Reduction::Mul);
        if pages.len() <= index / PAGE {
            pages.resize(index / PAGE + 1, None);
        }
        let page =
            pages[index / PAGE].get_or_insert_with(|| Box::new([(*is_product).into(); PAGE]));
        page[index % PAGE] = combined(*is_product, page[index % PAGE], term);
    }

    /// Each element of an array that its terms would change, with what they come to.
    fn terms(&self, array: usize) -> impl Iterator<Item = (usize, i128)> {
        self.0.get(array).into_iter().flat_map(|Pages { is_product, pages }| {
            let pages = pages.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
            let terms = pages.flat_map(|(at, page)| (at * PAGE..).zip(page.iter().copied()));
            terms.filter(|it| it.1 != i128::from(*is_product))
        })
    }

    pub fn add(&mut self, other: &Self) {
        for (array, pages) in other.0.iter().enumerate() {
            let operation = if pages.is_product { Reduction::Mul } else { Reduction::Add };
            other.terms(array).for_each(|(index, term)| self.note(array, index, operation, term));
        }
    }

    /// Whether every result of an array lies within some limits, given what each element started as.
    pub fn fit(
        &self,
        array: usize,
        (least, most): (i128, i128),
        start: impl Fn(usize) -> i128,
    ) -> bool {
        self.terms(array).all(|(index, term)| {
            (least..=most).contains(&combined(self.0[array].is_product, start(index), term))
        })
    }
}
