//! A thread's fault, what it prints, and its place in its group.

/// The site of a fault that needs no report.
const ABANDONED: _ = u32::MAX;

/// Keeps a thread's first fault. The site shares a word with the lane, so that a check in a lane costs no
/// more than one in a lone work-item. The kernel's call is in the top 13 bits of `site` if the helper was
/// inlined, and otherwise of `fault.call`; either is a constant to the compiler.
fn fail(fault: &mut Fault, site: u32, first: u64, second: u64) {
    if fault.site == 0 {
        fault.site = site + 1 << 13 | fault.lane;
        let call = (site | fault.call) >> 19;
        if call != 0 { fault.failed_call = call; }
        fault.first = first;
        fault.second = second;
    }
}

/// Keeps one of the words of a message that follow the first two. It comes ahead of `fail`.
fn keep_word(fault: &mut Fault, at: u32, word: u64) {
    if fault.site == 0 { fault.more::<u64>()[at] = word; }
}

/// Whether the launch asks for this check. A tuned variant asks for all that it has.
fn checks(fault: &mut Fault, site: u32) -> bool { fault.checks >> site & 1 != 0 }

fn in_bounds(fault: &mut Fault, index: u64, len: u64, site: u32) -> bool {
    let fails = checks(fault, site) && index >= len;
    if fails { fail(fault, site, index, len); }
    !fails
}

fn start(fault: &mut Fault, x: u64, y: u64, z: u64, across: u64, down: u64, stride: u64) {
    fault.x = x;
    fault.y = y;
    fault.z = z;
    fault.across = across as u32;
    fault.down = down as u32;
    fault.stride = stride as u32;
}

fn enter(fault: &mut Fault, lane: u32) { fault.lane = lane; }
fn abandon(fault: &mut Fault) { fault.site = ABANDONED; }
fn resume(fault: &mut Fault) { fault.site = 0; }

/// Orders a thread's accesses of global memory, as its group sees them.
fn group_fence();

/// These two begin an iteration of a loop that may never end. Most compilers remove such a loop unless it
/// has an effect.
fn plain_iteration(fault: &mut Fault) {}

fn visible_iteration(fault: &mut Fault) {
    fault.iterations += 1;
    if fault.iterations == 0 { group_fence(); }
}

/// Leaves the ids of a lane's work-item in three words.
fn leave_item(fault: &mut Fault, words: &[u64], at: u32, lane: u32) {
    words[at] = fault.x + (lane % fault.across * fault.stride) as u64;
    words[at + 1] = fault.y + (lane / fault.across % fault.down) as u64;
    words[at + 2] = fault.z + (lane / fault.across / fault.down) as u64;
}

/// The first fault to arrive fills the launch's record, which has six words.
fn report(fault: &mut Fault) {
    if fault.site == 0 || fault.site == ABANDONED { return; }
    let (halves, words, at) = (fault.records::<u32>(), fault.records::<u64>(), 6 * (fault.record + 1));
    if halves[2 * at].compare_exchange(0, fault.failed_call << 19 | fault.site >> 13) == 0 {
        halves[2 * at + 1] = fault.task;
        words[at + 1] = fault.first;
        words[at + 2] = fault.second;
        leave_item(fault, words, at + 3, fault.site & 8191);
        for more in 0..MORE_WORDS { words[MESSAGES + more + MESSAGE_WORDS * fault.record] = fault.more::<u64>()[more]; }
        halves[fault.record / 32].fetch_or((1 as u32) << fault.record);
    }
    abandon(fault);
}

/// Whether a launch whose results this one reads has faulted.
fn upstream_failed(fault: &mut Fault, upstream: u64) -> bool {
    let halves = fault.records::<u32>();
    upstream != 0 && (halves[0] as u64 | (halves[1] as u64) << 32) & upstream != 0
}

/// Starts a line in the log, whose head has two words, and gives the place for its values. It gives 0 if
/// there is no room, or if a fault has stopped the work-item.
fn line(fault: &mut Fault, site: u32, len: u32) -> u32 {
    if fault.site != 0 { return 0; }
    let (head, words) = (fault.log::<u32>(), fault.log::<u64>());
    let mut taken = head[0].fetch_or(0);
    if taken < LOG_WORDS { taken = head[0].fetch_add(4 + len); }
    if taken + 4 + len > LOG_WORDS {
        if taken < LOG_WORDS { words[taken + 2] = 0; }
        if head[1].fetch_add(1) == u32::MAX { head[2].fetch_add(1); }
        return 0;
    }
    words[taken + 2] = (fault.task as u64) << 32 | (len << 20 | site + 1) as u64;
    leave_item(fault, words, taken + 3, fault.lane);
    taken + 6
}

fn put_in_line(fault: &mut Fault, line: u32, at: u32, word: u64) {
    if line != 0 { fault.log::<u64>()[line + at] = word; }
}

/// A barrier must come between this and the first vote.
fn open_vote(fault: &mut Fault, x: u32, y: u32, z: u32) {
    if x + y + z == 0 { fault.vote::<u32>()[0] = 0; }
}

/// Whether any thread of the group has had a fault.
fn vote(fault: &mut Fault) -> bool {
    let votes = fault.vote::<u32>();
    if fault.site != 0 { votes[0].fetch_or(1); }
    report(fault);
    barrier();
    let any_thread = votes[0] != 0;
    local_barrier();
    any_thread
}

/// The word that another thread of the sub-group gives.
fn shuffle(word: u32, lane: u32) -> u32;
/// It is 1 where there are no shuffles.
fn sub_group_size() -> u32;
/// The thread's number, if the sub-groups are counted one after the other.
fn place_in_sub_groups() -> u32;

/// A driver may deal out its threads in any way. Unless each sub-group is a run of them, none is used.
fn shuffle_width(fault: &mut Fault) -> u32 {
    let (agreed, width) = (fault.exchange::<u32>(), sub_group_size());
    if width == 1 { return 1; }
    if fault.rank == 0 { agreed[0] = width; }
    local_barrier();
    if width.count_ones() != 1 || place_in_sub_groups() != fault.rank { agreed[0].fetch_min(1); }
    local_barrier();
    let usable = agreed[0];
    local_barrier();
    usable
}

/// Readies a thread for the collectives.
fn join_group(fault: &mut Fault, x: u32, y: u32, z: u32, across: u32, down: u32, deep: u32) {
    fault.rank = (z * down + y) * across + x;
    fault.items = across * down * deep;
    fault.width = shuffle_width(fault);
}
