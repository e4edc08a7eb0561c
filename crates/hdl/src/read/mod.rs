//! Reads Yosys's JSON, and refuses what a netlist on one clock cannot hold.

mod json;
mod logic;
mod state;
mod widths;

use std::collections::HashMap;

use hushgate_circuit::formats::{MAX_NAME_BYTES, MAX_PORT_BITS, MAX_PORTS};
use json::Direction;

use crate::design::{Design, Net, Port, Signal};
use crate::{Refusal, Result, refuse};

const TINYGARBLE_DATA: [&str; 8] =
    ["g_input", "e_input", "p_input", "s_input", "g_init", "e_init", "p_init", "s_init"];
const TINYGARBLE_OTHERS: [&str; 4] = ["clk", "rst", "o", "terminate"];

struct Reader {
    design: Design,
    /// Nets that only repeat or invert another, by number.
    aliases: HashMap<usize, Net>,
    /// What initialisers give, by net number.
    initial: HashMap<usize, Net>,
    /// The net on whose rising edge some state changes, and that state's nets.
    clocks: Vec<(Net, Vec<Net>)>,
}

pub fn design(json: &[u8]) -> Result<Design> {
    let file: json::File = serde_json::from_slice(json)
        .map_err(|error| Refusal(format!("Yosys's output cannot be read: {error}")))?;
    let Some(module) = file.modules.values().find(|module| module.attributes.top.is_some()) else {
        refuse!("there is no top module");
    };
    widths::check(module, json.len())?;
    let mut reader = Reader::new(module);
    reader.check_drivers(module)?;
    // State comes last, so that a reset or a clock is known through every inverter on its way.
    let (state, logic): (Vec<_>, Vec<_>) = module.cells.values().partition(|x| state::holds(x));
    logic.into_iter().try_for_each(|cell| reader.logic(cell))?;
    reader.shorten_aliases()?;
    reader.state(&state)?;
    reader.apply_aliases();
    reader.remove_clock()?;

    let design = reader.design;
    let bits = |ports: &[Port]| ports.iter().map(|port| port.nets.len()).sum::<usize>();
    if design.outputs.is_empty() {
        refuse!("the top module has no output; if it is a test bench, name another with --top");
    }
    if (bits(&design.inputs).max(bits(&design.outputs)) + design.registers.len()) as u64
        >= MAX_PORT_BITS
    {
        refuse!("ports and flip-flops together must have under {MAX_PORT_BITS} bits");
    }
    // What no netlist file can hold. The flip-flops take a port too, the one with the empty name.
    if design.inputs.len().max(design.outputs.len()) as u64 >= MAX_PORTS {
        refuse!("there must be under {MAX_PORTS} inputs, and under as many outputs; join some");
    }
    for Port { name, .. } in design.inputs.iter().chain(&design.outputs) {
        if !(1..=MAX_NAME_BYTES).contains(&(name.len() as u64)) || name.contains(char::is_control) {
            refuse!("a port's name must be 1 to {MAX_NAME_BYTES} bytes of text; rename it");
        }
    }
    Ok(design)
}

impl Reader {
    fn new(module: &json::Module) -> Self {
        let ports = |direction| {
            let ports = module.ports.iter().filter(|(_, port)| port.direction == direction);
            ports.map(|(name, port)| Port { name: name.clone(), nets: port.bits.clone() }).collect()
        };
        let named = module.netnames.iter().filter(|(_, wire)| wire.hide_name == 0);
        let signals = named.map(|(name, wire)| Signal {
            name: name.clone(),
            nets: wire.bits.clone(),
            place: wire.attributes.place(),
        });
        let is_data = |name: &String| TINYGARBLE_DATA.contains(&&name[..]);
        let design = Design {
            inputs: ports(Direction::Input),
            outputs: ports(Direction::Output),
            signals: signals.collect(),
            nets: module.nets().map(|net| net.number() + 1).fold(Net::CONSTANTS, usize::max),
            is_tinygarble: module.ports.keys().any(is_data)
                && module.ports.keys().all(|x| is_data(x) || TINYGARBLE_OTHERS.contains(&&x[..])),
            ..Design::default()
        };
        let mut initial = HashMap::new();
        for wire in module.netnames.values() {
            let values = json::constants(wire.attributes.init.as_deref().unwrap_or(""));
            let known = wire.bits.iter().zip(values).filter(|(_, value)| value.number() == 0);
            initial.extend(known.map(|(net, value)| (net.number(), value)));
        }
        Self { design, aliases: HashMap::new(), initial, clocks: Vec::new() }
    }

    fn check_drivers(&self, module: &json::Module) -> Result<()> {
        if let Some((name, _)) = module.ports.iter().find(|(_, x)| x.direction == Direction::Inout)
        {
            refuse!("`{name}` is a tristate (inout) port; split it into an input and an output");
        }
        for cell in module.cells.values() {
            let is_choice = matches!(&cell.kind[..], "$mux" | "$pmux");
            let floats = ["A", "B"].iter().any(|pin| cell.pin(pin).contains(&Net::FLOATING));
            if matches!(&cell.kind[..], "$tribuf" | "$_TBUF_") || is_choice && floats {
                let name = self.design.name(cell.pin("Y"));
                refuse!("{name} is a tristate; choose between its drivers with a multiplexer");
            }
        }
        let mut is_driven = vec![false; self.design.nets];
        let inputs = self.design.inputs.iter().flat_map(|port| port.nets.iter().copied());
        for net in inputs.chain(module.cells.values().flat_map(json::Cell::driven)) {
            if net.is_constant() {
                refuse!("a signal has two drivers, of which one is a constant");
            }
            if std::mem::replace(&mut is_driven[net.number()], true) {
                refuse!("{} has two drivers", self.design.name(&[net]));
            }
        }
        Ok(())
    }

    /// Makes `nets` stand for `values`, and for 0 where those run out.
    fn alias(&mut self, nets: &[Net], values: &[Net]) {
        let values = values.iter().copied().chain(std::iter::repeat(Net::ZERO));
        self.aliases.extend(nets.iter().map(|net| net.number()).zip(values));
    }

    /// Lets each alias lead straight to a net that is none.
    fn shorten_aliases(&mut self) -> Result<()> {
        for number in 0..self.design.nets {
            let (mut path, mut net) = (Vec::new(), Net::numbered(number));
            while let Some(next) = self.aliases.get(&net.number()) {
                if path.len() > self.aliases.len() {
                    refuse!("there is a combinational loop through {}", self.design.name(&[net]));
                }
                path.push(net);
                net = next.flipped(net.is_inverted());
            }
            self.aliases.extend(path.iter().map(|x| (x.number(), net.flipped(x.is_inverted()))));
        }
        Ok(())
    }

    fn apply_aliases(&mut self) {
        let Design { outputs, cells, registers, signals, .. } = &mut self.design;
        let words = (outputs.iter_mut().map(|port| &mut port.nets))
            .chain(cells.iter_mut().flat_map(|cell| &mut cell.inputs))
            .chain(signals.iter_mut().map(|signal| &mut signal.nets));
        let bits =
            registers.iter_mut().flat_map(|x| [Some(&mut x.next), x.start.as_mut()]).flatten();
        let clocks = self.clocks.iter_mut().map(|(clock, _)| clock);
        for net in words.flatten().chain(bits).chain(clocks) {
            *net = resolve(&self.aliases, *net);
        }
    }

    fn remove_clock(&mut self) -> Result<()> {
        let design = &mut self.design;
        let port_of = |net: Net| {
            design.inputs.iter().position(|x| x.nets.iter().any(|x| x.number() == net.number()))
        };
        let clock_name = |clock: Net| match port_of(clock) {
            Some(port) => format!("`{}`", design.inputs[port].name),
            None => design.name(&[clock]),
        };
        for (clock, state) in &self.clocks {
            let first = self.clocks[0].0;
            if port_of(*clock).is_none() {
                refuse!(
                    "{} has a second clock, {}, which is not an input; use one clock and an enable",
                    design.name(state),
                    clock_name(*clock)
                );
            } else if *clock == !first {
                refuse!(
                    "{} and {} change on opposite edges of the clock {}; use one edge",
                    design.name(&self.clocks[0].1),
                    design.name(state),
                    clock_name(first)
                );
            } else if *clock != first {
                refuse!(
                    "{} has a second clock, {}, beside {}; use one clock and an enable",
                    design.name(state),
                    clock_name(*clock),
                    clock_name(first)
                );
            }
        }

        let mut is_read = vec![false; design.nets];
        let operands = design.cells.iter().flat_map(|cell| cell.inputs.iter().flatten().copied());
        operands.chain(design.roots()).for_each(|net| is_read[net.number()] = true);
        if let Some((clock, _)) = self.clocks.first() {
            if is_read[clock.number()] {
                refuse!("the clock {} is also read as data, but has no value", clock_name(*clock));
            }
            for port in &mut design.inputs {
                port.nets.retain(|net| net.number() != clock.number());
            }
        }
        // A parameter may have left a clock with nothing to do.
        let is_idle_clock = |port: &Port| {
            let is_clock =
                ["clk", "clock", "clk_i", "i_clk"].contains(&&port.name.to_lowercase()[..]);
            is_clock && matches!(port.nets[..], [net] if !is_read[net.number()])
        };
        design.inputs.retain(|port| !port.nets.is_empty() && !is_idle_clock(port));
        Ok(())
    }
}

fn resolve(aliases: &HashMap<usize, Net>, mut net: Net) -> Net {
    while let Some(next) = aliases.get(&net.number()) {
        net = next.flipped(net.is_inverted());
    }
    net
}
