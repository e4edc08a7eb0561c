//! A session's options, checked.

use std::sync::Arc;
use std::time::Duration;

use hushgate::Kernel;
use pyo3::prelude::*;

use crate::convert::{InputError, named, raise};
use crate::observer::Observer;

#[pyclass(frozen, module = "hushgate._core")]
pub(crate) struct Options {
    pub(crate) inner: hushgate::Options,
    pub(crate) observer: Arc<Observer>,
}

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (*, protocol, network, threads, memory, wait, timeout, link, device, kernel, warn, progress, rehearse, plan_seed=None, assumed_link=None))]
    #[allow(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        protocol: Option<&str>,
        network: Option<&str>,
        threads: Option<usize>,
        memory: Option<u64>,
        wait: Option<f64>,
        timeout: Option<f64>,
        link: Option<&str>,
        device: Option<&str>,
        kernel: Option<&str>,
        warn: Py<PyAny>,
        progress: Option<Py<PyAny>>,
        rehearse: bool,
        plan_seed: Option<u64>,
        assumed_link: Option<&str>,
    ) -> PyResult<Self> {
        let mut inner = hushgate::Options::default();
        set(&mut inner.protocol, protocol, |name| name.parse().map_err(raise))?;
        set(&mut inner.network, network, |name| name.parse().map_err(raise))?;
        set(&mut inner.threads, threads, Ok)?;
        set(&mut inner.memory, memory, Ok)?;
        set(&mut inner.wait, wait, |wait| duration("wait", wait))?;
        set(&mut inner.timeout, timeout, |timeout| duration("timeout", timeout))?;
        set(&mut inner.link, link, |link| link.parse().map_err(raise))?;
        set(&mut inner.assumed_link, assumed_link, |link| link.parse().map_err(raise))?;
        set(&mut inner.device, device, |name| name.parse().map_err(raise))?;
        inner.plan_seed = plan_seed;
        let kernels = Kernel::available().iter().map(|kernel| (*kernel, kernel.name()));
        set(&mut inner.kernel, kernel, |name| named("kernel on this CPU called", name, kernels))?;
        if rehearse {
            inner.protocol = hushgate::Protocol::Rehearsal;
        }
        inner.check().map_err(raise)?;
        let observer = Arc::new(Observer::new(warn, progress));
        inner.observer = Some(observer.clone());
        Ok(Self { inner, observer })
    }

    fn check_parties(&self, parties: usize) -> PyResult<()> {
        self.inner.check_parties(parties).map_err(raise)
    }

    fn check_role(&self, party: usize) -> PyResult<()> {
        self.inner.device.check_role(party).map_err(raise)
    }

    /// Gives the sessions of these options so long from now.
    fn limit_time(&self, seconds: f64) -> PyResult<()> {
        duration("a time limit", seconds).map(|time| self.observer.limit(time))
    }

    #[getter]
    fn memory(&self) -> u64 {
        self.inner.memory
    }

    /// The protocol, and the network that the parties would choose on the options' link.
    fn choices(&self) -> (&'static str, &'static str) {
        let hushgate::Options { network, link, .. } = self.inner;
        (self.inner.own_protocol().name(), network.on(link).name())
    }

    #[getter]
    fn kernel(&self) -> &'static str {
        self.inner.kernel.name()
    }

    #[getter]
    fn threads(&self) -> usize {
        self.inner.threads
    }

    /// Bits a second, and seconds for a round trip.
    #[getter]
    fn link(&self) -> (f64, f64) {
        let [bits_per_second, microseconds] = self.inner.link.to_numbers();
        (bits_per_second as f64, microseconds as f64 / 1e6)
    }
}

fn set<T, U>(field: &mut T, given: Option<U>, read: impl FnOnce(U) -> PyResult<T>) -> PyResult<()> {
    given.map_or(Ok(()), |given| read(given).map(|value| *field = value))
}

fn duration(name: &str, seconds: f64) -> PyResult<Duration> {
    match seconds {
        0.0.. => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        _ => Err(InputError::new_err(format!("{name} is a number of seconds, from 0"))),
    }
}
