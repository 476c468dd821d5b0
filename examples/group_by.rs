//! Finds each shop's takings from large orders, among four million seeded ones: a filter, a sort
//! and a sum by key, which stay on the device. Plain Rust checks the result.

use gpu_runtime::algorithms::{argmax, compact, sort_by_key, sum_by_key};
use gpu_runtime::prelude::*;
use gpu_runtime::random::uniform_f32;
use std::collections::BTreeMap;
use std::time::Instant;

const ORDERS: usize = 4_000_000;
const SHOPS: f32 = 1000.0;

#[device]
#[derive(Clone, Copy)]
struct Order {
    shop: u32,
    cents: u32,
    is_returned: bool,
}

#[device]
impl Order {
    fn seeded(number: u64) -> Self {
        // The shops with low numbers are the busiest.
        let shop = uniform_f32(1, number) * uniform_f32(2, number) * SHOPS;
        let cents = uniform_f32(3, number) * 20_000.0;
        Self { shop: shop as u32, cents: cents as u32, is_returned: uniform_f32(4, number) < 0.1 }
    }

    fn counts(self) -> bool {
        self.cents >= 10_000 && !self.is_returned
    }
}

/// Each shop with its takings, by rising shop, and the position of the greatest.
fn takings(orders: &Buffer<Order>) -> gpu_runtime::Result<(Vec<(u32, u64)>, usize)> {
    let (device, len) = (orders.device(), orders.len());
    let (mut keep, mut kept) = (Buffer::zeroed(device, len)?, Buffer::zeroed(device, len)?);
    let mut count = 0;
    gpu!(|i| keep[i] = orders[i].counts()).over(len).enqueue()?;
    compact(orders, &keep, &mut kept, &mut count).run()?;

    let (mut shops, mut cents) = (Buffer::zeroed(device, count)?, Buffer::zeroed(device, count)?);
    gpu!(|i| (shops[i], cents[i]) = (kept[i].shop, u64::from(kept[i].cents)))
        .over(count)
        .enqueue()?;
    sort_by_key(&mut shops, &mut cents).enqueue()?;

    let (mut numbers, mut sums, mut best) = (vec![0; SHOPS as usize], vec![0; SHOPS as usize], 0);
    sum_by_key(&shops, &cents, &mut numbers, &mut sums, &mut count).run()?;
    argmax(&sums[..count], &mut best).run()?;
    Ok((numbers.into_iter().zip(sums).take(count).collect(), best))
}

fn main() -> gpu_runtime::Result<()> {
    let device = Device::preferred()?;
    let host: Vec<Order> = (0..ORDERS as u64).map(Order::seeded).collect();
    let orders = Buffer::from_slice(&device, &host)?;
    println!("device: {device}");
    // The first run builds the kernels.
    takings(&orders)?;
    let start = Instant::now();
    let (found, best) = takings(&orders)?;
    println!("{ORDERS} orders, {} shops, {:.1?}", found.len(), start.elapsed());
    println!("shop {} took most: {} cents", found[best].0, found[best].1);

    let start = Instant::now();
    let mut expected = BTreeMap::new();
    for order in host.iter().filter(|order| order.counts()) {
        *expected.entry(order.shop).or_insert(0) += u64::from(order.cents);
    }
    assert_eq!(found, Vec::from_iter(expected));
    println!("plain Rust gives the same, in {:.1?}", start.elapsed());
    Ok(())
}
