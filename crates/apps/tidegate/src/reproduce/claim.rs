//! A published figure, and the verdict on it.

use std::collections::BTreeMap;

use serde::Deserialize;
use tidegate_results::sweep::{SEED, Setting, Swept};
use tidegate_results::{Estimate, Metric, SizeClass, Summary, Unit};
use toml::Value;

/// A value for each axis but the seed. An axis with one value may be left out.
type Place = BTreeMap<String, Value>;

/// One `[[scenario.claim]]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Claim {
    says: String,
    /// A column of the sweep's table.
    metric: String,
    /// It may be left out if there is one, or the metric is the whole run's.
    group: Option<String>,
    /// Narrows the group to one size class, named as in the summary.
    sizes: Option<String>,
    #[serde(default)]
    at: Place,
    /// Makes the figure a ratio to the one with these values changed, seed by seed.
    over: Option<Place>,
    /// Makes it a difference instead, in the metric's unit.
    minus: Option<Place>,
    about: Option<Value>,
    /// How far from `about` still agrees, as a share of it.
    within: Option<f64>,
    at_least: Option<Value>,
    at_most: Option<Value>,
    /// The measured reason, for when it is not reproduced.
    cause: Option<String>,
}

/// How our figure stands to the paper's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// All of its confidence interval agrees.
    Reproduced,
    /// Some of it does.
    Inconclusive,
    /// None of it does.
    NotReproduced,
}

impl Verdict {
    /// In words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reproduced => "reproduced",
            Self::Inconclusive => "inconclusive",
            Self::NotReproduced => "not reproduced",
        }
    }

    fn of(ours: Estimate, (least, most): (f64, f64)) -> Self {
        match ours.interval().unwrap_or((ours.mean, ours.mean)) {
            (low, high) if least <= low && high <= most => Self::Reproduced,
            (low, high) if high < least || most < low => Self::NotReproduced,
            _ => Self::Inconclusive,
        }
    }
}

/// A claim beside what was measured.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What is claimed.
    pub says: String,
    /// The published figure with its bound, in words.
    pub paper: String,
    /// Our figure over the seeds.
    pub ours: Estimate,
    /// What both are measured in.
    pub unit: Unit,
    /// Whether they agree.
    pub verdict: Verdict,
    /// Why they do not, if that is known.
    pub cause: Option<String>,
}

impl Claim {
    /// Fails if the claim does not fit the sweep, all of whose points are done.
    pub fn judge(&self, swept: &Swept) -> Result<Finding, String> {
        self.try_judge(swept).map_err(|problem| format!("the claim {:?}: {problem}", self.says))
    }

    fn try_judge(&self, swept: &Swept) -> Result<Finding, String> {
        let metric =
            Metric::named(&self.metric).ok_or_else(|| format!("there is no metric `{}`", self.metric))?;
        let mut samples = self.samples(swept, metric, &self.at)?;
        if self.over.is_some() && self.minus.is_some() {
            return Err("give over or minus, not both".into());
        }
        if let Some(changes) = self.over.as_ref().or(self.minus.as_ref()) {
            let place = self.at.clone().into_iter().chain(changes.clone()).collect();
            for (sample, base) in samples.iter_mut().zip(self.samples(swept, metric, &place)?) {
                *sample = if self.over.is_some() { *sample / base } else { *sample - base };
            }
        }
        let ours =
            Estimate::of(&samples).filter(|ours| ours.mean.is_finite()).ok_or("its ratio divides by zero")?;

        let unit = if self.over.is_some() { Unit::Number } else { metric.unit };
        let figure =
            |value| amount(value, unit).ok_or_else(|| format!("{value} is no figure in the metric's unit"));
        let (paper, bounds) = match (&self.about, self.within, &self.at_least, &self.at_most) {
            (Some(about), Some(within @ 0.0..), None, None) => {
                let about = figure(about)?;
                let paper = format!("{}, within {}%", unit.show(about), Unit::Number.show(100.0 * within));
                (paper, (about - about.abs() * within, about + about.abs() * within))
            }
            (None, None, Some(least), None) => {
                (format!("at least {}", unit.show(figure(least)?)), (figure(least)?, f64::INFINITY))
            }
            (None, None, None, Some(most)) => {
                (format!("at most {}", unit.show(figure(most)?)), (f64::NEG_INFINITY, figure(most)?))
            }
            _ => return Err("give about and a within of 0 or more, or at_least, or at_most".into()),
        };
        let verdict = Verdict::of(ours, bounds);
        let cause = self.cause.clone().filter(|_| verdict != Verdict::Reproduced);
        Ok(Finding { says: self.says.clone(), paper, ours, unit, verdict, cause })
    }

    /// The metric at each seed.
    fn samples(&self, swept: &Swept, metric: &Metric, place: &Place) -> Result<Vec<f64>, String> {
        let axes = &swept.manifest.axes;
        if let Some(key) = place.keys().find(|&key| key == SEED || axes.iter().all(|axis| axis.key != *key)) {
            return Err(format!("`{key}` is not one of the keys to choose by"));
        }
        let is_there = |setting: &Setting<'_>| {
            axes.iter().zip(setting.at).all(|(axis, &index)| {
                place.get(&axis.key).is_none_or(|wanted| match wanted {
                    Value::String(text) => *text == axis.text(index),
                    Value::Float(number) => axis.text(index).parse() == Ok(*number),
                    Value::Integer(number) => axis.text(index).parse() == Ok(*number as f64),
                    other => other.to_string() == axis.text(index),
                })
            })
        };
        let settings: Vec<_> = swept.settings().into_iter().filter(is_there).collect();
        let [setting] = &settings[..] else {
            return Err(format!(
                "it fits {} settings of the sweep; give a value for each swept key",
                settings.len()
            ));
        };
        let group = match (&self.group, setting.summaries.first().map(|summary| &summary.groups[..])) {
            (Some(name), _) => name,
            (None, Some([first, others @ ..])) if others.is_empty() || !metric.is_per_group() => &first.name,
            _ => return Err("there are several groups; name one with group".into()),
        };
        if let Some(sizes) = &self.sizes {
            return setting.summaries.iter().map(|summary| of_class(metric, summary, group, sizes)).collect();
        }
        let samples = setting.samples(metric, group);
        if samples.len() < setting.summaries.len() {
            return Err(format!("some runs have no {} for a group {group:?}", metric.name));
        }
        Ok(samples)
    }
}

fn of_class(metric: &Metric, summary: &Summary, group: &str, sizes: &str) -> Result<f64, String> {
    let read = metric.by_size().ok_or_else(|| format!("size classes have no {}", metric.name))?;
    let classes = summary.groups.iter().filter(|found| found.name == group).flat_map(|found| &found.sizes);
    let class = classes.clone().find(|class| class.name() == sizes);
    class.and_then(|class| read(&class.completion)).ok_or_else(|| {
        let names: Vec<_> = classes.map(SizeClass::name).collect();
        format!("a run has no sizes {sizes:?} in a group {group:?}; it has {names:?}")
    })
}

/// A plain number, or a quantity such as `"4.5ms"`.
fn amount(value: &Value, unit: Unit) -> Option<f64> {
    match (value, unit) {
        (Value::Integer(number), _) => Some(*number as f64),
        (Value::Float(number), _) => Some(*number),
        // A mean may be a fraction of a packet, which no setting can.
        (Value::String(text), Unit::Packets) => text.strip_suffix("pkt")?.parse().ok(),
        (Value::String(text), Unit::Nanoseconds | Unit::BitsPerSecond | Unit::Bytes) => {
            Unit::parse(text).and_then(|(figure, found)| (found == unit).then_some(figure))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_takes_the_whole_interval() {
        let verdict = |mean, margin| Verdict::of(Estimate { mean, margin, samples: 3 }, (9.0, 11.0));
        assert_eq!(verdict(10.0, Some(1.0)), Verdict::Reproduced);
        assert_eq!(verdict(10.5, Some(1.0)), Verdict::Inconclusive);
        assert_eq!(verdict(11.5, Some(1.0)), Verdict::Inconclusive);
        assert_eq!(verdict(7.5, Some(1.0)), Verdict::NotReproduced);
        assert_eq!(verdict(11.1, None), Verdict::NotReproduced);
    }
}
