//! Rows of CSV and VCF. Where the pieces end must not matter, and copied rows must keep their keys.

use hushgate_tables::{Columns, Dialect, Key, Normalize, Picker, Reader};

use crate::tagged;

const DIALECTS: [Dialect; 6] = [
    Dialect::Table(Some(b',')),
    Dialect::Table(Some(b';')),
    Dialect::Table(Some(b'\t')),
    Dialect::Table(Some(b' ')),
    Dialect::Table(None),
    Dialect::Vcf,
];

pub fn check(input: &[u8]) {
    let [dialect, flags, piece, text @ ..] = input else { return };
    let dialect = DIALECTS[usize::from(*dialect) % DIALECTS.len()];
    let (piece, whole) = (usize::from(*piece) + 1, text.len() + 1);
    let keys = read(dialect, *flags, text, whole);
    assert_eq!(keys, read(dialect, *flags, text, piece));
    let copied = copy(dialect, false, text, whole);
    assert_eq!(copied, copy(dialect, false, text, piece));
    if keys.is_ok() {
        assert_eq!(keys, read(dialect, *flags, &copied.unwrap(), whole));
    }
    if let Ok(guarded) = copy(dialect, true, text, whole) {
        let again = copy(dialect, true, &guarded, whole);
        assert_eq!(again, Ok(guarded), "a formula is left");
    }
}

type Keys = (Vec<[u8; 16]>, Vec<i32>, Vec<u8>, Vec<u32>);

fn read(dialect: Dialect, flags: u8, text: &[u8], piece: usize) -> Result<Keys, String> {
    let flag = |bit: u8| flags >> bit & 1 == 1;
    let normalize = Normalize { nfc: flag(0), nfkc: flag(1), casefold: flag(2), trim: flag(3) };
    let key = match (flag(4), dialect) {
        (true, _) => Key::Columns(vec![2, 0]),
        (false, Dialect::Vcf) => Key::Variants { trim: flag(3) },
        (false, _) => Key::Row,
    };
    let header = flag(5).then(|| vec![b"id".to_vec(), b"sum".to_vec(), b"name".to_vec()]);
    let columns = Columns { key, amount: flag(6).then_some(1), width: 3, header };
    let mut reader = Reader::new(dialect, 1, columns, normalize);
    for piece in text.chunks(piece).chain([&[][..]]) {
        reader.feed(piece).map_err(|fault| fault.to_string())?;
    }
    let keys = reader.keys.finish();
    Ok((keys.digests, keys.groups, reader.amounts, reader.records))
}

fn copy(dialect: Dialect, guards: bool, text: &[u8], piece: usize) -> Result<Vec<u8>, String> {
    let (mut picker, mut rows) = (Picker::new(dialect, vec![1; text.len()], guards), Vec::new());
    for piece in text.chunks(piece).chain([&[][..]]) {
        rows.extend(picker.feed(piece).map_err(|fault| fault.to_string())?);
    }
    Ok(rows)
}

pub fn seeds() -> Vec<Vec<u8>> {
    let table =
        "id,sum,name\r\n7,-1.5e3, \"Ünal, \"\"J\"\"\n\" \n=A1,+1 (555) 010 x2,Straße\r\"\"\n";
    let records = "chr1\t5\t.\tACT\tAGT,*,<DEL>,G]chrM:9],.A\t.\t.\tEND=9;SVLEN=1,2,-3\tGT\t0/1\n";
    let with_flags = |flags| {
        let tables = (0..5).map(move |dialect| tagged(&[dialect, flags, 2], table));
        tables.chain([tagged(&[5, flags & 15, 2], records)])
    };
    [0, 0x0f, 0x75].into_iter().flat_map(with_flags).collect()
}
