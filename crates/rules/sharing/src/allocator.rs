//! Class 2, the bandwidth allocator: a control loop for each link that an entity sends over, and the division of each
//! link's share among the tunnels that cross it. Rates are in bits per second.

use foldhash::HashMap;
use slab::Slab;
use smallvec::SmallVec;
use tidegate_units::{Rate, Time};

use crate::link::Link;
use crate::{Control, Feedback, Kind, Limit};

/// What an entity has used is half forgotten in this many periods.
const HALF_LIFE: f64 = 4.0;
/// The entity as a whole is divided like a link, which has no loop. Its rate is the clamp or the cap.
const WHOLE: usize = 0;

/// One of an allocator's tunnels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TunnelId(u32);

/// What a tunnel may send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// Headers included.
    pub rate: Rate,
    /// Whether its receiver has refused it. What exceeds `rate` should then be dropped. The rest asks again.
    pub is_blocked: bool,
}

struct Tunnel {
    /// Each link, and the tunnel's claim on it.
    path: SmallVec<[(u32, f32); 6]>,
    is_awake: bool,
    used: u64,
    /// The last tick at which it was awake or had sent.
    active_at: Time,
    heard: Option<Feedback>,
    has_news: bool,
    /// The bytes that it has sent since the period of its last feedback, and the first tick that found any.
    unanswered: (u64, Time),
    /// Those of them that it has already taken for lost.
    presumed: u64,
}

/// One entity's rates.
pub struct Allocator {
    links: Slab<Link>,
    by_id: HashMap<u64, u32>,
    tunnels: Slab<Tunnel>,
    cap: Option<Rate>,
    ticked_at: Time,
    /// Since when none of its tunnels has been awake, unless none ever was.
    resting_since: Option<Time>,
}

/// Line 16: the part of something that goes to one of `count` users, who `used` so much of the `total`.
pub(crate) fn claim(control: &Control, used: f64, total: f64, count: u32) -> f64 {
    let (beta, even) = (control.settings.beta, 1.0 / f64::from(count));
    if total > 0.0 { beta * used / total + (1.0 - beta) * even } else { even }
}

impl Allocator {
    /// An entity of `weight`, where the least weight in use is about 1.
    pub fn new(control: &Control, now: Time, weight: f64) -> Self {
        let mut links = Slab::with_capacity(2);
        links.insert(Link::new(control, now, 0, weight));
        let (by_id, tunnels) = (HashMap::default(), Slab::with_capacity(1));
        Self { links, by_id, tunnels, cap: None, ticked_at: now, resting_since: None }
    }

    /// Adds a tunnel that crosses `links`, which go by any numbers that the caller likes. It is at rest.
    pub fn open(&mut self, control: &Control, now: Time, links: impl IntoIterator<Item = u64>) -> TunnelId {
        let weight = self.links[WHOLE].weight;
        let mut path = SmallVec::from_slice(&[(WHOLE as u32, 0.0)]);
        path.extend(links.into_iter().map(|id| {
            let new = || self.links.insert(Link::new(control, now, id, weight)) as u32;
            (*self.by_id.entry(id).or_insert_with(new), 0.0)
        }));
        path.iter().for_each(|&(link, _)| self.links[link as usize].tunnels += 1);
        TunnelId(self.tunnels.insert(Tunnel {
            path,
            is_awake: false,
            used: 0,
            active_at: now,
            heard: None,
            has_news: false,
            unanswered: (0, now),
            presumed: 0,
        }) as u32)
    }

    /// Forgets a tunnel, and the links that only it crossed.
    pub fn close(&mut self, now: Time, tunnel: TunnelId) {
        self.rest(now, tunnel);
        for (index, _) in self.tunnels.remove(tunnel.0 as usize).path {
            let link = &mut self.links[index as usize];
            link.tunnels -= 1;
            if link.tunnels == 0 && index as usize != WHOLE {
                self.by_id.remove(&self.links.remove(index as usize).id);
            }
        }
    }

    /// Whether it has no tunnel.
    pub fn is_empty(&self) -> bool {
        self.tunnels.is_empty()
    }

    /// Whether any of its tunnels is awake.
    pub fn is_awake(&self) -> bool {
        self.links[WHOLE].awake > 0
    }

    /// Whether one tunnel's waking or resting may change what another is allowed.
    pub fn is_divided(&self, control: &Control) -> bool {
        let whole = &self.links[WHOLE];
        let is_limited = self.cap.is_some() || whole.clamp(control) < control.line_rate();
        whole.awake > 1 && (is_limited || control.settings.kind == Kind::Seawall)
    }

    fn own_links(&self, tunnel: TunnelId) -> impl Iterator<Item = &Link> {
        self.tunnels[tunnel.0 as usize].path[1..].iter().map(|&(link, _)| &self.links[link as usize])
    }

    /// Whether a tunnel had long been at rest and silent by the last tick. One that has met congestion is kept for longer, or
    /// its entity could gain a fresh start by pausing.
    pub fn has_expired(&self, control: &Control, tunnel: TunnelId) -> bool {
        let idle = self.ticked_at.since(self.tunnels[tunnel.0 as usize].active_at);
        idle >= control.lifetime()
            && (idle >= control.lifetime() * 16 || !self.own_links(tunnel).any(Link::knows_share))
    }

    /// Whether a tunnel has any use for a weight: it has lately met congestion, or is too new to tell.
    pub fn is_contested(&self, tunnel: TunnelId) -> bool {
        self.own_links(tunnel).any(Link::is_contested)
    }

    /// A tunnel has something to send. Returns the bytes that it may send at once, besides its rate.
    ///
    /// In the paper it would wait some periods for its use to earn it a share. Here it takes an even one from the others.
    pub fn wake(&mut self, control: &Control, now: Time, tunnel: TunnelId) -> u64 {
        let was_resting = !self.is_awake();
        let own = &mut self.tunnels[tunnel.0 as usize];
        if std::mem::replace(&mut own.is_awake, true) {
            return 0;
        }
        for (link, claim) in &mut own.path {
            let link = &mut self.links[*link as usize];
            *claim = if link.awake == 0 { 1.0 } else { (link.claims / f64::from(link.awake)) as f32 };
            (link.awake, link.claims) = (link.awake + 1, link.claims + f64::from(*claim));
        }
        let saved = match self.resting_since {
            _ if !was_resting => 0,
            Some(since) => self.allowance(control, tunnel).rate.bytes_in(now.since(since)),
            None => u64::MAX,
        };
        saved.min(control.settings.burst.0)
    }

    /// A tunnel has nothing more to send, and leaves its share to the others.
    pub fn rest(&mut self, now: Time, tunnel: TunnelId) {
        let own = &mut self.tunnels[tunnel.0 as usize];
        if std::mem::take(&mut own.is_awake) {
            for &(link, claim) in &own.path {
                let link = &mut self.links[link as usize];
                link.awake -= 1;
                link.claims = if link.awake == 0 { 0.0 } else { link.claims - f64::from(claim) };
            }
            self.resting_since = Some(now);
        }
    }

    /// Changes the entity's weight.
    pub fn set_weight(&mut self, weight: f64) {
        self.links.iter_mut().for_each(|(_, link)| link.set_weight(weight));
    }

    /// Changes the weight on one tunnel's links. That is for SCC, where no other crosses them.
    pub fn set_tunnel_weight(&mut self, tunnel: TunnelId, weight: f64) {
        for &(link, _) in &self.tunnels[tunnel.0 as usize].path[1..] {
            self.links[link as usize].set_weight(weight);
        }
    }

    /// Section 4.6: holds all its tunnels together to a rate.
    pub fn set_cap(&mut self, cap: Option<Rate>) {
        self.cap = cap;
    }

    /// Counts bytes that a tunnel has sent. Once before each tick is enough.
    pub fn on_sent(&mut self, tunnel: TunnelId, bytes: u64) {
        self.tunnels[tunnel.0 as usize].used += bytes;
    }

    /// Takes in a report. Returns whether that may change what other tunnels are allowed.
    pub fn on_feedback(
        &mut self,
        control: &Control,
        now: Time,
        tunnel: TunnelId,
        feedback: &Feedback,
    ) -> bool {
        let own = &mut self.tunnels[tunnel.0 as usize];
        let Some(mut news) = feedback.news(own.heard.as_ref()) else { return false };
        news.lost = news.lost.saturating_sub(std::mem::take(&mut own.presumed));
        (own.heard, own.has_news) = (Some(*feedback), true);
        own.path[1..].iter().fold(false, |is_wide, &(link, _)| {
            let link = &mut self.links[link as usize];
            (link.on_feedback(control, now, news) && link.awake > own.is_awake.into()) | is_wide
        })
    }

    /// Call it each period. Returns the rate that the entity has used since the last call.
    pub fn tick(&mut self, control: &Control, now: Time) -> Rate {
        // An early tick has too few packets to tell a rate by.
        let elapsed =
            now.since(std::mem::replace(&mut self.ticked_at, now)).max(control.period).as_secs_f64();
        self.gather(control, now);
        self.divide(control);
        let used = Rate((8.0 * self.links[WHOLE].used as f64 / elapsed) as u64);
        let kept = libm::exp2(-elapsed / (HALF_LIFE * control.period.as_secs_f64()));
        self.links.iter_mut().for_each(|(_, link)| link.tick(control, now, elapsed, kept));
        used
    }

    /// Adds up each link's use. Silence after sending counts as the loss of all that was sent.
    fn gather(&mut self, control: &Control, now: Time) {
        for (_, tunnel) in &mut self.tunnels {
            let (bytes, since) = tunnel.unanswered;
            tunnel.unanswered = match std::mem::take(&mut tunnel.has_news) {
                true => (0, now),
                false => (bytes + tunnel.used, if bytes == 0 { now } else { since }),
            };
            let is_silent = tunnel.used > 0 && now.since(tunnel.unanswered.1) >= control.patience();
            tunnel.presumed = if is_silent { tunnel.unanswered.0 } else { tunnel.presumed };
            for &(index, _) in &tunnel.path {
                let link = &mut self.links[index as usize];
                link.used += tunnel.used;
                if is_silent && index as usize != WHOLE {
                    link.on_silence(control, tunnel.used);
                }
            }
            if tunnel.is_awake || tunnel.used > 0 {
                tunnel.active_at = now;
            }
        }
    }

    /// Lines 14 to 16, among the tunnels that are awake.
    fn divide(&mut self, control: &Control) {
        self.links.iter_mut().for_each(|(_, link)| link.claims = 0.0);
        for (_, tunnel) in &mut self.tunnels {
            let used = std::mem::take(&mut tunnel.used) as f64;
            for (link, own) in tunnel.path.iter_mut().filter(|_| tunnel.is_awake) {
                let link = &mut self.links[*link as usize];
                *own = claim(control, used, link.used as f64, link.awake) as f32;
                link.claims += f64::from(*own);
            }
        }
    }

    /// What a tunnel that is awake may send. Any other call may change that.
    pub fn allowance(&self, control: &Control, tunnel: TunnelId) -> Allowance {
        let own = &self.tunnels[tunnel.0 as usize];
        let cap = self.cap.map_or(f64::INFINITY, |cap| cap.0 as f64);
        let share = |&(index, claim): &(u32, f32)| {
            let link = &self.links[index as usize];
            let rate = match index as usize {
                // The host's own link is for its scheduler to divide, packet by packet.
                WHOLE if link.clamp(control) >= control.line_rate() => cap,
                WHOLE => link.clamp(control).min(cap),
                _ => link.share(control),
            };
            rate * (f64::from(claim) / link.claims).min(1.0)
        };
        let least = control.least_rate().min(cap) / f64::from(self.links[WHOLE].awake.max(1));
        let rate = own.path.iter().map(share).fold(control.line_rate(), f64::min);
        let rate = Rate(rate.max(least) as u64).max(Rate::MIN);
        match own.heard.map_or(Limit::None, |heard| heard.limit) {
            Limit::None => Allowance { rate, is_blocked: false },
            Limit::Cap(most) => Allowance { rate: rate.min(most), is_blocked: false },
            Limit::Block => Allowance { rate: Rate(least as u64).max(Rate::MIN), is_blocked: true },
        }
    }
}
