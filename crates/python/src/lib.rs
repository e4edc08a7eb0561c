//! `hushgate._core`: flat arrays and bytes. Shapes and NumPy's rules stay in Python, and
//! `python/hushgate/_core.pyi` describes every name.

mod bench;
mod circuit;
mod convert;
mod hdl;
mod hw;
mod meet;
mod observer;
mod options;
mod serve;
mod session;
mod tables;

// Python places an object at a multiple of 8 bytes at the least, whatever its type asks for.
const _: () = assert!(
    align_of::<(
        circuit::Circuit,
        meet::Listener,
        meet::Seat,
        meet::Target,
        options::Options,
        serve::Caller,
        serve::Identity,
        serve::Line,
        session::Secret,
        session::Session,
        tables::KeyHasher,
        tables::KeyReader,
        tables::RowPicker
    )>() <= 8
);

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::bench::{garble, transfer_as_receiver, transfer_as_sender};
    #[pymodule_export]
    use crate::circuit::Circuit;
    #[pymodule_export]
    use crate::hdl::lower_cells;
    #[pymodule_export]
    use crate::hw::{array_circuit, check_core_shape, compile_for_core, device_roles, rtl_files};
    #[pymodule_export]
    use crate::meet::{Listener, Seat, Target, keygen};
    #[pymodule_export]
    use crate::options::Options;
    #[pymodule_export]
    use crate::serve::{Caller, Claim, Gate, Identity, Line, Sealed, Stock};
    #[pymodule_export]
    use crate::session::{Secret, Session};
    #[pymodule_export]
    use crate::tables::{KeyHasher, KeyReader, RowPicker, sample_rows};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const ARRAY_SHAPE: ([usize; 3], usize) = hushgate::hw::ARRAY_SHAPE;
}
