//! Keeps Python in touch with work that runs without the GIL.

use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::exceptions::PyTimeoutError;
use pyo3::prelude::*;

use crate::convert::raise;

const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Observer {
    warn: Py<PyAny>,
    /// The callback, and when it was last called.
    progress: Option<(Py<PyAny>, Mutex<Instant>)>,
    /// What a signal handler or a callback raised. It ends the work.
    raised: Mutex<Option<PyErr>>,
    /// After it, any wait or long work raises `TimeoutError`.
    deadline: Mutex<Option<Instant>>,
}

impl Observer {
    pub(crate) fn new(warn: Py<PyAny>, progress: Option<Py<PyAny>>) -> Self {
        let progress = progress.map(|progress| (progress, Mutex::new(Instant::now())));
        Self { warn, progress, raised: Mutex::new(None), deadline: Mutex::new(None) }
    }

    /// Any thread may call it.
    pub(crate) fn limit(&self, time: Duration) {
        *self.deadline.lock().unwrap_or_else(PoisonError::into_inner) =
            Instant::now().checked_add(time);
    }

    /// Runs `work` without the GIL. What Python raised meanwhile comes before its own result.
    pub(crate) fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> hushgate::Result<T> + Send,
    ) -> PyResult<T> {
        let result = py.detach(work);
        let raised = self.raised.lock().unwrap_or_else(PoisonError::into_inner).take();
        raised.map_or_else(|| result.map_err(raise), Err)
    }

    /// Returns whether anything has been raised.
    pub(crate) fn call<T>(&self, callback: impl FnOnce(Python<'_>) -> PyResult<T>) -> bool {
        Python::attach(|py| {
            let error = callback(py).err();
            let mut raised = self.raised.lock().unwrap_or_else(PoisonError::into_inner);
            *raised = raised.take().or(error);
            raised.is_some()
        })
    }
}

impl hushgate::Observer for Observer {
    fn interrupted(&self) -> bool {
        let deadline = *self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        let is_late = deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.call(|py| {
            if is_late {
                Err(PyTimeoutError::new_err("the time is up"))
            } else {
                py.check_signals()
            }
        })
    }

    fn warn(&self, message: &str) {
        self.call(|py| self.warn.call1(py, (message,)));
    }

    fn wants_progress(&self) -> bool {
        self.progress.is_some()
    }

    fn progress(&self, done: u64, total: u64) {
        let Some((progress, called)) = &self.progress else { return };
        let mut called = called.lock().unwrap_or_else(PoisonError::into_inner);
        if done == total || called.elapsed() >= TICK {
            *called = Instant::now();
            self.call(|py| progress.call1(py, (done, total)));
        }
    }
}

/// Runs `work`, which asks no observer, on a thread that Ctrl-C leaves behind to finish.
pub(crate) fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> hushgate::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (running, mut ended) = mpsc::channel::<()>();
    let worker = thread::spawn(move || {
        let _running = running;
        work()
    });
    let ended = &mut ended;
    let mut is_running = || {
        let ended = &mut *ended;
        py.detach(move || ended.recv_timeout(TICK)) == Err(mpsc::RecvTimeoutError::Timeout)
    };
    while is_running() {
        py.check_signals()?;
    }
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(raise)
}
