//! The first exchange of a session: the parties compare versions and settle their options.

use std::time::Duration;

use hushgate_net::{Channel, Mesh};

use crate::options::LEAST_MEMORY;
use crate::terms::{Hardware, Terms};
use crate::{Error, Fault, Link, Network, Options, Protocol, Result, probe};

/// Parties must lower and schedule every step alike, so only equal versions work together. Raise
/// the number after the slash with any change to what is sent.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/9");

/// One round, however many parties there are, unless a link must be measured.
pub(crate) fn settle(mesh: &mut Mesh, options: &Options) -> Result<Terms> {
    let parties = mesh.parties();
    for channel in &mut mesh.channels {
        propose(channel, options, parties)?;
    }
    mesh.flush()?;
    let mut terms = Terms::of(options);
    let mut is_near = Vec::new();
    for channel in &mut mesh.channels {
        let (theirs, near) = hear(channel, options, parties)?;
        terms = terms.with(theirs);
        is_near.push(near);
    }
    // An emulated link is known exactly, so only the real one beneath it is measured.
    let emulated = terms.link;
    if terms.network == Network::Auto || terms.hardware.protocol(options.protocol) == Protocol::Auto
    {
        terms.link = emulated.slower(probe::measure(mesh, &is_near)?);
    }
    if emulated != Link::IDEAL {
        mesh.channels.iter_mut().for_each(|channel| channel.emulate(emulated));
    }
    Ok(Terms { link: terms.link.slower(options.assumed_link), ..terms })
}

/// Enough of [`Channel::nearness`] against accidents. A peer that feigns it changes only the speed.
fn nearness(channel: &Channel) -> Option<[u8; 6]> {
    channel.nearness()?.first_chunk().copied()
}

fn propose(channel: &mut Channel, options: &Options, parties: usize) -> Result<()> {
    // The version comes first, and in this form for good.
    send_word(channel, VERSION)?;
    send_word(channel, options.own_protocol().name())?;
    let wishes = options.network as u8
        | (Hardware::of(&options.device) as u8) << 4
        | u8::from(options.checks_peer) << 7;
    channel.send(&[wishes, parties as u8])?;
    channel.send(&nearness(channel).unwrap_or_default())?;
    let [rate, round_trip] = options.link.to_numbers();
    let timeout = u64::try_from(options.timeout.as_millis()).unwrap_or(u64::MAX);
    [options.memory, timeout, rate, round_trip]
        .iter()
        .try_for_each(|number| channel.send(&number.to_le_bytes()))
}

/// The peer's own terms, and whether it is on this machine.
fn hear(channel: &mut Channel, options: &Options, parties: usize) -> Result<(Terms, bool)> {
    let all = if parties == 2 { "both sides" } else { "all sides" };
    let peer = channel.peer().to_owned();
    let compare = |what: &str, theirs: &str, ours: &str, cure: String| {
        let text = || format!("{peer} runs {what} {theirs}, but this party runs {ours}; {cure}");
        if theirs == ours { Ok(()) } else { Err(Error::Mismatch(text())) }
    };
    let cure = format!("install the same Hushgate on {all}");
    compare("version", &receive_word(channel)?, VERSION, cure)?;
    let protocol = receive_word(channel)?;
    let [wishes, their_parties, their_nearness @ ..] = channel.receive_array::<8>()?;
    // Only `yao` has devices, and a party that left the protocol to `auto` follows one.
    let hardware = [Hardware::None, Hardware::HalfGates, Hardware::Array]
        .into_iter()
        .find(|known| *known as u8 == wishes >> 4 & 7)
        .filter(|known| *known == Hardware::None || (protocol == "yao" && parties == 2));
    let either = Hardware::of(&options.device).max(hardware.unwrap_or(Hardware::None));
    let theirs = protocol.parse().map_or(&protocol[..], |theirs| either.protocol(theirs).name());
    let cause = if either == Hardware::None { "" } else { "a device runs only yao, so " };
    let cure = format!("{cause}give {all} the same --protocol");
    compare("protocol", theirs, either.protocol(options.protocol).name(), cure)?;
    if usize::from(their_parties) != parties {
        return Err(Error::Mismatch(format!(
            "{} counts {their_parties} parties, but this party counts {parties}; \
             give all the same parties file",
            channel.peer()
        )));
    }
    let mut numbers = [0; 4];
    for number in &mut numbers {
        *number = u64::from_le_bytes(channel.receive_array()?);
    }
    let [memory, timeout, rate, round_trip] = numbers;
    let network = [Network::Auto, Network::Fast, Network::Slow]
        .into_iter()
        .find(|known| *known as u8 == wishes & 15);
    let (Some(network), Some(link), Some(hardware), LEAST_MEMORY..) =
        (network, Link::from_numbers([rate, round_trip]), hardware, memory)
    else {
        return Err(channel.fault(Fault::Malformed("its options are out of range")));
    };
    channel.pace_heartbeats(Duration::from_millis(timeout));
    let checks_peer = wishes >> 7 == 1 && protocol == "yao";
    let terms = Terms { network, memory, link, hardware, checks_peer };
    Ok((terms, nearness(channel) == Some(their_nearness)))
}

/// Sends a short name.
pub(crate) fn send_word(channel: &mut Channel, word: &str) -> Result<()> {
    channel.send(&[word.len() as u8])?;
    channel.send(word.as_bytes())
}

/// Receives a short name, made safe to print.
pub(crate) fn receive_word(channel: &mut Channel) -> Result<String> {
    let [length] = channel.receive_array()?;
    let mut bytes = vec![0; length.into()];
    channel.receive(&mut bytes)?;
    let printable = |byte: &u8| if byte.is_ascii_graphic() { char::from(*byte) } else { '?' };
    Ok(bytes.iter().take(40).map(printable).collect())
}

#[cfg(test)]
mod tests {
    use hushgate_net::testing::run_group;

    use super::*;

    #[test]
    fn a_peer_that_counts_other_parties_is_a_mismatch() {
        let errors = run_group(2, |mesh| {
            let (parties, channel) = (3 + mesh.party, &mut mesh.channels[0]);
            propose(channel, &Options::default(), parties).unwrap();
            hear(channel, &Options::default(), parties).err().unwrap()
        });
        let expected = "party 1 counts 4 parties, but this party counts 3";
        assert!(matches!(&errors[0], Error::Mismatch(text) if text.starts_with(expected)));
    }
}
