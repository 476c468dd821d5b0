//! What a driver computes before it is trusted. The runtime has the inputs and the right answers.

/// Each answer is one that some driver has got wrong without an error.
fn self_test(given: &[u32], answers: &[u32]) {
    let (a, b) = (f32::from_bits(given[0]), f32::from_bits(given[1]));
    let (infinity, nan, most) = (f32::from_bits(given[2]), f32::from_bits(given[3]), given[4]);
    answers[0] = (a * a + b).to_bits();
    answers[1] = ((infinity * 0.0 + (a + 0.0)).to_bits() & 0x7fff_ffff > 0x7f80_0000) as u32;
    answers[2] = (nan != nan) as u32;
    answers[3] = (a + 1e8 - 1e8).to_bits();
    answers[4] = (most as i32 + 1 > most as i32) as u32;
    answers[5] = (most as u64 * most as u64 >> 32) as u32;
    let (iterations, mut state, mut at) = (given[5], 1 as u32, 0 as u32);
    while at < iterations {
        state = state * 5 + at;
        at += 1;
    }
    answers[6] = state;
    answers[7] = (f32::from_bits(given[6]) + 0.0).to_bits();
    answers[8] = (0.0 - f32::from_bits(given[7])).to_bits();
    let mut pair = (0 as u32, 0 as u32);
    let mut pairs = [pair, pair];
    for at in 0..2 {
        pair.0 = iterations + at;
        pair.1 = at;
        pairs[at] = pair;
    }
    answers[9] = pairs[given[7]].0;
}

/// The same, and what a module of SPIR-V counts on besides.
fn self_test_with_rounding(given: &[u32], answers: &[u32]) {
    self_test(given, answers);
    let (a, b) = (f32::from_bits(given[0]), f32::from_bits(given[1]));
    answers[10] = a.mul_add(a, b).to_bits();
    answers[11] = (a / b).to_bits();
    answers[12] = a.sqrt().to_bits();
    answers[13] = (given[4] as f32).to_bits();
}
