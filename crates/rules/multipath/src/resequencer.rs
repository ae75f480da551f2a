//! Juggler (Geng et al., EuroSys 2016): a receive-offload layer that puts each flow's segments back in order, and merges
//! them, before TCP sees them. Presto's (He et al., SIGCOMM 2015) differs only in how long it waits at a hole.

use std::collections::VecDeque;

use tidegate_units::Time;

/// The most that is merged into one segment.
pub const MERGED_BYTES: u32 = 65_536;
/// How long a flow's place is remembered.
const IDLE_LIFE: Time = Time::millis(100);

/// Presto's sending half: it cuts what a flow sends, retransmissions included, into cells that a receiver can merge.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flowcells {
    cell: u16,
    bytes: u32,
}

impl Flowcells {
    /// The cell of the flow's next packet, which has so many `bytes`.
    #[inline]
    pub fn cell_for(&mut self, bytes: u16) -> u16 {
        self.bytes += u32::from(bytes);
        if self.bytes > MERGED_BYTES {
            *self = Self { cell: self.cell.wrapping_add(1), bytes: bytes.into() };
        }
        self.cell
    }
}

/// A resequencer's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// How long segments that are in order wait for more to merge with.
    pub inseq_timeout: Time,
    /// How long those behind a hole wait for it to fill.
    pub ofo_timeout: Time,
    /// The flows that it keeps track of.
    pub flows: usize,
    /// Presto: a hole within a flowcell is a loss, and one between cells is waited for twice as long as such have lately lasted.
    pub knows_cells: bool,
}

/// What it reads of a segment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Piece {
    /// Its first sequence number, and the one after its last. They wrap round.
    pub seq: (u32, u32),
    /// Its size.
    pub bytes: u16,
    /// Its flowcell.
    pub cell: u16,
    /// Its ECN mark. Segments that differ in this are not merged.
    pub is_marked: bool,
    /// TCP's PSH: nothing follows for now.
    pub is_pushed: bool,
}

/// A segment on its way up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Released<T> {
    /// The segment.
    pub item: T,
    /// Whether the next one is merged with it.
    pub is_continued: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Nothing has gone up yet, so an earlier segment may still be the first.
    BuildUp,
    Merging,
    /// It has given up on the segment with this number.
    LossRecovery(u32),
}

struct Flow<T> {
    phase: Phase,
    /// The first number that has not gone up, and the cell of the segment before that.
    next: (u32, u16),
    queue: VecDeque<(Piece, T)>,
    run: Run,
    /// Its last flush, or when the queue stopped being empty.
    since: Time,
    /// When its latest hole opened.
    hole_since: Time,
}

/// The segments at the head of a queue that are in order.
#[derive(Clone, Copy, Default)]
struct Run {
    count: usize,
    bytes: u32,
    end: u32,
}

/// One host's table of flows.
pub struct Resequencer<T> {
    rules: Rules,
    /// Each flow's key and deadline, apart from the rest so that they are quick to search.
    index: Vec<(u64, Time)>,
    flows: Vec<Flow<T>>,
    /// How long holes between cells have lately lasted.
    usual_wait: Time,
}

fn is_before(a: u32, b: u32) -> bool {
    (a.wrapping_sub(b) as i32) < 0
}

impl<T> Resequencer<T> {
    /// An empty table.
    pub fn new(rules: Rules) -> Self {
        Self { rules, index: Vec::new(), flows: Vec::new(), usual_wait: rules.ofo_timeout / 2 }
    }

    /// Takes in a segment of the flow `key`, and appends to `up` all that goes up now. Returns when to call
    /// [`Resequencer::on_timeout`] for that flow's sake.
    #[inline]
    pub fn on_segment(
        &mut self,
        now: Time,
        key: u64,
        piece: Piece,
        item: T,
        up: &mut Vec<Released<T>>,
    ) -> Time {
        let place =
            self.index.iter().position(|&(known, _)| known == key).unwrap_or_else(|| self.admit(key, up));
        let flow = &mut self.flows[place];
        if flow.queue.is_empty() {
            if now.since(flow.since) > IDLE_LIFE {
                flow.phase = Phase::BuildUp;
            }
            flow.since = now;
        }
        if flow.phase == Phase::BuildUp && (flow.queue.is_empty() || is_before(piece.seq.0, flow.next.0)) {
            flow.restart_at(piece.seq.0, piece.cell);
        }
        let mut waited = None;
        if is_before(piece.seq.0, flow.next.0) {
            if flow.phase == Phase::LossRecovery(piece.seq.0) {
                // A retransmission would be in a later cell.
                waited = ((piece.cell.wrapping_sub(flow.next.1) as i8) < 0).then_some(flow.hole_since);
                flow.phase = Phase::Merging;
            }
            // What is in order goes first, or RACK would take it for lost.
            if flow.run.count > 0 {
                flow.flush(now, flow.run.count, up);
            }
            up.push(Released { item, is_continued: false });
        } else {
            let (had_hole, was_behind) = (flow.has_hole(), flow.queue.len() - flow.run.count);
            flow.insert(piece, item);
            while flow.extend_run() {
                flow.flush(now, flow.run.count, up);
            }
            waited = (flow.queue.len() - flow.run.count < was_behind).then_some(flow.hole_since);
            if !had_hole || waited.is_some() {
                flow.hole_since = now;
            }
        }
        if let Some(since) = waited {
            self.usual_wait = Time((3 * self.usual_wait.0 + (now - since).min(self.rules.ofo_timeout).0) / 4);
        }
        self.expire(now, place, up)
    }

    /// Passes up all that it holds of one flow, as for a segment that carries no data.
    pub fn flush(&mut self, now: Time, key: u64, up: &mut Vec<Released<T>>) {
        if let Some(place) = self.index.iter().position(|&(known, due)| known == key && due != Time::NEVER) {
            self.flows[place].flush_all(now, up);
            self.index[place].1 = Time::NEVER;
        }
    }

    /// Appends to `up` all that has waited long enough, and returns when to call this again.
    pub fn on_timeout(&mut self, now: Time, up: &mut Vec<Released<T>>) -> Time {
        let places = 0..self.flows.len();
        let due = |place: usize| {
            if self.index[place].1 <= now { self.expire(now, place, up) } else { self.index[place].1 }
        };
        places.map(due).min().unwrap_or(Time::NEVER)
    }

    #[inline]
    fn expire(&mut self, now: Time, place: usize, up: &mut Vec<Released<T>>) -> Time {
        let (flow, rules) = (&mut self.flows[place], &self.rules);
        let due = loop {
            let Some((head, _)) = flow.queue.front() else { break Time::NEVER };
            let wait = match () {
                () if flow.run.count > 0 => rules.inseq_timeout,
                () if !rules.knows_cells => rules.ofo_timeout,
                () if head.cell == flow.next.1 => Time::ZERO,
                () => (self.usual_wait * 2).min(rules.ofo_timeout),
            };
            if flow.since + wait > now {
                break flow.since + wait;
            } else if flow.run.count > 0 {
                flow.flush(now, flow.run.count, up);
            } else {
                flow.flush_all(now, up);
            }
        };
        self.index[place].1 = due;
        due
    }

    /// Makes a place for a new flow. One that holds nothing gives way first, and one that waits for a retransmission last,
    /// since it would come back with a hole.
    #[inline(never)]
    fn admit(&mut self, key: u64, up: &mut Vec<Released<T>>) -> usize {
        let order = |(_, flow): &(usize, &mut Flow<T>)| {
            let is_empty = flow.queue.is_empty();
            (!is_empty && matches!(flow.phase, Phase::LossRecovery(_)), !is_empty, flow.since)
        };
        if self.flows.len() >= self.rules.flows
            && let Some((place, flow)) = self.flows.iter_mut().enumerate().min_by_key(order)
        {
            flow.flush_all(flow.since, up);
            (flow.phase, self.index[place]) = (Phase::BuildUp, (key, Time::NEVER));
            return place;
        }
        self.index.push((key, Time::NEVER));
        let (queue, run) = (VecDeque::new(), Run::default());
        self.flows.push(Flow {
            phase: Phase::BuildUp,
            next: (0, 0),
            queue,
            run,
            since: Time::ZERO,
            hole_since: Time::ZERO,
        });
        self.flows.len() - 1
    }
}

impl<T> Flow<T> {
    fn has_hole(&self) -> bool {
        self.run.count < self.queue.len()
    }

    fn restart_at(&mut self, seq: u32, cell: u16) {
        (self.next, self.run) = ((seq, cell), Run { end: seq, ..Run::default() });
    }

    #[inline]
    fn insert(&mut self, piece: Piece, item: T) {
        let is_earlier = |(other, _): &(Piece, T)| !is_before(piece.seq.0, other.seq.0);
        if self.queue.back().is_none_or(is_earlier) {
            return self.queue.push_back((piece, item));
        }
        // A duplicate must not land inside the run.
        let (older, newer) = self.queue.as_slices();
        let place = older.partition_point(is_earlier) + newer.partition_point(is_earlier);
        self.queue.insert(place.max(self.run.count), (piece, item));
    }

    /// Returns whether the run is complete.
    #[inline]
    fn extend_run(&mut self) -> bool {
        while let Some((piece, _)) =
            self.queue.get(self.run.count).filter(|(it, _)| !is_before(self.run.end, it.seq.0))
        {
            let end = if is_before(self.run.end, piece.seq.1) { piece.seq.1 } else { self.run.end };
            self.run = Run { count: self.run.count + 1, bytes: self.run.bytes + u32::from(piece.bytes), end };
            if piece.is_pushed || self.run.bytes + u32::from(piece.bytes) > MERGED_BYTES {
                return true;
            }
        }
        false
    }

    /// Passes up the first `count` segments.
    fn flush(&mut self, now: Time, count: usize, up: &mut Vec<Released<T>>) {
        let (mut merged, mut last) = (0, self.next);
        for left in (0..count).rev() {
            let Some((piece, item)) = self.queue.pop_front() else { break };
            merged += u32::from(piece.bytes);
            let follows = |(next, _): &(Piece, T)| {
                next.seq.0 == piece.seq.1
                    && next.is_marked == piece.is_marked
                    && merged + u32::from(next.bytes) <= MERGED_BYTES
            };
            let is_continued = left > 0 && self.queue.front().is_some_and(follows);
            merged *= u32::from(is_continued);
            if is_before(last.0, piece.seq.1) {
                last = (piece.seq.1, piece.cell);
            }
            up.push(Released { item, is_continued });
        }
        self.restart_at(last.0, last.1);
        self.since = now;
        if self.phase == Phase::BuildUp {
            self.phase = Phase::Merging;
        }
    }

    fn flush_all(&mut self, now: Time, up: &mut Vec<Released<T>>) {
        if self.has_hole() {
            self.phase = Phase::LossRecovery(self.run.end);
        }
        self.flush(now, self.queue.len(), up);
    }
}
