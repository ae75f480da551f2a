//! The arbitrators that run on one host or beside one switch, and fail together.

use foldhash::HashMap;
use tidegate_units::{Rate, Time};

use super::delegation::VirtualLink;
use super::{Arbitrator, Grant, Report, Request, Verdict};

/// A site is down, and the message is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failed;

/// Links go by any numbers that the caller likes. Each one's arbitrator appears on first use.
#[derive(Default)]
pub struct Site {
    links: HashMap<u32, Arbitrator>,
    virtual_links: HashMap<u32, VirtualLink>,
    is_down: bool,
}

impl Site {
    /// Fails or recovers. A failure loses every claim, and the flows' next requests restore them.
    pub fn set_down(&mut self, is_down: bool) {
        if is_down {
            *self = Self::default();
        }
        self.is_down = is_down;
    }

    /// Takes a request through one of its own links.
    pub fn serve(
        &mut self,
        now: Time,
        request: &mut Request,
        link: u32,
        capacity: Rate,
    ) -> Result<(), Failed> {
        let arbitrator = self.if_up()?.links.entry(link).or_default();
        if request.is_claiming() {
            request.note(Some(arbitrator.arbitrate(now, &request.claim, capacity)));
        } else {
            arbitrator.release(request.claim.flow);
            request.note(None);
        }
        Ok(())
    }

    /// Takes a request through its part of a higher link, which knows it as `child`. Returns any report for that
    /// link's own site.
    pub fn serve_delegated(
        &mut self,
        now: Time,
        request: &mut Request,
        (link, child): (u32, u32),
        capacity: Rate,
    ) -> Result<Option<Report>, Failed> {
        let part = self.if_up()?.virtual_links.entry(link).or_default();
        let period = request.claim.rules.resize_every.unwrap_or_default();
        if request.is_claiming() {
            request.note(Some(part.arbitrate(now, &request.claim, capacity, period)));
        } else {
            part.release(request.claim.flow);
            request.note(None);
        }
        Ok(part.poll_report(now, (link, child), capacity, period))
    }

    /// Answers a child's report.
    pub fn on_report(&mut self, now: Time, report: &Report, capacity: Rate) -> Result<Grant, Failed> {
        Ok(self.if_up()?.links.entry(report.link).or_default().resize(now, report, capacity))
    }

    /// Takes in a parent's answer.
    pub fn on_grant(&mut self, now: Time, grant: &Grant) {
        if let Some(part) = self.virtual_links.get_mut(&grant.link) {
            part.on_grant(now, grant);
        }
    }

    fn if_up(&mut self) -> Result<&mut Self, Failed> {
        if self.is_down { Err(Failed) } else { Ok(self) }
    }
}

impl Request {
    /// One more link has judged it, or has let go of its claim.
    fn note(&mut self, verdict: Option<Verdict>) {
        self.served += 1;
        self.holders += u16::from(verdict.is_some());
        self.verdict = self.verdict.and(verdict.unwrap_or(Verdict::FREE));
    }
}
