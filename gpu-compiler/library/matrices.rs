//! The staging of a product's factors for Vulkan's cooperative matrices.

/// The values in 16 bytes.
const RUN: _ = 128 / T::BITS;

fn is_aligned_run(all: &[T], first: u32) -> bool;
fn copy_aligned_run(tile: &[T], place: u32, all: &[T], first: u32);

/// A thread's share in filling a tile of 512 runs. Each line has `runs` of them and is padded by one more.
/// The factor has `lines` lines left, of `width` values each, and zeros stand for the rest.
fn stage_factor(tile: &[T], all: &[T], first: u32, line_step: u32, step: u32, lines: u32, width: u32, runs: u32, thread: u32) {
    for part in 0..2 {
        let number = thread + 256 * part;
        let (line, along) = (number / runs, number % runs * RUN);
        let (at, place) = (first + line * line_step + along * step, line * (runs + 1) * RUN + along);
        let left: u32 = if line < lines && along < width { width - along } else { 0 };
        if step == 1 && left >= RUN && is_aligned_run(all, at) {
            copy_aligned_run(tile, place, all, at);
        } else {
            for next in 0..RUN { tile[place + next] = if left > next { all[at + step * next] } else { 0 }; }
        }
    }
}
