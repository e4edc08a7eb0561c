//! What the readers and writers of stored preprocessing share.

use std::io::{self, ErrorKind, Read};

use hushgate_net::Error;

/// A magic's last byte is the format's version.
pub(crate) fn expect_magic(file: &mut impl Read, magic: &[u8; 16]) -> io::Result<()> {
    let problem = match read_array::<16>(file)? {
        found if found == *magic => return Ok(()),
        found if found[..15] == magic[..15] => "it is of a newer format; upgrade Hushgate",
        _ => "it is of another kind",
    };
    Err(io::Error::new(ErrorKind::InvalidData, problem))
}

pub(crate) fn read_array<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// A count of at most `most`.
pub(crate) fn read_number(file: &mut impl Read, most: u64) -> io::Result<usize> {
    let number = Some(u64::from_le_bytes(read_array(file)?)).filter(|number| *number <= most);
    number.and_then(|number| number.try_into().ok()).ok_or(ErrorKind::InvalidData.into())
}

pub(crate) fn unreadable(cause: io::Error) -> Error {
    Error::Input(format!("a file of the pool cannot be read: {cause}"))
}

pub(crate) fn unwritable(cause: io::Error) -> Error {
    Error::Input(format!("a file of the pool cannot be written: {cause}"))
}
