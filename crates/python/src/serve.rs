//! Servers and clients: keys, ports, lines and sealed files.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use hushgate::serve::{self, Reader, Writer};
use hushgate::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{InputError, raise};
use crate::observer::Observer;
use crate::options::Options;
use crate::session::Session;

/// What is in `place`, which serves once.
pub(crate) fn spend<T>(place: &mut Option<Box<T>>, what: &str) -> PyResult<T> {
    place.take().map(|it| *it).ok_or_else(|| InputError::new_err(format!("{what} serves once")))
}

fn failed(cause: std::io::Error) -> Error {
    Error::Input(cause.to_string())
}

/// A party's key, which also seals its files.
#[pyclass(frozen, module = "hushgate._core")]
pub(crate) struct Identity {
    inner: hushgate::Identity,
    pub(crate) sealing: serve::Key,
}

#[pymethods]
impl Identity {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let inner = hushgate::Identity::load(&path).map_err(raise)?;
        Ok(Self { sealing: serve::Key::new(inner.sealing_secret()), inner })
    }

    #[getter]
    fn fingerprint(&self) -> String {
        self.inner.fingerprint().to_string()
    }

    fn seal(&self, py: Python<'_>, path: PathBuf, purpose: &str, content: &[u8]) -> PyResult<()> {
        let write = || {
            let mut file = Writer::create(&path, &self.sealing, purpose)?;
            file.write_all(content)?;
            file.finish()
        };
        Ok(py.detach(write)?)
    }

    /// A file that is not there is an `OSError`, and one that is damaged an `InputError`.
    fn open(&self, path: PathBuf, purpose: &str) -> PyResult<Sealed> {
        match Reader::open(&path, &self.sealing, purpose) {
            Ok(reader) => Ok(Sealed(Some(reader.into()))),
            Err(cause) if cause.raw_os_error().is_some() => Err(cause.into()),
            Err(cause) => Err(raise(failed(cause))),
        }
    }
}

/// An open sealed file, which is read once.
#[pyclass(module = "hushgate._core")]
pub(crate) struct Sealed(Option<Box<Reader>>);

impl Sealed {
    fn take<T: Send>(&mut self, py: Python<'_>, read: fn(Reader) -> Result<T>) -> PyResult<T> {
        let reader = spend(&mut self.0, "an open file")?;
        py.detach(|| read(reader)).map_err(raise)
    }
}

#[pymethods]
impl Sealed {
    fn read(&mut self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.take(py, |mut reader| {
            let mut content = Vec::with_capacity(reader.length() as usize);
            reader.read_to_end(&mut content).map(|_| content).map_err(failed)
        })
    }

    fn entry(&mut self, py: Python<'_>) -> PyResult<Claim> {
        self.take(py, serve::Claim::of).map(Claim::new)
    }

    fn stock(&mut self, py: Python<'_>) -> PyResult<Stock> {
        self.take(py, serve::Stock::of).map(Stock::new)
    }
}

#[pyclass(module = "hushgate._core")]
pub(crate) struct Claim(pub(crate) Option<Box<serve::Claim>>);

impl Claim {
    pub(crate) fn new(inner: serve::Claim) -> Self {
        Self(Some(inner.into()))
    }
}

#[pymethods]
impl Claim {
    #[getter]
    fn hash_seed(&self) -> Vec<u8> {
        self.0.iter().filter_map(|claim| claim.hash_seed()).flatten().collect()
    }
}

#[pyclass(module = "hushgate._core")]
pub(crate) struct Stock(pub(crate) Option<Box<serve::Stock>>);

impl Stock {
    pub(crate) fn new(inner: serve::Stock) -> Self {
        Self(Some(inner.into()))
    }
}

#[pymethods]
impl Stock {
    fn save(
        &mut self,
        py: Python<'_>,
        path: PathBuf,
        identity: &Identity,
        purpose: &str,
    ) -> PyResult<()> {
        let stock = spend(&mut self.0, "a stock")?;
        py.detach(|| stock.save(&path, &identity.sealing, purpose)).map_err(raise)
    }
}

#[pyclass(module = "hushgate._core")]
pub(crate) struct Gate {
    /// `None` once it is closed.
    inner: Option<Box<serve::Gate>>,
    #[pyo3(get)]
    address: String,
}

#[pymethods]
impl Gate {
    #[new]
    fn new(address: &str, identity: &Identity) -> PyResult<Self> {
        let inner =
            serve::Gate::open(&address.parse().map_err(raise)?, &identity.inner).map_err(raise)?;
        Ok(Self { address: inner.address().to_string(), inner: Some(inner.into()) })
    }

    fn attend(&mut self, py: Python<'_>) -> Vec<Caller> {
        let callers = py.detach(|| self.inner.as_mut().map(|gate| gate.attend()));
        let describe = |inner: serve::Caller| Caller {
            address: inner.address().to_string(),
            fingerprint: inner.key().ok().flatten().map(|key| key.to_string()),
            problem: inner.key().err(),
            inner: Some(inner.into()),
        };
        callers.into_iter().flatten().map(describe).collect()
    }

    fn close(&mut self) {
        self.inner = None;
    }
}

#[pyclass(module = "hushgate._core")]
pub(crate) struct Caller {
    inner: Option<Box<serve::Caller>>,
    #[pyo3(get)]
    address: String,
    #[pyo3(get)]
    fingerprint: Option<String>,
    /// Why it is no client at all.
    #[pyo3(get)]
    problem: Option<&'static str>,
}

#[pymethods]
impl Caller {
    fn admit(&mut self, options: &Options) -> PyResult<Line> {
        let caller = spend(&mut self.inner, "a call")?;
        Ok(Line::new(serve::Line::answer(caller, options.inner.clone()).map_err(raise)?, options))
    }

    fn refuse(&mut self, is_busy: bool) -> PyResult<()> {
        spend(&mut self.inner, "a call").map(|caller| caller.refuse(is_busy))
    }
}

#[pyclass(module = "hushgate._core")]
pub(crate) struct Line {
    inner: Option<Box<serve::Line>>,
    observer: Arc<Observer>,
}

impl Line {
    fn new(inner: serve::Line, options: &Options) -> Self {
        Self { inner: Some(inner.into()), observer: options.observer.clone() }
    }

    fn run<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut serve::Line) -> Result<T> + Send,
    ) -> PyResult<T> {
        let line = self.inner.as_mut().ok_or_else(|| InputError::new_err("the line is closed"))?;
        self.observer.run(py, || work(line))
    }
}

#[pymethods]
impl Line {
    #[staticmethod]
    fn call(
        py: Python<'_>,
        title: &str,
        address: &str,
        listener: &str,
        identity: Option<&Identity>,
        options: &Options,
    ) -> PyResult<Self> {
        let (identity, inner) = (identity.map(|it| &it.inner), options.inner.clone());
        let call =
            || serve::Line::call(title, &address.parse()?, listener.parse()?, identity, inner);
        Ok(Self::new(options.observer.run(py, call)?, options))
    }

    fn send(&mut self, py: Python<'_>, message: &[u8]) -> PyResult<()> {
        self.run(py, |line| line.send(message))
    }

    fn receive<'py>(&mut self, py: Python<'py>, most: usize) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.run(py, |line| line.receive(most))?))
    }

    fn emulate(&mut self, py: Python<'_>, link: &str) -> PyResult<()> {
        self.run(py, |line| link.parse().map(|link| line.emulate(link)))
    }

    fn traffic(&mut self, py: Python<'_>) -> PyResult<[u64; 2]> {
        self.run(py, |line| Ok(line.bytes()))
    }

    fn open(&mut self, py: Python<'_>, protocol: &str, checks_peer: bool) -> PyResult<Session> {
        let (line, protocol) =
            (spend(&mut self.inner, "a line")?, protocol.parse().map_err(raise)?);
        let adjust = |options: &mut hushgate::Options| {
            (options.protocol, options.checks_peer) = (protocol, checks_peer);
        };
        Ok(Session::new(
            self.observer.run(py, || line.into_session(adjust))?,
            self.observer.clone(),
        ))
    }

    fn close(&mut self, py: Python<'_>) {
        py.detach(|| self.inner.take().map(|line| line.close()));
    }
}
