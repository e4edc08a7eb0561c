//! A private equality test: two parties learn whether their values are equal, and nothing else.
//!
//! Sending a hash would let the peer search for a value of low entropy offline. This is the
//! exchange of CPace (Abdalla, Haase and Hesse 2021) with key confirmation: each side blinds a
//! generator hashed from its value, and the two derive one key only if the generators were equal.
//! Even a cheating peer tests a single guess a run.

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::group::{self, Encoded, Scalar};
use crate::tracking::public;

/// One side of a test, after its first message.
pub struct Offer {
    blind: Zeroizing<Scalar>,
    context: [u8; 32],
    message: Encoded,
}

/// One side of a test, after its second message.
pub struct Confirmation {
    message: [u8; 32],
    expected: [u8; 32],
}

impl Offer {
    /// Starts a test of `value` in the session `context`.
    pub fn new(context: &[u8; 32], value: &[u8; 32]) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key("hushgate equality generator");
        let generator = group::hash_to_point(hasher.update(context).update(value));
        let blind = group::random_scalar();
        let message = public(group::encode(&(generator * *blind)));
        Self { blind, context: *context, message }
    }

    /// The first message.
    pub fn message(&self) -> &Encoded {
        &self.message
    }

    /// Takes the peer's first message. `None` if it is not a valid point, or is our own sent back.
    pub fn confirm(self, theirs: &Encoded) -> Option<Confirmation> {
        if *theirs == self.message {
            return None;
        }
        let key = Zeroizing::new(group::encode(&(group::decode(theirs)? * *self.blind)));
        let tag = |from: &Encoded, to: &Encoded| {
            let mut hasher = blake3::Hasher::new_derive_key("hushgate equality confirmation");
            hasher.update(&self.context).update(&*key).update(from).update(to).finalize().into()
        };
        Some(Confirmation {
            message: tag(&self.message, theirs),
            expected: tag(theirs, &self.message),
        })
    }
}

impl Confirmation {
    /// The second message.
    pub fn message(&self) -> &[u8; 32] {
        &self.message
    }

    /// Takes the peer's second message, and tells whether the values were equal.
    pub fn equal(self, theirs: &[u8; 32]) -> bool {
        public(self.expected.ct_eq(theirs).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(a: Offer, b: Offer) -> (bool, bool) {
        let (from_a, from_b) = (*a.message(), *b.message());
        let (a, b) = (a.confirm(&from_b).unwrap(), b.confirm(&from_a).unwrap());
        let (from_a, from_b) = (*a.message(), *b.message());
        (a.equal(&from_b), b.equal(&from_a))
    }

    #[test]
    fn tells_equal_from_unequal() {
        let offer = |context, value| Offer::new(&[context; 32], &[value; 32]);
        assert_eq!(test(offer(0, 1), offer(0, 1)), (true, true));
        assert_eq!(test(offer(0, 1), offer(0, 2)), (false, false));
        assert_eq!(test(offer(0, 1), offer(9, 1)), (false, false));
    }

    #[test]
    fn a_value_cannot_be_recognised_by_its_message() {
        let offer = || Offer::new(&[0; 32], &[1; 32]);
        assert_ne!(offer().message(), offer().message());
    }

    #[test]
    fn a_cheater_cannot_pass_by_reflection_or_the_identity() {
        let offer = || Offer::new(&[0; 32], &[1; 32]);
        let ours = offer();
        let echo = *ours.message();
        assert!(ours.confirm(&echo).is_none());
        assert!(offer().confirm(&[0; 32]).is_none());
        assert!(offer().confirm(&[0xff; 32]).is_none());

        let confirmation = offer().confirm(offer().message()).unwrap();
        let echo = *confirmation.message();
        assert!(!confirmation.equal(&echo));
    }
}
