//! The protocol `auto`: each step runs in the domain where it is cheapest, with the same result.
//!
//! All of it is semi-honest. What is sent follows from the steps and the agreed terms alone.

mod convert;
mod forms;
mod linear;
mod local;
mod model;
mod plan;
mod products;
mod recipe;
mod shared;
mod sizes;
mod spending;
mod words;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub(crate) use forms::Forms;
use hushgate_net::Mesh;
use hushgate_protocol::arithmetic::Estimates;
use hushgate_protocol::{Bits, Gmw, Parties, Plain, Spent};
pub(crate) use plan::draw;
use plan::{Choice, Planner};

use crate::machine::{Backend, Circuits, Machine, Progress, Slot};
use crate::secret::{Node, UNNUMBERED};
use crate::step::{Action, Line, Step};
use crate::{Goal, Observer, Operand, Result, Secret};

/// Where a step runs, and the form that its result then has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Domain {
    /// In the clear, at the parties that know its operands.
    Local,
    /// On additive shares.
    Shares,
    /// As a garbled circuit: Yao's for two parties, and BMR for more.
    Garbled,
    /// As a circuit on XOR shares, by GMW.
    Boolean,
}

impl Domain {
    const ALL: [Self; 4] = [Self::Local, Self::Shares, Self::Garbled, Self::Boolean];

    fn name(self) -> &'static str {
        ["local", "shares", "garbled", "GMW"][self as usize]
    }
}

pub(crate) struct Mixed {
    plain: Machine<Plain>,
    garbled: Box<dyn Circuits>,
    /// Arithmetic shares use its transfers too.
    boolean: Machine<Gmw>,
    planner: Planner,
    observer: Option<Arc<dyn Observer>>,
    books: Books,
}

#[derive(Default)]
struct Books {
    and_gates: u64,
    ledger: HashMap<Line, u64>,
    plan: HashMap<Line, BTreeSet<&'static str>>,
    spending: spending::Spending,
}

impl Books {
    fn note(&mut self, line: &Line, way: &'static str) {
        self.plan.entry(line.clone()).or_default().insert(way);
    }
}

impl Mixed {
    /// With a `seed`, which is for tests, domains are drawn and not chosen.
    pub(crate) fn new(
        garbled: Box<dyn Circuits>,
        boolean: Gmw,
        estimates: Estimates,
        observer: Option<Arc<dyn Observer>>,
        seed: Option<u64>,
    ) -> Self {
        let boolean = Machine::new(boolean, observer.clone());
        Self {
            plain: Machine::new(Plain, None),
            garbled,
            boolean: boolean.in_slot(Slot::Second),
            planner: Planner::new(estimates, seed),
            observer,
            books: Books::default(),
        }
    }

    fn progress(
        &mut self,
        mesh: &mut Mesh,
        planned: &[(Step, Choice)],
    ) -> Result<Option<Progress>> {
        if !self.observer.as_ref().is_some_and(|observer| observer.wants_progress()) {
            return Ok(None);
        }
        let mut total = 0;
        for domain in [Domain::Garbled, Domain::Boolean] {
            let mut steps = planned.iter().filter(|it| it.1.domain == domain).map(|it| &it.0);
            total += self.circuits(domain).count(mesh, &mut steps)?;
        }
        Ok(Some(Progress { done: 0, total }))
    }

    fn run_jointly(
        &mut self,
        mesh: &mut Mesh,
        step: Step,
        choice: &Choice,
        progress: &mut Option<Progress>,
    ) -> Result<()> {
        let (line, before) = (step.line.clone(), self.books.and_gates);
        if let Some(recipe) = choice.recipe {
            self.run_on_shares(mesh, step, recipe, choice)?;
        } else {
            let operands = step.operands.iter().filter_map(Operand::secret);
            self.books.and_gates += self.give_wires(mesh, choice.domain, operands)?;
            self.books.and_gates += self.circuits(choice.domain).run(mesh, step, progress)?;
        }
        if self.books.and_gates > before {
            *self.books.ledger.entry(line).or_default() += self.books.and_gates - before;
        }
        mesh.check_interrupt()
    }
}

impl Backend for Mixed {
    fn execute(&mut self, mesh: &mut Mesh, steps: Vec<Step>) -> Result<()> {
        let steps = with_gathers(steps);
        let choices = self.planner.plan(&steps);
        let planned: Vec<_> = steps.into_iter().zip(choices).collect();
        let mut progress = self.progress(mesh, &planned)?;
        let room = self.planner.model.estimates.tuning.memory_bytes / 8;
        let mut planned = planned.into_iter();
        while planned.len() > 0 {
            // Local steps run ahead, so that what they give to garbled circuits comes in at once.
            mesh.flush()?;
            let (mut joint, mut held) = (Vec::new(), 0);
            while held < room
                && let Some((step, choice)) = planned.next()
            {
                if !step.only_moves() {
                    self.books.note(&step.line, choice.domain.name());
                }
                if choice.domain == Domain::Local {
                    self.booked(mesh, step.line.clone(), Domain::Local, |mixed, mesh| {
                        local::run(&mut mixed.plain, mesh, step)
                    })?;
                    mesh.check_interrupt()?;
                    continue;
                }
                let bit_bytes = if choice.domain == Domain::Garbled { 16 } else { 0 };
                let bytes = |x: &Secret| x.len() * (8 + bit_bytes * x.live_type().bits);
                held += owned(&step).filter(|x| !x.0.has(choice.domain)).map(bytes).sum::<usize>();
                joint.push((step, choice));
            }
            let garbled = joint.iter().filter(|(_, choice)| choice.domain == Domain::Garbled);
            self.give_labels(mesh, &garbled.map(|(step, _)| step).collect::<Vec<_>>())?;
            for (step, choice) in joint {
                self.booked(mesh, step.line.clone(), choice.domain, |mixed, mesh| {
                    mixed.run_jointly(mesh, step, &choice, &mut progress)
                })?;
            }
        }
        Ok(())
    }

    fn reveal(&mut self, mesh: &mut Mesh, arrays: &[Secret], to: Parties) -> Result<Option<Bits>> {
        self.open(mesh, arrays, to)
    }

    /// Composite functions are traced before their domain is known.
    fn goal(&self) -> Goal {
        if self.planner.model.estimates.parties > 2 { Goal::Depth } else { Goal::Ands }
    }

    fn and_gates(&self) -> u64 {
        self.books.and_gates
    }

    fn ledger(&self) -> &HashMap<Line, u64> {
        &self.books.ledger
    }

    fn plan(&self) -> Vec<(&Line, Vec<&'static str>)> {
        self.books.plan.iter().map(|(line, ways)| (line, ways.iter().copied().collect())).collect()
    }

    fn spending(&self) -> Vec<(&Line, Spent)> {
        self.spent_by_line()
    }
}

/// The operands of `step` that have owners.
fn owned(step: &Step) -> impl Iterator<Item = &Secret> {
    step.operands.iter().filter_map(Operand::secret).filter(|array| array.owners().is_some())
}

/// Where joint steps read little of an array, they read it through a gather of their own. Then only
/// that little is converted.
fn with_gathers(steps: Vec<Step>) -> Vec<Step> {
    let mut lanes_read = HashMap::<_, usize>::new();
    for operand in steps.iter().filter(|step| !step.is_local()).flat_map(|step| &step.operands) {
        if let Some(array) = operand.secret() {
            *lanes_read.entry(Arc::as_ptr(&array.0)).or_default() += operand.len();
        }
    }
    let mut all = Vec::with_capacity(steps.len());
    for mut step in steps {
        let is_gather = matches!(step.action, Action::Concatenate) && step.operands.len() == 1;
        for operand in step.is_local().then(Default::default).unwrap_or(&mut step.operands[..]) {
            let Operand::Picked(Secret(node), _) = &*operand else { continue };
            // A constant folds into the gates only as itself.
            if is_gather || node.known.get().is_some() || lanes_read[&Arc::as_ptr(node)] >= node.len
            {
                continue;
            }
            let mut part =
                Node::new(node.session, UNNUMBERED, operand.len(), node.ty, node.bounds.clone());
            part.owners = operand.owners();
            let part = Secret(Arc::new(part));
            let operands = vec![std::mem::replace(operand, part.clone().into())];
            let line = step.line.clone();
            all.push(Step { action: Action::Concatenate, operands, results: vec![part], line });
        }
        all.push(step);
    }
    all
}
