//! Sorts: what their keys' order is, and their implementation for the host.
#![deny(unsafe_code)]

use super::Algorithm;
use super::host::{CHUNK, Host, Item, Moved, scratch};
use super::outline::Usage;
use super::radix::{self, Flips};
use crate::{ArrayMut, Element, Result, Scalar};
use rayon::prelude::*;
use std::cmp::Ordering;

/// Sorts in rising order. Floats are ordered as by `total_cmp`.
pub fn sort<K: Scalar>(keys: &mut (impl ArrayMut<K> + ?Sized)) -> Algorithm<'_> {
    Algorithm::new("sort", radix::keys::<K>, keys_on_host::<K>).output("keys", Usage::Change, keys)
}

/// Sorts the keys as [`sort`] does, and moves each value with its key. Those of equal keys keep
/// their order. The two must have one length.
pub fn sort_by_key<'a, K: Scalar, V: Element>(
    keys: &'a mut (impl ArrayMut<K> + ?Sized),
    values: &'a mut (impl ArrayMut<V> + ?Sized),
) -> Algorithm<'a> {
    let mut call = Algorithm::new("sort_by_key", radix::pairs::<K, V>, pairs_on_host::<K, V>)
        .output("keys", Usage::Change, keys);
    let ranked_bytes = if fits_a_word::<K>(call.outline.params[0].len) { 8 } else { 16 };
    call.outline.host_scratch = ranked_bytes + size_of::<V::Stored>();
    call.output("values", Usage::Change, values).of_one_length()
}

/// Equal keys have the same bits, so no sort needs to be stable.
fn sort_on<T: Send>(host: &Host, all: &mut [T], order: impl Fn(&T, &T) -> Ordering + Sync) {
    if host.is_parallel { all.par_sort_unstable_by(order) } else { all.sort_unstable_by(order) }
}

fn keys_on_host<K: Scalar>(host: &mut Host) -> Result<()> {
    let keys = host.output::<K>();
    match const { K::TYPE.is_float() } {
        true => sort_on(host, keys, |a, b| Flips::ordered(*a).cmp(&Flips::ordered(*b))),
        false => {
            sort_on(host, keys, |a, b| if a < b { Ordering::Less } else { (a > b).cmp(&false) })
        }
    }
    Ok(())
}

/// Whether a key and its position fit 64 bits together.
fn fits_a_word<K>(len: usize) -> bool {
    size_of::<K>() <= 4 && u32::try_from(len).is_ok()
}

fn pairs_on_host<K: Scalar, V: Element>(host: &mut Host) -> Result<()> {
    let (keys, values) = (host.output::<K>(), host.output::<Moved<V::Stored>>());
    match fits_a_word::<K>(keys.len()) {
        true => by_position(
            host,
            keys,
            values,
            |bits, at| bits << 32 | at as u64,
            |it| (it >> 32, it as u32 as usize),
        ),
        false => by_position(
            host,
            keys,
            values,
            |bits, at| u128::from(bits) << 64 | at as u128,
            |it| ((it >> 64) as u64, it as usize),
        ),
    }
}

/// Sorts each key's ordered bits together with its position. Unlike rayon's stable sort, that takes
/// no memory whose lack would end the process.
fn by_position<K: Scalar, V: Item, R: Copy + Ord + Send + Sync>(
    host: &Host,
    keys: &mut [K],
    values: &mut [V],
    join: impl Fn(u64, usize) -> R + Sync,
    split: impl Fn(R) -> (u64, usize) + Sync,
) -> Result<()> {
    let (mut ranked, mut copy) = (scratch::<R>(keys.len())?, scratch::<V>(keys.len())?);
    let pairs = host.spread(keys.par_iter().zip(&*values).enumerate().with_min_len(CHUNK));
    pairs
        .map(|(at, (key, value))| (join(Flips::ordered(*key), at), *value))
        .unzip_into_vecs(&mut ranked, &mut copy);
    sort_on(host, &mut ranked, R::cmp);
    host.spread(keys.par_iter_mut().zip(values).zip(&ranked).with_min_len(CHUNK)).for_each(
        |((key, value), ranked)| {
            let (bits, at) = split(*ranked);
            (*key, *value) = (Flips::key(bits), copy[at]);
        },
    );
    Ok(())
}
