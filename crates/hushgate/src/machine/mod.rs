//! Runs queued steps under a protocol. What is sent follows from the steps alone.

mod array;
mod bridge;
mod cache;
mod hazards;
mod matmul;
mod public;
mod reduce;
mod runner;
mod sort;
mod tiled;
mod tracer;
mod wide;

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use array::View;
pub(crate) use bridge::{Circuits, Import, Source};
use cache::Cache;
use hushgate_circuit::{Circuit, Lanes};
use hushgate_net::Mesh;
use hushgate_protocol::{Bits, Input, Parties, Protocol, Spent, Wire, Wires};
use runner::{Gates, Runner, Tally};
pub(crate) use tracer::{Draft, Traced, Tracer};

use crate::secret::Node;
use crate::step::{Action, Line, Step};
use crate::{Goal, Observer, Operand, Result, Secret};

/// A [`Machine`] of any protocol, or several together.
pub(crate) trait Backend: Any + Send + Sync {
    fn execute(&mut self, mesh: &mut Mesh, steps: Vec<Step>) -> Result<()>;
    fn reveal(&mut self, mesh: &mut Mesh, arrays: &[Secret], to: Parties) -> Result<Option<Bits>>;
    fn goal(&self) -> Goal;
    fn and_gates(&self) -> u64;
    fn ledger(&self) -> &HashMap<Line, u64>;
    /// Where the steps of each line ran, if there was a choice.
    fn plan(&self) -> Vec<(&Line, Vec<&'static str>)>;
    /// What the steps of each line took, if there was a choice.
    fn spending(&self) -> Vec<(&Line, Spent)>;
}

/// Where in an array a machine keeps its wires. A session has at most two that keep any.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    First,
    Second,
}

/// The AND gates of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) done: u64,
    pub(crate) total: u64,
}

pub(crate) struct Machine<P> {
    pub(crate) protocol: P,
    slot: Slot,
    cache: Cache,
    observer: Option<Arc<dyn Observer>>,
    warned: HashSet<hazards::Warning>,
    /// The AND gates of each line.
    ledger: HashMap<Line, u64>,
    and_gates: u64,
}

impl<P: Protocol> Machine<P> {
    pub(crate) fn new(protocol: P, observer: Option<Arc<dyn Observer>>) -> Self {
        Self {
            protocol,
            slot: Slot::First,
            cache: Cache::new(P::GOAL),
            observer,
            warned: HashSet::new(),
            ledger: HashMap::new(),
            and_gates: 0,
        }
    }

    /// For a protocol that stands in for another, whose goal this is.
    pub(crate) fn with_goal(self, goal: Goal) -> Self {
        Self { cache: Cache::new(goal), ..self }
    }

    /// Whether matrix products take the netlist of the multiply-accumulate array.
    pub(crate) fn with_array(mut self, has_array: bool) -> Self {
        self.cache.has_array = has_array;
        self
    }

    pub(crate) fn in_slot(self, slot: Slot) -> Self {
        Self { slot, ..self }
    }

    pub(crate) fn store(&self, array: &Secret, wires: Wires<P::Wire>) {
        store(self.slot, array, wires);
    }

    fn runner<'a>(
        &'a mut self,
        mesh: &'a mut Mesh,
        line: Option<Line>,
        progress: Option<Progress>,
    ) -> Runner<'a, Running<'a, P>> {
        let Self { protocol, cache, observer, warned, .. } = self;
        let (gates, observer) = (Running(protocol), observer.as_deref());
        let (done, total) = progress.map_or((0, None), |it| (it.done, Some(it.total)));
        Runner { gates, mesh, cache, warned, observer, line, done, total }
    }

    /// All inputs come in first, so that they share their round trips.
    fn bring_in(&mut self, mesh: &mut Mesh, steps: &[Step]) -> Result<()> {
        let (mut inputs, mut results) = (Vec::new(), Vec::new());
        for step in steps {
            if let (Action::Input { owner, bits }, [result]) = (&step.action, &step.results[..]) {
                inputs.push(Input {
                    owner: *owner,
                    count: result.len() * result.live_type().bits,
                    bits,
                });
                results.push(result);
            }
        }
        let arrays = self.protocol.input(mesh, &inputs)?;
        results.into_iter().zip(arrays).for_each(|(result, wires)| self.store(result, wires));
        Ok(())
    }

    /// The AND gates that `steps` will take, from a run on wires that hold nothing.
    fn count_ands<'a>(
        &mut self,
        mesh: &mut Mesh,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Result<u64> {
        static NOTHING: [(); usize::MAX] = [(); usize::MAX];
        let (cache, warned) = (&mut self.cache, &mut self.warned);
        let mut runner = Runner {
            gates: Tally,
            mesh,
            cache,
            warned,
            observer: None,
            line: None,
            done: 0,
            total: None,
        };
        for step in
            steps.filter(|step| !matches!(step.action, Action::Input { .. } | Action::Scatter(_)))
        {
            let views: Vec<_> = step
                .operands
                .iter()
                .map(|operand| View::of(operand, |node| &NOTHING[..node.len * node.live.bits]))
                .collect();
            runner.compute(&step.action, &views, &step.results)?;
        }
        Ok(runner.done)
    }

    /// Returns its AND gates. The step is then dropped, and with it the arrays that nothing else reads.
    fn run_step(
        &mut self,
        mesh: &mut Mesh,
        Step { action, mut operands, results, line }: Step,
        progress: &mut Option<Progress>,
    ) -> Result<u64> {
        let (slot, mut runner) = (self.slot, self.runner(mesh, Some(line), *progress));
        let before = runner.done;
        let arrays = if let Action::Scatter(positions) = &action {
            let (len, width) = (results[0].len(), results[0].live_type().bits);
            let reusable = reclaim(&mut operands[0], &results[0], slot);
            let view = |index: usize| View::of(&operands[index], |node| wires_of(node, slot));
            let mut wires = reusable.map_or_else(|| runner.gather(&view(0), len, width), Ok)?;
            runner.scatter(&mut wires, width, positions, &view(1));
            vec![wires]
        } else {
            let view = |operand| View::of(operand, |node| wires_of(node, slot));
            runner.compute(&action, &operands.iter().map(view).collect::<Vec<_>>(), &results)?
        };
        results.iter().zip(arrays).for_each(|(result, wires)| store(slot, result, wires));
        progress.iter_mut().for_each(|progress| progress.done = runner.done);
        Ok(runner.done - before)
    }
}

impl<P: Protocol + Send + Sync + 'static> Backend for Machine<P> {
    fn execute(&mut self, mesh: &mut Mesh, steps: Vec<Step>) -> Result<()> {
        let shows_progress =
            self.observer.as_ref().is_some_and(|observer| observer.wants_progress());
        let total = shows_progress.then(|| self.count_ands(mesh, steps.iter())).transpose()?;
        let mut progress = total.map(|total| Progress { done: 0, total });
        self.bring_in(mesh, &steps)?;
        for step in steps.into_iter().filter(|step| !matches!(step.action, Action::Input { .. })) {
            let line = step.line.clone();
            let and_gates = self.run_step(mesh, step, &mut progress)?;
            if and_gates > 0 {
                *self.ledger.entry(line).or_default() += and_gates;
                self.and_gates += and_gates;
            }
            mesh.check_interrupt()?;
        }
        Ok(())
    }

    fn reveal(&mut self, mesh: &mut Mesh, arrays: &[Secret], to: Parties) -> Result<Option<Bits>> {
        let wires: Vec<_> = arrays.iter().map(|array| wires_of(&array.0, self.slot)).collect();
        self.protocol.reveal(mesh, &wires, to)
    }

    fn goal(&self) -> Goal {
        self.cache.goal
    }

    fn and_gates(&self) -> u64 {
        self.and_gates
    }

    fn ledger(&self) -> &HashMap<Line, u64> {
        &self.ledger
    }

    fn plan(&self) -> Vec<(&Line, Vec<&'static str>)> {
        Vec::new()
    }

    fn spending(&self) -> Vec<(&Line, Spent)> {
        Vec::new()
    }
}

struct Running<'a, P>(&'a mut P);

impl<P: Protocol> Gates for Running<'_, P> {
    type Wire = P::Wire;

    fn constant(&self, bit: u8) -> P::Wire {
        self.0.constant(bit)
    }

    fn run(
        &mut self,
        mesh: &mut Mesh,
        circuit: &Arc<Circuit>,
        lanes: Lanes<'_, P::Wire>,
    ) -> Result<u64> {
        self.0.run(mesh, circuit, lanes)
    }
}

fn store<W: Wire>(slot: Slot, array: &Secret, wires: Wires<W>) {
    assert_eq!(wires.len(), array.len() * array.live_type().bits);
    assert!(array.0.wires[slot as usize].set(Box::new(wires)).is_ok(), "a step runs once");
}

pub(crate) fn wires_of<W: Wire>(node: &Node, slot: Slot) -> &[W] {
    node.wires[slot as usize]
        .get()
        .and_then(|wires| wires.downcast_ref::<Wires<W>>())
        .expect("an earlier step made the array")
}

/// The wires of `base`, if nothing else can read them any more and they suit `result`.
fn reclaim<W: Wire>(base: &mut Operand, result: &Secret, slot: Slot) -> Option<Wires<W>> {
    let Operand::Whole(Secret(node)) = base else { return None };
    let node = Arc::get_mut(node)
        .filter(|node| node.live == result.live_type() && node.bounds.value().is_none())?;
    node.wires[slot as usize].take()?.downcast().ok().map(|wires| *wires)
}
