//! Sharing a network by weight: Seawall (Shieh et al., NSDI 2011), and Stacked Congestion Control (SCC; Munir, 2019) on
//! top of it. Whoever drives these rules shapes the packets and carries the messages. Ticks may be late, and messages
//! lost, repeated or out of order.
//!
//! | In the papers | Here |
//! |---|---|
//! | Seawall's feedback packet | [`Feedback`], from a [`Reporter`] |
//! | Class 1 and Class 3, the control loops | [`Law`] |
//! | Class 2, the bandwidth allocator, and the clamp | [`Allocator`] |
//! | SCC's underlay | An [`Allocator`] whose tunnels each have a loop and a weight of their own |
//! | SCC's tracker, and Seawall's global controller | [`tracker`] |
//! | SCC's tunnel algorithms | [`Objective`] |

mod allocator;
mod feedback;
pub mod ideal;
mod law;
mod link;
mod objective;
mod settings;
pub mod tracker;

pub use allocator::{Allocator, Allowance, TunnelId};
pub use feedback::{Counts, Feedback, Limit, Reporter};
pub use law::Law;
pub use objective::{Objective, Transfer};
pub use settings::{Control, Fabric, Kind, LinkMap, Scc, Seawall, Settings};
