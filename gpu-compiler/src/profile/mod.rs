//! The numbers that were tuned by timing one kind of device. They decide only what is fast.
#![cfg(feature = "link")]

mod h200;

/// The tuned numbers of a kind of device. A [`Target`](crate::Target) names the one that it uses.
pub struct Profile {
    /// The threads that run in step.
    pub warp_threads: usize,
    /// A load from memory brings at least this many bytes.
    pub sector_bytes: usize,
    /// The most registers that a thread's items may keep their running values in.
    pub most_registers: usize,
    /// With more code than this in all its lanes, a variant takes a driver many seconds to build.
    pub most_weight: usize,
    /// An access that an item makes less often than this does not count as a long loop's.
    pub least_repeats: f64,
    /// Nor does one that is this many times rarer than the commonest.
    pub most_rarity: f64,
    /// The local memory that a group's copies of one `#[reduce]` array may take, if it has several.
    pub copied_bin_bytes: usize,
    /// A group must make so many loads and stores for each bin of its own.
    pub accesses_per_bin: f64,
    /// For schedules that have no mapping.
    pub interleaved: Interleaved,
    /// For mappings whose threads share nothing.
    pub alone: Alone,
    /// For mappings that stage loads in local memory.
    pub staged: Staged,
    /// For mappings with producers.
    pub folded: Folded,
    /// For mappings that fold loops whose lengths come from data.
    pub ragged: Ragged,
    /// For mappings that copy rows or records.
    pub rows: Rows,
    /// For running several iterations of an outer loop through its inner one.
    pub jam: Jam,
    /// For what a launch is worth building and timing.
    pub launches: Launches,
    /// For when a launch's sums are worth reordering.
    pub reordering: Reordering,
}

/// How many work-items a thread runs in dimensions 0 and 1, or along the two sides of a box.
pub type Lanes = [usize; 2];

/// The lanes of a schedule that has no mapping.
pub struct Interleaved {
    /// Interleaving a work-item with more private memory than this would spill it.
    pub most_private_bytes: usize,
    /// A body with at most this many variables is small, and has the registers for more lanes.
    pub small_body_variables: usize,
    /// Neighbouring threads of a GPU touch neighbouring elements if their lanes are this far apart.
    pub gpu_stride: usize,
    /// On a GPU, a kernel with no loop and with larger elements is not interleaved.
    pub most_streamed_bytes: usize,
    /// For a kernel with no loop.
    pub streaming: Lanes,
    /// For one that also reduces.
    pub reducing: Lanes,
    /// For one that has a small body, and reduces only scalars.
    pub small_reducing: Lanes,
    /// For a shared loop in a range of one dimension.
    pub line: Lanes,
    /// For a shared loop in a range of more, on a CPU driver.
    pub cpu_block: Lanes,
    /// For such a loop on a GPU, with 32-bit indices.
    pub block: Lanes,
    /// What a small body tries ahead of `block`.
    pub small_block: Lanes,
    /// What is left for a launch that is too large for 32-bit indices.
    pub wide_block: Lanes,
}

/// The groups of threads that share nothing. Each list has the most promising first.
pub struct Alone {
    /// For items that loop.
    pub looping: &'static [AloneShape],
    /// For loops whose lengths come from data, each with the threads of a group. A group keeps its place
    /// until its longest loop ends.
    pub ragged: &'static [(usize, AloneShape)],
    /// For the first program of a kernel with loops.
    pub first: AloneShape,
    /// A kernel with more code has only the plain variant there.
    pub most_first_weight: usize,
    /// For short items that update small `#[reduce]` arrays.
    pub binning: &'static [AloneShape],
    /// For elements of at most `narrow_bytes`, of which more must be in flight.
    pub narrow: &'static [AloneShape],
    /// For all other items.
    pub streaming: &'static [AloneShape],
    /// An item loops if it makes an access more often than this.
    pub looping_repeats: f64,
    /// The size of the widest narrow element.
    pub narrow_bytes: usize,
    /// A row is joined to the next unless it has this many items for each thread that it leaves idle.
    pub items_per_idle_thread: usize,
    /// The threads of a group.
    pub threads: usize,
    /// The threads of a group in a launch of fewer than `few_items_per_unit`.
    pub few_threads: usize,
    /// A launch with fewer items than this for each compute unit gets smaller groups.
    pub few_items_per_unit: usize,
    /// A shape with lanes must leave this many threads for each compute unit.
    pub least_threads_per_unit: usize,
}

/// One way to lay out threads that share nothing.
#[derive(Clone, Copy)]
pub struct AloneShape {
    /// The most threads along the first side.
    pub width: usize,
    /// The work-items of a thread.
    pub lanes: Lanes,
    /// How many of those are neighbours along the first side.
    pub run: usize,
    /// The iterations whose loads are issued together.
    pub ahead: u8,
}

/// The groups that stage loads. Each list but `blocks` has the most promising first.
pub struct Staged {
    /// Where each side has loads that the other does not change. They are ranked by `cost`.
    pub blocks: &'static [StagedShape],
    /// For a loop over an item's neighbours, in two dimensions.
    pub windows: &'static [StagedShape],
    /// For such a loop in one dimension.
    pub lines: &'static [StagedShape],
    /// Where neighbouring items load far apart, and have no long loop.
    pub transposes: &'static [StagedShape],
    /// How many of a thread's items are neighbours, in a window or a line.
    pub window_run: usize,
    /// In a block, a thread's neighbouring items make one load of this size.
    pub vector_bytes: usize,
    /// How many iterations a block's stage should hold.
    pub block_iterations: usize,
    /// The elements that a block's tiles add to each iteration as padding.
    pub block_padding: usize,
    /// The least room that a stage is given.
    pub least_kilobytes: usize,
    /// The most room that a stage is given.
    pub most_kilobytes: usize,
    /// What the guess at a block's time goes by.
    pub cost: BlockCost,
}

/// One box of a group that stages.
#[derive(Clone, Copy)]
pub struct StagedShape {
    /// The threads along each side.
    pub threads: [usize; 2],
    /// The work-items of a thread.
    pub lanes: Lanes,
}

/// The parts of a block's time.
pub struct BlockCost {
    /// The instructions for an item's term, or for reading an element of a tile.
    pub operation: f64,
    /// The instructions for fetching an element into a tile.
    pub fetch: f64,
    /// The waits that a compute unit cannot hide take as long as this many more threads would.
    pub waiting_threads: f64,
}

/// The groups with producers. Each list has the most promising first.
pub struct Folded {
    /// Where neighbouring items read neighbouring elements, so that a group needs many items.
    pub columns: &'static [FoldedShape],
    /// Where each item reads a row, and no list below applies.
    pub rows: &'static [FoldedShape],
    /// For fewer than `few_rows_per_unit`.
    pub few_rows: &'static [FoldedShape],
    /// For fewer than `short_row_repeats`.
    pub short_rows: &'static [FoldedShape],
    /// For more than `many_rows_per_unit`.
    pub many_rows: &'static [FoldedShape],
    /// Those that reorder sums, for launches of fewer and fewer items.
    pub trees: &'static [FoldedShape],
    /// The tree of each group, where several share an item.
    pub spread_tree: FoldedShape,
    /// For a few long rows that are not spread.
    pub lone_row: FoldedShape,
    /// A row is long if it has this many iterations.
    pub long_row_repeats: f64,
    /// Items read columns if their elements are at most this far apart.
    pub column_bytes: usize,
    /// With this many columns for each compute unit, their own threads hide the time of the loads.
    pub busy_columns_per_unit: usize,
    /// With this many items for each compute unit, those that read nothing of their own need no producers.
    pub busy_items_per_unit: usize,
    /// Fewer rows than this for each compute unit are few.
    pub few_rows_per_unit: usize,
    /// With more rows than this for each compute unit, the largest groups would not all be resident.
    pub many_rows_per_unit: usize,
    /// A row is short if no access is made this often.
    pub short_row_repeats: f64,
    /// The most items of a group, in percent of a compute unit's share, so that nearly each gets a group.
    pub most_share_percent: usize,
}

/// One group with producers.
#[derive(Clone, Copy)]
pub struct FoldedShape {
    /// Its work-items.
    pub items: usize,
    /// The threads that compute their terms.
    pub producers: usize,
    /// How many iterations each of those computes in a stage.
    pub iterations: u8,
}

/// The groups that fold loops whose lengths come from data.
pub struct Ragged {
    /// The most promising first. Here every thread is a producer.
    pub shapes: &'static [FoldedShape],
    /// The most that a stage's terms take.
    pub kilobytes: u8,
}

/// The groups that copy rows or records. Each list has the most promising first.
pub struct Rows {
    /// For fewer than `few_rows_per_unit`.
    pub few: &'static [RowsShape],
    /// For more.
    pub many: &'static [RowsShape],
    /// With fewer rows than this for each compute unit, they need producers.
    pub least_rows_per_unit: usize,
    /// With fewer than this, a compute unit has too few groups for one to hide another's waits.
    pub few_rows_per_unit: usize,
    /// Where more items than this share a row, blocks do better.
    pub most_vectors: usize,
    /// An axis of this length is a side by itself.
    pub least_side: usize,
    /// The threads of a group that copies records.
    pub record_threads: &'static [usize],
    /// A smaller record gains nothing from the copy.
    pub least_record_bytes: usize,
    /// A larger one takes too much local memory.
    pub most_record_bytes: usize,
}

/// One group that copies rows.
#[derive(Clone, Copy)]
pub struct RowsShape {
    /// Its rows.
    pub rows: usize,
    /// The most items of one row that a thread runs.
    pub lanes: usize,
    /// How many stages local memory holds.
    pub depth: u8,
    /// The most that one of those holds.
    pub kilobytes: u8,
}

/// When and how far an outer loop is jammed.
pub struct Jam {
    /// How many of its iterations run together.
    pub iterations: usize,
    /// It must have at least this many.
    pub least_iterations: usize,
    /// An item keeps in its registers what an inner loop of up to this many iterations reads.
    pub most_kept_iterations: i128,
    /// The most statements and expressions in the inner loop's body.
    pub most_nodes: usize,
}

/// What a launch is worth, and its groups where it has no mapping. Work is in the proof's units.
pub struct Launches {
    /// Below this much work, the launch takes longer than the kernel.
    pub least_tuned_work: f64,
    /// An item with this much work takes longer than a launch in a CUDA graph, even if it is alone.
    pub least_long_item: f64,
    /// How many schedules are built for one set of facts.
    pub shortlist: usize,
    /// How long one of those takes to build.
    pub build_seconds: f64,
    /// The speed of a compute unit in the plain variant.
    pub work_per_second: f64,
    /// The same in a kernel that has bins.
    pub bin_work_per_second: f64,
    /// The pace of an item that is alone, and waits for each load.
    pub seconds_per_lone_work: f64,
    /// The threads that keep a GPU's compute unit busy.
    pub busy_threads: f64,
    /// The same for a CPU driver.
    pub busy_cpu_threads: f64,
    /// The most threads of a group.
    pub group: usize,
    /// Another size that is tried for items that loop.
    pub other_group: usize,
    /// One more, for a launch of fewer than `few_items_per_unit`.
    pub small_group: usize,
    /// Fewer items than this for each compute unit are few.
    pub few_items_per_unit: f64,
    /// The threads of a group of items that loop, on a CPU driver.
    pub cpu_group: usize,
}

/// When a launch takes a variant that reorders its sums.
pub struct Reordering {
    /// Below this much work, an item's additions in order take less time than joining a tree's parts.
    pub least_tree_item: f64,
    /// From this much an item may get a group to itself.
    pub least_lone_item: f64,
    /// From this much it may get several.
    pub least_spread_item: f64,
    /// With this many items for each compute unit, none gets a tree.
    pub busy_items_per_unit: f64,
    /// With at most this many, each gets more producers.
    pub few_items_per_unit: f64,
    /// With at most this many, each may get a group to itself.
    pub lone_items_per_unit: f64,
    /// The matrix units need a block for at least one in this many compute units.
    pub most_units_per_block: f64,
    /// They need an item for at least one in this many of the blocks' places.
    pub most_places_per_item: f64,
}
