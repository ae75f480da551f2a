//! Sharing a window's shards among threads.
//!
//! The coordinator holds every lock, so a window that it runs alone costs no synchronisation. For a busy
//! window it lets go and works beside the helpers: each runs its own shards, then takes some from any that
//! lags. Nobody waits for a helper that is late, only for one that is in the middle of a shard.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::thread::{self, Scope, Thread};
use std::time::{Duration, Instant};

use tidegate_fabric::schedule::{Calendar, Layout, Worker};
use tidegate_fabric::topology::Topology;

use crate::host::Hosts;
use crate::shard::{Members, Shard};
use crate::wire::Body;
use crate::{Threads, Tuning};

/// Waking a sleeping thread takes about as long as a busy window, so helpers stay awake this long.
const SPIN: Duration = Duration::from_micros(500);
/// A shard that changes threads must move to another cache and back, so only one this far ahead of its own
/// thread is taken.
const LEAD: usize = 2;
const DISMISSED: u64 = u64::MAX;

#[repr(align(128))]
struct Padded<T>(T);

/// One thread's own shards.
struct Round {
    shards: Vec<usize>,
    /// How many of them it has begun in this window.
    reached: AtomicUsize,
}

/// What the threads have in common.
pub(crate) struct Site<'a> {
    shards: Vec<Mutex<Shard<'a>>>,
    workers: Vec<Padded<Mutex<Worker<Body>>>>,
    rounds: Vec<Padded<Round>>,
    /// Counts the windows that were shared.
    signal: Padded<AtomicU64>,
}

impl<'a> Site<'a> {
    pub fn new(
        topology: &Topology,
        layout: &Layout,
        shards: Vec<Shard<'a>>,
        threads: Threads,
        calendar: impl Fn() -> Calendar<Body>,
    ) -> Self {
        let threads = match threads {
            // A thread needs several shards to be worth its calendar.
            Threads::Auto => {
                thread::available_parallelism().map_or(1, usize::from).min(shards.len() / 2).clamp(1, 16)
            }
            Threads::Exactly(count) => count.get().min(shards.len()),
        };
        // The same stretch of every tier goes to one thread, which keeps a pod's packets in one cache.
        let home = |shard: usize| {
            let nodes = &layout.shards()[shard];
            let middle = nodes.start.midpoint(nodes.end - 1);
            let tier = &topology.tiers()[topology.tier_of(middle)].nodes;
            (middle - tier.start) as usize * threads / tier.len()
        };
        Self {
            rounds: (0..threads)
                .map(|thread| {
                    Padded(Round {
                        shards: (0..shards.len()).filter(|&shard| home(shard) == thread).collect(),
                        reached: AtomicUsize::new(0),
                    })
                })
                .collect(),
            workers: (0..threads).map(|_| Padded(Mutex::new(Worker::new(calendar())))).collect(),
            shards: shards.into_iter().map(Mutex::new).collect(),
            signal: Padded(AtomicU64::new(0)),
        }
    }

    /// Runs a thread's own shards, then the last of any other thread that is far behind. Returns how many
    /// events that was.
    fn work(&self, thread: usize, worker: &mut Worker<Body>) -> usize {
        let mut run = |shard: usize| match self.shards[shard].try_lock() {
            Ok(mut shard) if !shard.inbox.is_empty() => {
                let events = shard.inbox.iter().map(Vec::len).sum();
                shard.run(worker);
                events
            }
            _ => 0,
        };
        let (own, mut events) = (&self.rounds[thread].0, 0);
        for (index, &shard) in own.shards.iter().enumerate() {
            own.reached.store(index + 1, Ordering::Relaxed);
            events += run(shard);
        }
        for Padded(other) in self.rounds[thread + 1..].iter().chain(&self.rounds[..thread]) {
            let far_ahead = |&(index, _): &(usize, _)| index >= other.reached.load(Ordering::Relaxed) + LEAD;
            events += other
                .shards
                .iter()
                .enumerate()
                .rev()
                .take_while(far_ahead)
                .map(|(_, &shard)| run(shard))
                .sum::<usize>();
        }
        events
    }

    fn help(&self, thread: usize) {
        let (mut seen, mut idle_since) = (0, Instant::now());
        loop {
            match self.signal.0.load(Ordering::Acquire) {
                DISMISSED => return,
                signal if signal != seen => {
                    seen = signal;
                    if let Ok(mut worker) = self.workers[thread].0.try_lock() {
                        self.work(thread, &mut worker);
                    }
                    idle_since = Instant::now();
                }
                _ if idle_since.elapsed() < SPIN => thread::yield_now(),
                _ => thread::park(),
            }
        }
    }
}

/// The coordinator's hold on the site.
pub(crate) struct Crew<'scope, 'env, 'a> {
    site: &'env Site<'a>,
    scope: &'scope Scope<'scope, 'env>,
    helpers: Vec<Thread>,
    governor: Option<Governor>,
    parallel_events: usize,
    pub shards: Vec<MutexGuard<'env, Shard<'a>>>,
    /// Those of the coordinator, first, and of the helpers that have been started.
    pub workers: Vec<MutexGuard<'env, Worker<Body>>>,
}

impl<'scope, 'env, 'a> Crew<'scope, 'env, 'a> {
    pub fn new(site: &'env Site<'a>, scope: &'scope Scope<'scope, 'env>, tuning: &Tuning) -> Self {
        Self {
            site,
            scope,
            helpers: Vec::new(),
            governor: (tuning.threads == Threads::Auto).then(Governor::default),
            parallel_events: if site.workers.len() > 1 { tuning.parallel_events } else { usize::MAX },
            shards: site.shards.iter().map(acquire).collect(),
            workers: vec![acquire(&site.workers[0].0)],
        }
    }

    /// The shard of hosts with this index.
    #[inline]
    pub fn hosts(&mut self, shard: usize) -> &mut Hosts<'a> {
        match &mut self.shards[shard].members {
            Members::Hosts(hosts) => hosts,
            Members::Switches(_) => unreachable!("a host's shard holds only hosts"),
        }
    }

    /// Runs the `active` shards, whose inboxes hold `events` in all.
    #[inline]
    pub fn run(&mut self, active: &[usize], events: usize) {
        if events >= self.parallel_events
            && active.len() > 1
            && self.governor.as_mut().is_none_or(Governor::allows)
        {
            self.share(active, events);
        } else {
            self.run_alone(active);
        }
    }

    #[inline]
    fn run_alone(&mut self, active: &[usize]) {
        for &shard in active {
            if !self.shards[shard].inbox.is_empty() {
                self.shards[shard].run(&mut self.workers[0]);
            }
        }
    }

    fn share(&mut self, active: &[usize], events: usize) {
        let site = self.site;
        if self.workers.len() < site.workers.len() {
            self.hire();
        }
        let began = Instant::now();
        site.rounds.iter().for_each(|round| round.0.reached.store(0, Ordering::Relaxed));
        // A helper takes its worker before any shard, so workers are released last and reclaimed first.
        self.shards.clear();
        self.workers.truncate(1);
        site.signal.0.fetch_add(1, Ordering::Release);
        self.helpers.iter().for_each(Thread::unpark);
        let working = Instant::now();
        let own_events = site.work(0, &mut self.workers[0]);
        let own_time = working.elapsed();
        self.workers.extend(site.workers[1..].iter().map(|worker| acquire(&worker.0)));
        self.shards.extend(site.shards.iter().map(acquire));
        // That leaves the shards of any helper that never came.
        self.run_alone(active);
        if let Some(governor) = &mut self.governor {
            governor.record(events, began.elapsed(), own_events, own_time);
        }
    }

    #[cold]
    fn hire(&mut self) {
        let site = self.site;
        let (base, end) = (self.workers[0].out.calendar.base(), self.workers[0].out.end);
        for thread in 1..site.workers.len() {
            let mut worker = acquire(&site.workers[thread].0);
            worker.out.calendar.advance(base);
            worker.out.end = end;
            self.workers.push(worker);
            // If the system has no thread to give, the others take this one's shards.
            if let Ok(helper) = thread::Builder::new().spawn_scoped(self.scope, move || site.help(thread)) {
                self.helpers.push(helper.thread().clone());
            }
        }
    }

    pub fn threads_used(&self) -> usize {
        self.helpers.len() + 1
    }
}

impl Drop for Crew<'_, '_, '_> {
    fn drop(&mut self) {
        self.site.signal.0.store(DISMISSED, Ordering::Release);
        self.helpers.iter().for_each(Thread::unpark);
    }
}

/// Waits for a lock without sleeping, since its holder is about to finish.
fn acquire<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    loop {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(TryLockError::WouldBlock) => thread::yield_now(),
            Err(TryLockError::Poisoned(_)) => panic!("a helper thread panicked"),
        }
    }
}

/// Stops sharing windows, for longer each time, while sharing does not pay: when the cores are busy with
/// other work, or one shard has most of the events.
#[derive(Default)]
struct Governor {
    events: usize,
    elapsed: Duration,
    own_events: usize,
    own_time: Duration,
    failures: u32,
    resting_until: Option<Instant>,
}

impl Governor {
    const TRIAL: Duration = Duration::from_millis(4);
    /// Events cost more when they cross cores, so the coordinator's own pace flatters sharing.
    const REQUIRED_GAIN: f64 = 1.25;

    fn allows(&mut self) -> bool {
        self.resting_until.take_if(|until| *until <= Instant::now());
        self.resting_until.is_none()
    }

    fn record(&mut self, events: usize, elapsed: Duration, own_events: usize, own_time: Duration) {
        self.events += events;
        self.elapsed += elapsed;
        self.own_events += own_events;
        self.own_time += own_time;
        if self.elapsed < Self::TRIAL {
            return;
        }
        let alone = self.own_time.as_secs_f64() * self.events as f64 / self.own_events.max(1) as f64;
        let has_paid = alone > self.elapsed.as_secs_f64() * Self::REQUIRED_GAIN;
        let failures = if has_paid { self.failures.saturating_sub(1) } else { (self.failures + 1).min(8) };
        let resting_until = (!has_paid).then(|| Instant::now() + Self::TRIAL * (1 << failures));
        *self = Self { failures, resting_until, ..Self::default() };
    }
}
