//! The functions of `work_group`, on a GPU.

fn shuffled(value: T, lane: u32) -> T {
    let word = value.to_word();
    let high: u32 = if T::BITS > 32 { shuffle((word >> 32) as u32, lane) } else { 0 };
    T::from_word((high as u64) << 32 | shuffle(word as u32, lane) as u64)
}

/// At each level a thread has the total of its block, and gets that of the sibling block: by a shuffle
/// while both are in one sub-group, and then through two areas of local memory in turn.
fn total_of_group<Op>(fault: &mut Fault, mut total: T, is_exclusive: bool) -> T {
    let (rank, items, width) = (fault.rank, fault.items, fault.width);
    let (mut before, mut size) = (0 as T, 1 as u32);
    while size < width {
        let sibling = (rank ^ size) & -size;
        let other = shuffled(total, sibling & width - 1);
        if rank & size != 0 { before = combine(other, before); }
        if sibling < items { total = combine(total, other); }
        size *= 2;
    }
    let (exchange, second_area) = (fault.exchange::<T>(), (items + width - 1) / width);
    let (mut area, mut block) = (0 as u32, rank / width);
    size = width;
    while size < items {
        if rank & size - 1 == 0 { exchange[area + block] = total; }
        local_barrier();
        if (block ^ 1) * size < items {
            let other = exchange[area + (block ^ 1)];
            if block & 1 != 0 { before = combine(other, before); }
            total = combine(total, other);
        }
        area = second_area - area;
        size *= 2;
        block /= 2;
    }
    barrier();
    if is_exclusive { before } else { total }
}

fn broadcast(fault: &mut Fault, value: T, source: u64) -> T {
    let exchange = fault.exchange::<T>();
    if fault.rank as u64 == source { exchange[0] = value; }
    barrier();
    let given = exchange[0];
    local_barrier();
    given
}
