//! A session. Any step may fill the queue and run it, so every step lets go of the GIL.

use std::path::PathBuf;
use std::sync::Arc;

use hushgate::{
    BigInt, Cycles, Feed, Ints, Operand, Pattern, Reason, Result, State, Stats, Trace, Window,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::circuit::{Circuit, GOALS};
use crate::convert::{
    InputError, Type, int_type, named, operand, operands, operation, positions, raise, to_bytes,
};
use crate::observer::Observer;
use crate::options::Options;
use crate::serve::{Claim, Identity, Stock, spend};

/// The bins, the bits of a tag, the leader's places, and the rows for each peer.
type Binned<'py> = (usize, usize, Option<Vec<u8>>, Vec<Bound<'py, PyBytes>>);

#[pyclass(frozen, weakref, module = "hushgate._core")]
pub(crate) struct Secret(pub(crate) hushgate::Secret);

#[pymethods]
impl Secret {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[getter]
    fn bounds(&self) -> (BigInt, BigInt) {
        self.0.bounds()
    }
}

enum Inner {
    Party(Box<hushgate::Session>),
    Trace(Box<Trace>),
}

impl Inner {
    fn session(&mut self) -> &mut hushgate::Session {
        match self {
            Self::Party(session) => session,
            Self::Trace(trace) => trace,
        }
    }
}

#[pyclass(module = "hushgate._core")]
pub(crate) struct Session {
    inner: Inner,
    observer: Arc<Observer>,
}

impl Session {
    pub(crate) fn new(inner: hushgate::Session, observer: Arc<Observer>) -> Self {
        Self { inner: Inner::Party(inner.into()), observer }
    }

    fn run<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut hushgate::Session) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.observer.run(py, || work(self.inner.session()))
    }
}

#[pymethods]
impl Session {
    #[getter]
    fn party(&mut self) -> usize {
        self.inner.session().party()
    }

    #[getter]
    fn parties(&mut self) -> usize {
        self.inner.session().parties()
    }

    #[getter]
    fn protocol(&mut self) -> &'static str {
        self.inner.session().protocol().name()
    }

    #[getter]
    fn goal(&mut self) -> &'static str {
        let goal = self.inner.session().goal();
        GOALS.iter().find(|named| named.0 == goal).expect("every goal has a name").1
    }

    #[getter]
    fn network(&mut self) -> &'static str {
        self.inner.session().stats().network.name()
    }

    #[getter]
    fn is_open(&mut self) -> bool {
        self.inner.session().is_open()
    }

    fn raise_if_cheated(&mut self) -> PyResult<()> {
        match self.inner.session().stats_so_far() {
            Err(error @ hushgate::Error::Cheating { .. }) => Err(raise(error)),
            _ => Ok(()),
        }
    }

    fn stats(&mut self) -> Figures {
        figures(self.inner.session().stats())
    }

    /// Its cycles, its gates, and the stalls for hazards, input, output and keys.
    #[getter]
    fn device_usage(&mut self) -> Option<[u64; 6]> {
        let it = self.inner.session().stats().device?;
        Some([
            it.cycles,
            it.gates,
            it.hazard_stalls,
            it.input_stalls,
            it.output_stalls,
            it.key_stalls,
        ])
    }

    fn stats_so_far(&mut self) -> PyResult<Figures> {
        self.inner.session().stats_so_far().map(figures).map_err(raise)
    }

    fn plan_by_line(&mut self) -> PyResult<Vec<(String, u32, Vec<&'static str>)>> {
        self.inner.session().plan_by_line().map_err(raise)
    }

    fn spent_by_line(&mut self) -> PyResult<Vec<Spending>> {
        let lines = self.inner.session().spent_by_line().map_err(raise)?.into_iter();
        Ok(lines
            .map(|(file, line, it)| (file, line, it.bytes, it.rounds, it.nanoseconds))
            .collect())
    }

    fn and_gates_by_line(&mut self) -> PyResult<Vec<(String, u32, u64)>> {
        self.inner.session().and_gates_by_line().map_err(raise)
    }

    #[staticmethod]
    fn trace(
        py: Python<'_>,
        ports: Vec<(String, Type, usize)>,
        goal: &str,
    ) -> PyResult<(Self, Vec<Secret>)> {
        let ports: Vec<_> =
            ports.into_iter().map(|(name, ty, len)| (name, int_type(ty), len)).collect();
        let (trace, arrays) =
            Trace::for_goal(&ports, named("goal", goal, GOALS)?).map_err(raise)?;
        let session = Self {
            inner: Inner::Trace(trace.into()),
            observer: Arc::new(Observer::new(py.None(), None)),
        };
        Ok((session, arrays.into_iter().map(Secret).collect()))
    }

    #[staticmethod]
    fn alone(py: Python<'_>) -> Self {
        Self::new(hushgate::Session::alone(), Arc::new(Observer::new(py.None(), None)))
    }

    fn read<'py>(
        &mut self,
        py: Python<'py>,
        arrays: Vec<Bound<'py, Secret>>,
    ) -> PyResult<Option<Vec<Bound<'py, PyBytes>>>> {
        let arrays: Vec<_> = arrays.iter().map(|array| array.get().0.clone()).collect();
        Ok(self.run(py, |s| s.read(&arrays))?.map(|arrays| to_bytes(py, &arrays)))
    }

    fn finish(
        &mut self,
        py: Python<'_>,
        outputs: Vec<(String, Bound<'_, Secret>)>,
    ) -> PyResult<Circuit> {
        let Inner::Trace(trace) = &mut self.inner else {
            return Err(InputError::new_err("only a trace has a netlist"));
        };
        let outputs: Vec<_> =
            outputs.into_iter().map(|(name, array)| (name, array.get().0.clone())).collect();
        py.detach(|| trace.finish(&outputs)).map(Circuit).map_err(raise)
    }

    fn annotate(&mut self, file: &Bound<'_, pyo3::types::PyString>, line: u32, shapes: &str) {
        self.inner.session().annotate(&file.to_string_lossy(), line, shapes.as_bytes());
    }

    fn announce(
        &mut self,
        py: Python<'_>,
        owner: usize,
        message: &[u8],
        listen: bool,
    ) -> PyResult<Option<Vec<u8>>> {
        self.run(py, |s| s.announce(owner, message, listen))
    }

    fn announce_all(&mut self, py: Python<'_>, message: &[u8]) -> PyResult<Vec<Vec<u8>>> {
        self.run(py, |s| s.announce_all(message))
    }

    fn intersect(
        &mut self,
        py: Python<'_>,
        digests: &[u8],
        sizes: Vec<usize>,
        to: Vec<usize>,
    ) -> PyResult<Option<Vec<u8>>> {
        self.run(py, |s| {
            let found = s.intersect(digests.as_chunks().0, &sizes, &to)?;
            Ok(found.map(|found| found.into_iter().map(u8::from).collect()))
        })
    }

    fn match_in_bins<'py>(
        &mut self,
        py: Python<'py>,
        leader: usize,
        digests: &[u8],
        sizes: Vec<usize>,
        payloads: &[u8],
        payload_bytes: Vec<usize>,
    ) -> PyResult<Binned<'py>> {
        let keys = digests.as_chunks().0;
        let binned =
            self.run(py, |s| s.match_in_bins(leader, keys, &sizes, payloads, &payload_bytes))?;
        let places = binned.places.iter().flat_map(|place| place.to_le_bytes());
        let places = (!binned.places.is_empty()).then(|| places.collect());
        let shares = binned.shares.iter().map(|rows| PyBytes::new(py, rows)).collect();
        Ok((binned.bins, binned.tag_bits, places, shares))
    }

    fn agree_on(&mut self, py: Python<'_>, circuit: &Circuit) -> PyResult<()> {
        self.run(py, |s| s.agree_on(&circuit.0))
    }

    fn input(
        &mut self,
        py: Python<'_>,
        owner: usize,
        ty: Type,
        len: usize,
        values: Option<&[u8]>,
    ) -> PyResult<Secret> {
        let ty = int_type(ty);
        let values = || values.map(|values| Ints::from_le_bytes(ty, values)).transpose();
        self.run(py, |s| s.input(owner, ty, Some(len), values()?.as_ref())).map(Secret)
    }

    fn constant(&mut self, py: Python<'_>, ty: Type, values: &[u8]) -> PyResult<Secret> {
        self.run(py, |s| s.constant(&Ints::from_le_bytes(int_type(ty), values)?)).map(Secret)
    }

    fn random(&mut self, py: Python<'_>, ty: Type, len: usize) -> PyResult<Secret> {
        self.run(py, |s| s.random(int_type(ty), len)).map(Secret)
    }

    fn apply(
        &mut self,
        py: Python<'_>,
        op: &str,
        arguments: Vec<Bound<'_, PyAny>>,
        ty: Type,
    ) -> PyResult<Secret> {
        let (op, arguments) = (operation(op)?, operands(&arguments)?);
        self.run(py, |s| s.apply(op, arguments, int_type(ty))).map(Secret)
    }

    fn concatenate(
        &mut self,
        py: Python<'_>,
        parts: Vec<Bound<'_, PyAny>>,
        ty: Type,
    ) -> PyResult<Secret> {
        let parts = operands(&parts)?;
        self.run(py, |s| s.concatenate(parts, int_type(ty))).map(Secret)
    }

    fn scatter(
        &mut self,
        base: &Secret,
        places: &[u8],
        values: &Bound<'_, PyAny>,
    ) -> PyResult<Secret> {
        let (py, base, values) = (values.py(), base.0.clone(), operand(values)?);
        self.run(py, |s| s.scatter(base, positions(places), values)).map(Secret)
    }

    fn reduce(
        &mut self,
        op: &str,
        values: &Bound<'_, PyAny>,
        rows: usize,
        ty: Type,
    ) -> PyResult<Secret> {
        let (py, op, values) = (values.py(), operation(op)?, operand(values)?);
        self.run(py, |s| s.reduce(op, values, rows, int_type(ty))).map(Secret)
    }

    fn accumulate(
        &mut self,
        op: &str,
        values: &Bound<'_, PyAny>,
        rows: usize,
        ty: Type,
    ) -> PyResult<Secret> {
        let (py, op, values) = (values.py(), operation(op)?, operand(values)?);
        self.run(py, |s| s.accumulate(op, values, rows, int_type(ty))).map(Secret)
    }

    fn power(&mut self, base: &Bound<'_, PyAny>, exponent: u64, ty: Type) -> PyResult<Secret> {
        let (py, base) = (base.py(), operand(base)?);
        self.run(py, |s| s.power(base, exponent, int_type(ty))).map(Secret)
    }

    fn regroup(&mut self, values: &Bound<'_, PyAny>, width: usize, ty: Type) -> PyResult<Secret> {
        let (py, values) = (values.py(), operand(values)?);
        self.run(py, |s| s.regroup(values, width, int_type(ty))).map(Secret)
    }

    fn matmul(
        &mut self,
        left: &Bound<'_, PyAny>,
        right: &Bound<'_, PyAny>,
        sizes: [usize; 4],
        ty: Type,
    ) -> PyResult<Secret> {
        let (py, left, right) = (left.py(), operand(left)?, operand(right)?);
        self.run(py, |s| s.matmul(left, right, sizes, int_type(ty))).map(Secret)
    }

    /// `window` has the images and channels, then the sizes of an image, a kernel and a stride.
    fn convolve(
        &mut self,
        kernels: &Bound<'_, PyAny>,
        images: &Bound<'_, PyAny>,
        sizes: [usize; 2],
        window: [[usize; 2]; 4],
        ty: Type,
    ) -> PyResult<Secret> {
        let (py, left, right) = (kernels.py(), operand(kernels)?, operand(images)?);
        let [[images, channels], image, kernel, stride] = window;
        let window = Window { images, channels, image, kernel, stride };
        self.run(py, |s| s.convolve(left, right, sizes, window, int_type(ty))).map(Secret)
    }

    fn sort(&mut self, values: &Bound<'_, PyAny>, rows: usize, ty: Type) -> PyResult<Secret> {
        let (py, values) = (values.py(), operand(values)?);
        self.run(py, |s| s.sort(values, rows, int_type(ty))).map(Secret)
    }

    fn merge(
        &mut self,
        values: &Bound<'_, PyAny>,
        rows: usize,
        lens: [usize; 2],
        ty: Type,
    ) -> PyResult<Secret> {
        let (py, values) = (values.py(), operand(values)?);
        self.run(py, |s| s.merge(values, rows, lens, int_type(ty))).map(Secret)
    }

    fn barrier(&mut self, values: &Bound<'_, PyAny>, ty: Type) -> PyResult<Secret> {
        let (py, values) = (values.py(), operand(values)?);
        self.run(py, |s| s.barrier(values, int_type(ty))).map(Secret)
    }

    #[staticmethod]
    fn owned_parts<'py>(
        values: &Bound<'py, PyAny>,
        rows: usize,
    ) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let bytes = |part: Vec<u32>| Vec::from_iter(part.into_iter().flat_map(u32::to_ne_bytes));
        let parts = operand(values)?.owned_parts(rows).into_iter();
        Ok(parts.map(|part| PyBytes::new(values.py(), &bytes(part))).collect())
    }

    #[pyo3(signature = (circuit, arguments, folds=true))]
    fn call(
        &mut self,
        py: Python<'_>,
        circuit: &Circuit,
        arguments: Vec<Bound<'_, PyAny>>,
        folds: bool,
    ) -> PyResult<Vec<Secret>> {
        let arguments = operands(&arguments)?;
        let call = if folds { hushgate::Session::call } else { hushgate::Session::call_as_it_is };
        Ok(self.run(py, |s| call(s, &circuit.0, arguments))?.into_iter().map(Secret).collect())
    }

    /// Each feed says whether it has elements for each cycle.
    #[allow(clippy::too_many_arguments, reason = "they are flat for Python")]
    fn clock(
        &mut self,
        py: Python<'_>,
        circuit: &Circuit,
        state: Option<(Bound<'_, PyBytes>, Bound<'_, PyAny>)>,
        feeds: Vec<(Bound<'_, PyAny>, bool)>,
        count: usize,
        observes_all: bool,
        goes_on: bool,
    ) -> PyResult<(Vec<Secret>, Vec<u8>, Option<Secret>)> {
        let feed = |(values, is_each): &(Bound<'_, PyAny>, bool)| {
            operand(values).map(if *is_each { Feed::Each } else { Feed::Held })
        };
        let feeds = feeds.iter().map(feed).collect::<PyResult<Vec<_>>>()?;
        let state = state.map(|(pattern, word)| -> PyResult<_> {
            let pattern = Pattern::from_bytes(pattern.as_bytes())
                .ok_or_else(|| InputError::new_err("the state is damaged"))?;
            Ok(State { pattern, word: operand(&word)? })
        });
        let (state, cycles) = (state.transpose()?, Cycles { count, observes_all, goes_on });
        let (outputs, state) = self.run(py, |s| s.clock(&circuit.0, state, &feeds, cycles))?;
        let outputs = outputs.into_iter().map(Secret).collect();
        Ok(match state {
            Some(State { pattern, word: Operand::Whole(word) }) => {
                (outputs, pattern.to_bytes(), Some(Secret(word)))
            }
            _ => (outputs, Vec::new(), None),
        })
    }

    fn reveal<'py>(
        &mut self,
        py: Python<'py>,
        arrays: Vec<Bound<'py, Secret>>,
        to: Vec<usize>,
    ) -> PyResult<Option<Vec<Bound<'py, PyBytes>>>> {
        let arrays: Vec<_> = arrays.iter().map(|array| array.get().0.clone()).collect();
        Ok(self.run(py, |s| s.reveal(&arrays, &to))?.map(|arrays| to_bytes(py, &arrays)))
    }

    #[getter]
    fn resists_cheating(&mut self) -> bool {
        self.inner.session().resists_cheating()
    }

    #[staticmethod]
    fn recording(
        options: &Options,
        checks_peer: bool,
        path: PathBuf,
        identity: &Identity,
        purpose: &str,
        most_bytes: usize,
    ) -> PyResult<Self> {
        let mut own = options.inner.clone();
        own.checks_peer = checks_peer;
        let session =
            hushgate::Session::recording(&own, (&path, &identity.sealing, purpose), most_bytes);
        Ok(Self::new(session.map_err(raise)?, options.observer.clone()))
    }

    fn finish_recording(&mut self, py: Python<'_>) -> PyResult<(u64, bool)> {
        self.run(py, |s| s.finish_recording())
    }

    fn suits(&mut self, claim: &Claim) -> bool {
        claim.0.as_ref().is_some_and(|claim| self.inner.session().suits(claim))
    }

    fn share_entry(
        &mut self,
        py: Python<'_>,
        claim: Option<PyRefMut<'_, Claim>>,
        early: bool,
    ) -> PyResult<Claim> {
        let claim = claim.map(|mut claim| spend(&mut claim.0, "an entry")).transpose()?;
        self.run(py, |s| s.share_entry(claim, early)).map(Claim::new)
    }

    fn begin_entry(&mut self, py: Python<'_>, claim: &mut Claim) -> PyResult<()> {
        let claim = spend(&mut claim.0, "an entry")?;
        self.run(py, |s| s.begin_entry(claim))
    }

    fn conclude(&mut self, py: Python<'_>) -> PyResult<u64> {
        self.run(py, |s| s.conclude())
    }

    fn make_stock(&mut self, py: Python<'_>, bytes: u64) -> PyResult<Stock> {
        self.run(py, |s| s.make_stock(bytes)).map(Stock::new)
    }

    fn spend_stock(&mut self, py: Python<'_>, stock: &mut Stock) -> PyResult<()> {
        let stock = spend(&mut stock.0, "a stock")?;
        self.run(py, |s| s.spend_stock(stock))
    }

    fn is_connected(&mut self, py: Python<'_>) -> bool {
        py.detach(|| self.inner.session().is_connected())
    }

    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        self.run(py, |s| s.close())
    }

    fn abort(&mut self, py: Python<'_>, reason: &str) -> PyResult<()> {
        let reasons = [
            (Reason::Failed, "failed"),
            (Reason::Interrupted, "interrupted"),
            (Reason::Peer, "peer"),
        ];
        let reason = named("reason", reason, reasons)?;
        py.detach(|| self.inner.session().abort(reason));
        Ok(())
    }
}

type Figures = (u64, u64, u64, u64, f64);
/// A file and a line, with its bytes, rounds and nanoseconds.
type Spending = (String, u32, u64, u64, u64);

fn figures(stats: Stats) -> Figures {
    (stats.and_gates, stats.bytes_sent, stats.bytes_received, stats.rounds, stats.seconds)
}
