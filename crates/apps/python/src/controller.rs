//! A Python class as a congestion control. Times are nanoseconds, as floats.

use std::sync::Arc;
use std::{fmt, panic};

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;
use tidegate::Registry;
use tidegate::congestion::{self, AnyController, Cause, Controller, Factory};
use tidegate::scenario::Foreign;
use tidegate::sweep::Abort;
use tidegate::units::{Invalid, Rate, Time};

fn nanos(time: Time) -> f64 {
    time.0 as f64 / 1e3
}

#[pyclass(frozen, get_all, module = "tidegate")]
pub struct Path {
    mss: u16,
    header: u16,
    line_rate_bps: u64,
    base_rtt_ns: f64,
    hops: u32,
    bytes: Option<u64>,
    deadline_ns: Option<f64>,
}

#[pyclass(frozen, get_all, module = "tidegate")]
pub struct Ack {
    now_ns: f64,
    segments: u32,
    bytes: u64,
    marked_bytes: u64,
    rtt_ns: Option<f64>,
    smoothed_rtt_ns: f64,
    ends_round: bool,
    may_grow: bool,
}

#[pyclass(frozen, get_all, module = "tidegate")]
pub struct Congestion {
    now_ns: f64,
    cause: &'static str,
    flight: u64,
    repeat: bool,
}

#[pyclass(get_all, set_all, module = "tidegate")]
pub struct Control {
    window: f64,
    pacing_bps: Option<f64>,
    timer_ns: Option<f64>,
}

impl Control {
    fn of(control: &congestion::Control) -> Self {
        let pacing_bps = control.pacing.map(|rate| rate.0 as f64);
        Self { window: control.window, pacing_bps, timer_ns: control.timer.map(nanos) }
    }

    fn decision(&self) -> PyResult<congestion::Control> {
        let Self { window, pacing_bps, timer_ns } = *self;
        if window.is_nan()
            || timer_ns.is_some_and(f64::is_nan)
            || pacing_bps.is_some_and(|bits| !(1.0..1e18).contains(&bits))
        {
            return Err(PyValueError::new_err(format!(
                "a controller set window={window}, pacing_bps={pacing_bps:?} and timer_ns={timer_ns:?}; \
                 none may be NaN, and a rate is from 1 to 1e18"
            )));
        }
        let timer = timer_ns.map(|nanos| Time((nanos * 1e3).round() as u64).min(Time::LIMIT));
        Ok(congestion::Control { window, pacing: pacing_bps.map(|bits| Rate(bits as u64)), timer })
    }
}

/// What a controller raised. It reads as Python would print it.
#[derive(Debug)]
pub struct Raised(pub PyErr);

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stack = Python::attach(|py| self.0.traceback(py).and_then(|stack| stack.format().ok()));
        write!(f, "{}{}", stack.unwrap_or_default(), self.0)
    }
}

impl std::error::Error for Raised {}

/// A controller cannot return an error, so one that raises unwinds the whole run.
fn or_abort<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> T {
    Python::attach(call)
        .unwrap_or_else(|error| panic::resume_unwind(Box::new(Abort(Box::new(Raised(error))))))
}

/// A `Described` of `_controller.py`.
#[derive(FromPyObject)]
pub struct Class {
    name: String,
    ecn: bool,
    fingerprint: String,
    #[pyo3(from_py_with = table_of_json)]
    defaults: toml::Table,
    /// Takes the parameters as JSON, and returns what makes an instance.
    configure: Py<PyAny>,
}

fn table_of_json(json: &Bound<'_, PyAny>) -> PyResult<toml::Table> {
    serde_json::from_str(&json.extract::<String>()?).map_err(crate::scenario::bad_json)
}

#[pyfunction]
pub fn built_in_transports() -> Vec<String> {
    Registry::default().transports().into_iter().map(String::from).collect()
}

/// The built-in mechanisms, and `classes`.
pub fn registry(classes: Vec<Class>) -> Registry {
    classes.into_iter().fold(Registry::default(), Registry::with_foreign)
}

impl Foreign for Class {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn ecn(&self) -> bool {
        self.ecn
    }

    fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    fn defaults(&self) -> toml::Table {
        self.defaults.clone()
    }

    fn configure(&self, parameters: &toml::Table) -> Result<Arc<dyn Factory>, Invalid> {
        let json = serde_json::to_string(parameters).unwrap_or_default();
        let maker = Python::attach(|py| self.configure.call1(py, (json,)));
        Ok(Arc::new(Maker(maker.map_err(|error| Invalid::new("", error.to_string(), ""))?)))
    }
}

struct Maker(Py<PyAny>);

impl Factory for Maker {
    fn controller(&self, path: &congestion::Path, control: &mut congestion::Control) -> AnyController {
        let congestion::Path { mss, header, line_rate, base_rtt, hops, bytes, deadline } = *path;
        let (base_rtt_ns, deadline_ns) = (nanos(base_rtt), deadline.map(nanos));
        let path = Path { mss, header, line_rate_bps: line_rate.0, base_rtt_ns, hops, bytes, deadline_ns };
        AnyController::new(or_abort(|py| {
            let instance =
                Instance { object: self.0.call0(py)?, control: Py::new(py, Control::of(control))? };
            instance.call(intern!(py, "on_start"), path, control)?;
            Ok(instance)
        }))
    }
}

/// One flow's.
struct Instance {
    object: Py<PyAny>,
    control: Py<Control>,
}

impl Instance {
    fn call<'py>(
        &self,
        method: &Bound<'py, PyString>,
        event: impl IntoPyObject<'py>,
        control: &mut congestion::Control,
    ) -> PyResult<()> {
        let shared = self.control.bind(method.py());
        *shared.try_borrow_mut()? = Control::of(control);
        self.object.bind(method.py()).call_method1(method, (event, shared))?;
        *control = shared.try_borrow()?.decision()?;
        Ok(())
    }
}

impl Controller for Instance {
    fn on_ack(&mut self, ack: &congestion::Ack, control: &mut congestion::Control) {
        let congestion::Ack { now, segments, bytes, marked_bytes, rtt, smoothed_rtt, ends_round, may_grow } =
            *ack;
        let (now_ns, rtt_ns, smoothed_rtt_ns) = (nanos(now), rtt.map(nanos), nanos(smoothed_rtt));
        let ack =
            Ack { now_ns, segments, bytes, marked_bytes, rtt_ns, smoothed_rtt_ns, ends_round, may_grow };
        or_abort(|py| self.call(intern!(py, "on_ack"), ack, control));
    }

    fn on_congestion(&mut self, event: &congestion::Congestion, control: &mut congestion::Control) {
        let cause = match event.cause {
            Cause::Mark => "mark",
            Cause::Loss => "loss",
            Cause::Timeout => "timeout",
        };
        let event =
            Congestion { now_ns: nanos(event.now), cause, flight: event.flight, repeat: event.repeat };
        or_abort(|py| self.call(intern!(py, "on_congestion"), event, control));
    }

    fn on_timer(&mut self, now: Time, control: &mut congestion::Control) {
        or_abort(|py| self.call(intern!(py, "on_timer"), nanos(now), control));
    }
}
