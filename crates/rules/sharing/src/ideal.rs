//! The shares that the rules aim for. Each link is divided among its owners by weight, and each owner's part evenly among
//! its flows. What one cannot use goes to the others. Rates are in any one unit.

use std::ops::Range;

/// The links settle each other's limits within this many rounds, in all but contrived cases.
const MOST_ROUNDS: usize = 40;
/// The part of all the rates that may still be moving.
const TOLERANCE: f64 = 1e-4;

/// Who has a weight on a link: an entity, or a division.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Owner {
    /// Any number that is unique to it.
    pub id: u64,
    /// Its weight.
    pub weight: f64,
}

/// A link's number and its capacity.
pub type Link = (u64, f64);

#[derive(Clone, Copy, PartialEq)]
struct Crossing {
    link: Link,
    owner: Owner,
    load: Load,
}

#[derive(Clone, Copy, PartialEq)]
enum Load {
    /// A flow, and where its offer from this link is kept.
    Flow(usize, usize),
    Fixed(f64),
}

/// Flows, and the links that they cross.
#[derive(Clone, Default, PartialEq)]
pub struct Problem {
    crossings: Vec<Crossing>,
    /// The most that each can use, and where its offers are kept.
    flows: Vec<(f64, Range<usize>)>,
}

impl Problem {
    /// Adds a flow that can use up to `most`.
    pub fn add_flow(&mut self, owner: Owner, most: f64, links: impl IntoIterator<Item = Link>) {
        let (flow, first, before) =
            (self.flows.len(), self.flows.last().map_or(0, |(_, offers)| offers.end), self.crossings.len());
        let crossing = |(offer, link)| Crossing { link, owner, load: Load::Flow(flow, offer) };
        self.crossings.extend((first..).zip(links).map(crossing));
        self.flows.push((most, first..first + self.crossings.len() - before));
    }

    /// Adds traffic that takes `rate` whatever its share, and counts against that.
    pub fn add_fixed(&mut self, owner: Owner, rate: f64, link: Link) {
        self.crossings.push(Crossing { link, owner, load: Load::Fixed(rate) });
    }

    /// Each flow's rate, in the order that they were added. Every link in turn makes each flow an offer, given what the
    /// other links have offered, until no rate moves.
    pub fn solve(&self) -> Vec<f64> {
        let mut crossings = self.crossings.clone();
        crossings.sort_by_key(|crossing| (crossing.link.0, crossing.owner.id));
        let mut offers = vec![f64::INFINITY; self.flows.last().map_or(0, |(_, offers)| offers.end)];
        let (mut rates, mut scratch) = (vec![0.0; self.flows.len()], Scratch::default());
        for _ in 0..MOST_ROUNDS {
            for link in crossings.chunk_by(|a, b| a.link.0 == b.link.0) {
                self.divide(link, &mut offers, &mut scratch);
            }
            let mut moved = 0.0;
            for (flow, rate) in rates.iter_mut().enumerate() {
                let before = std::mem::replace(rate, self.want(flow, &offers));
                moved += (*rate - before).abs();
            }
            if moved <= TOLERANCE * rates.iter().sum::<f64>() {
                break;
            }
        }
        rates
    }

    fn want(&self, flow: usize, offers: &[f64]) -> f64 {
        let (most, own) = &self.flows[flow];
        offers[own.clone()].iter().fold(*most, |least, &offer| least.min(offer))
    }

    fn divide(&self, link: &[Crossing], offers: &mut [f64], Scratch { wants, owners, edges }: &mut Scratch) {
        let capacity = link[0].link.1;
        wants.clear();
        owners.clear();
        for own in link.chunk_by(|a, b| a.owner.id == b.owner.id) {
            let (first, mut fixed) = (wants.len(), 0.0);
            for crossing in own {
                match crossing.load {
                    Load::Fixed(rate) => fixed += rate,
                    Load::Flow(flow, offer) => {
                        offers[offer] = f64::INFINITY;
                        wants.push((offer, self.want(flow, offers).min(2.0 * capacity + 1.0)));
                    }
                }
            }
            let most = wants[first..].iter().fold(fixed, |sum, (_, want)| sum + want);
            owners.push((Taker { weight: own[0].owner.weight, least: fixed, most }, first..wants.len()));
        }
        let Some(level) = water_level(owners.iter().map(|(owner, _)| *owner), capacity, edges) else {
            return;
        };
        for (owner, flows) in owners.iter() {
            let (budget, flows) = ((owner.weight * level - owner.least).max(0.0), &wants[flows.clone()]);
            let takers = flows.iter().map(|&(_, most)| Taker { weight: 1.0, least: 0.0, most });
            let even = water_level(takers, budget, edges);
            let spare = budget - (owner.most - owner.least);
            flows.iter().for_each(|&(offer, want)| offers[offer] = even.unwrap_or(want + spare));
        }
    }
}

#[derive(Default)]
struct Scratch {
    wants: Vec<(usize, f64)>,
    owners: Vec<(Taker, Range<usize>)>,
    edges: Vec<(f64, f64)>,
}

/// Takes its weight times the level, within bounds.
#[derive(Clone, Copy)]
struct Taker {
    weight: f64,
    least: f64,
    most: f64,
}

/// The level at which the takers use up `capacity`, unless they cannot.
fn water_level(
    takers: impl Iterator<Item = Taker> + Clone,
    capacity: f64,
    edges: &mut Vec<(f64, f64)>,
) -> Option<f64> {
    let (mut taken, most) = takers.clone().fold((0.0, 0.0), |sum, it| (sum.0 + it.least, sum.1 + it.most));
    if most <= capacity {
        return None;
    }
    edges.clear();
    edges
        .extend(takers.flat_map(|it| [(it.least / it.weight, it.weight), (it.most / it.weight, -it.weight)]));
    edges.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut level, mut slope) = (0.0, 0.0);
    for &(edge, change) in edges.iter() {
        if taken + slope * (edge - level) >= capacity {
            return Some(if taken < capacity { level + (capacity - taken) / slope } else { level });
        }
        (taken, level, slope) = (taken + slope * (edge - level), edge, slope + change);
    }
    Some(level)
}
