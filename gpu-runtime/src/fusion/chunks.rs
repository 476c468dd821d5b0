//! Finds the runs of steps that the host's threads can take chunk by chunk.
#![deny(unsafe_code)]

use super::segment::Surveyed;
use crate::launch::{Chunked, ChunkedLaunch, Private};
use gpu_compiler::fusion::{Group, Reason, Rows};
use std::sync::Arc;

/// What a chunk touches should stay in a core's second cache.
const CHUNK_BYTES: usize = 128 << 10;
/// With fewer chunks for each thread, the data is in some cache anyway, or the threads' shares are uneven.
const LEAST_CHUNKS: usize = 4;
/// A chunk of many rows has a multiple of this, so that lanes fill it.
const ROWS_FOR_LANES: usize = 64;

/// Cuts launches into chunks. If that `is_forced`, they are tiny, and may be few.
pub fn chunked(group: &Group, launches: &[&Surveyed], is_forced: bool) -> Result<Chunked, String> {
    let Rows { count, items, regions } = group.rows().map_err(|it| it.to_string())?;
    // Each array's first use, and the most bytes that a launch touches of it.
    let mut uses = vec![(None, 0); group.arrays.len()];
    for member in &group.members {
        let own = member.kernel.arrays.iter().zip(&member.survey.proof.footprints);
        for ((param, footprint), &array) in own.zip(&member.arrays) {
            let (first, bytes) = &mut uses[array];
            first.get_or_insert((param, footprint));
            *bytes = (footprint.window.len() * param.element.size()).max(*bytes);
        }
    }
    let streamed = uses.iter().zip(&regions).filter(|it| it.1.is_some()).map(|it| it.0.1);
    let bytes = streamed.fold(0, usize::saturating_add);
    let chunk_bytes = if is_forced { 100 } else { CHUNK_BYTES };
    let rows = match (chunk_bytes / bytes.div_ceil(count).max(1)).max(1) {
        few @ ..ROWS_FOR_LANES => few,
        many => many - many % ROWS_FOR_LANES,
    };
    if count == 1 {
        return Err(Reason::Rows.to_string());
    } else if !is_forced && count.div_ceil(rows) < LEAST_CHUNKS * rayon::current_num_threads() {
        return Err("they have too little data, or too few rows, to gain by chunks".to_owned());
    }

    let private = |array: usize| {
        let (life, (param, footprint)) = (group.arrays[array], uses[array].0?);
        let region = regions[array].as_ref().filter(|_| life.is_zeros && !life.is_needed)?;
        Some(Private {
            region: region.start..region.start + region.len() * rows,
            element_bytes: param.element.size(),
            needs_zeros: !footprint.is_overwritten || footprint.window.len() < life.len,
        })
    };
    let arrays = (0..group.arrays.len()).map(private).collect();
    let mut words = 0..0;
    let launches =
        launches.iter().zip(&group.members).zip(items).map(|((launch, member), items)| {
            words = words.end..words.end + member.words.len();
            ChunkedLaunch {
                instance: launch.after_setup.instance,
                words: words.clone(),
                arrays: member.arrays.iter().map(|it| (*it, group.arrays[*it].len)).collect(),
                size: member.size,
                proof: Arc::new(member.survey.proof.clone()),
                items: items * rows,
            }
        });
    Ok(Chunked { launches: launches.collect(), count: count.div_ceil(rows), arrays })
}
