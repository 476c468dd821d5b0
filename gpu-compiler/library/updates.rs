//! Atomic updates that no device has an instruction for. Each takes the word that holds its element.

/// Any operation, on a value that starts at this bit of a word. Gives the earlier value. An update that
/// would change nothing is not made, so that most of those to a hot minimum need no second try.
fn update_word<Op>(word: &[W], shift: u32, value: T) -> T {
    let mask = (U::MAX as W) << shift;
    let (mut seen, mut is_seen, mut is_done) = (0 as W, false, false);
    while !is_done {
        let expected = seen;
        let own = bits_of(combine(of_bits((expected >> shift) as U), value));
        let changed = expected & !mask | (own as W) << shift;
        if !is_seen || changed != expected { seen = word[0].compare_exchange(expected, changed); }
        is_seen = true;
        is_done = seen == expected;
    }
    of_bits((seen >> shift) as U)
}

/// Adds to a narrow bin by adding to its word, and then takes back what has spilt into the higher bins
/// there. The array has `left` elements from this one on, and what follows it is left alone.
fn add_to_word<Op>(word: &[W], mut shift: u32, value: T, left: u64) {
    if left < ((32 - shift) / T::BITS) as u64 {
        update_word(word, shift, value);
        return;
    }
    let mask = U::MAX as W;
    let (mut term, mut spilt, mut is_done) = (bits_of(value) as W, 0 as W, false);
    while !is_done {
        // As a negative number, a large term seldom spills.
        term = (if term > mask / 2 { term | !mask } else { term }) << shift;
        let before = word[0].fetch_add(term);
        let after = before + term;
        shift += T::BITS;
        let mut at = shift;
        while at < 32 {
            spilt = spilt & !(mask << at) | ((spilt >> at) + (after >> at) - (before >> at) & mask) << at;
            at += T::BITS;
        }
        term = -(spilt >> shift) & mask;
        is_done = shift >= 32 || spilt >> shift == 0;
    }
}

/// Updates a 64-bit bin with 32-bit atomics. A sum is right once all updates are done, since the one that
/// overflows the low word carries into the high one.
fn update_halves<Op>(words: &[u32], value: T) {
    let (low, high) = (value as u32, (value as u64 >> 32) as u32);
    let before = words[0].fetch_combine(low);
    if IS_SUM {
        let carried = high + before.add_overflows(low) as u32;
        if carried != 0 { words[1].fetch_add(carried); }
    } else {
        words[1].fetch_combine(high);
    }
}
