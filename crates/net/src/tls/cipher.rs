//! A record's encryption, from one buffer into another, by the library that is faster on this CPU.

use ring::aead::{AES_128_GCM, Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

pub(super) const TAG_BYTES: usize = 16;
pub(super) const NONCE_BYTES: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) enum Algorithm {
    AesGcm,
    /// The same, by AWS-LC. Only that has it on 512-bit vectors, and only ring on 256-bit ones.
    #[cfg(target_arch = "x86_64")]
    WideAesGcm,
    ChaCha,
}

impl Algorithm {
    pub(super) fn fastest_aes() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("vaes") {
            return Self::WideAesGcm;
        }
        Self::AesGcm
    }

    pub(super) fn key_bytes(self) -> usize {
        if matches!(self, Self::ChaCha) { 32 } else { 16 }
    }
}

pub(super) enum Cipher {
    InPlace(Box<LessSafeKey>),
    #[cfg(target_arch = "x86_64")]
    Wide(aws_lc_rs::aead::LessSafeKey),
}

impl Cipher {
    pub(super) fn new(algorithm: Algorithm, key: &[u8]) -> Self {
        let algorithm = match algorithm {
            Algorithm::AesGcm => &AES_128_GCM,
            Algorithm::ChaCha => &CHACHA20_POLY1305,
            #[cfg(target_arch = "x86_64")]
            Algorithm::WideAesGcm => {
                use aws_lc_rs::aead::{AES_128_GCM, LessSafeKey, UnboundKey};
                let key = UnboundKey::new(&AES_128_GCM, key).expect("the key has its length");
                return Self::Wide(LessSafeKey::new(key));
            }
        };
        let key = UnboundKey::new(algorithm, key).expect("the key has its length");
        Self::InPlace(Box::new(LessSafeKey::new(key)))
    }

    /// Fills `sealed` with `content` and then `kind`, encrypted, and the tag.
    pub(super) fn seal(
        &self,
        nonce: [u8; NONCE_BYTES],
        header: &[u8],
        content: &[u8],
        kind: u8,
        sealed: &mut [u8],
    ) {
        match self {
            Self::InPlace(key) => {
                let (text, tag) = sealed.split_at_mut(content.len() + 1);
                text[..content.len()].copy_from_slice(content);
                text[content.len()] = kind;
                let nonce = Nonce::assume_unique_for_key(nonce);
                let made = key.seal_in_place_separate_tag(nonce, Aad::from(header), text);
                tag.copy_from_slice(made.expect("a record is short enough").as_ref());
            }
            #[cfg(target_arch = "x86_64")]
            Self::Wide(key) => {
                use aws_lc_rs::aead::{Aad, Nonce};
                let (nonce, header) = (Nonce::assume_unique_for_key(nonce), Aad::from(header));
                let (text, rest) = sealed.split_at_mut(content.len());
                key.seal_out_of_place_scatter(nonce, header, content, text, &[kind], rest)
                    .expect("the lengths agree");
            }
        }
    }

    /// Decrypts `text` into `plain`, which is as long. On `false`, that holds nothing to be used.
    #[must_use]
    pub(super) fn open(
        &self,
        nonce: [u8; NONCE_BYTES],
        header: &[u8],
        text: &[u8],
        tag: &[u8; TAG_BYTES],
        plain: &mut [u8],
    ) -> bool {
        match self {
            Self::InPlace(key) => {
                plain.copy_from_slice(text);
                let (nonce, header) = (Nonce::assume_unique_for_key(nonce), Aad::from(header));
                key.open_in_place_separate_tag(nonce, header, (*tag).into(), plain, 0..).is_ok()
            }
            #[cfg(target_arch = "x86_64")]
            Self::Wide(key) => {
                use aws_lc_rs::aead::{Aad, Nonce};
                let (nonce, header) = (Nonce::assume_unique_for_key(nonce), Aad::from(header));
                key.open_separate_gather(nonce, header, text, tag, plain).is_ok()
            }
        }
    }
}
