//! Chooses a domain for each queued step. It reads public facts only, so all parties choose alike.
//!
//! The best choice is NP-hard. A pass forward finds the cheapest way to each form of each array, as if
//! the steps were a tree, and a pass backward picks among them. Set-up does not fit that, so it is done
//! with and without each kind, and once for each protocol alone. The cheapest of these plans wins.

use std::collections::HashMap;
use std::sync::Arc;

use hushgate_protocol::arithmetic::{Estimates, Method};

use super::Domain;
use super::model::{Engines, GARBLING, Model, Price, TRANSFERS};
use super::recipe::{Need, Recipe};
use super::sizes::Size;
use super::words::WORD_BITS;
use crate::Secret;
use crate::secret::Node;
use crate::step::Step;

const JOINT: [Domain; 3] = [Domain::Shares, Domain::Garbled, Domain::Boolean];
const CIRCUITS: [Domain; 2] = [Domain::Garbled, Domain::Boolean];

/// How a step is to run. All but `domain` are for shares.
pub(super) struct Choice {
    pub(super) domain: Domain,
    pub(super) recipe: Option<Recipe>,
    /// Of the result.
    pub(super) ring: usize,
    /// For each operand, the ring that suits all of its readers, should it need converting.
    pub(super) wishes: Vec<usize>,
    pub(super) forced: Option<Method>,
}

pub(super) struct Planner {
    pub(super) model: Model,
    /// What earlier plans have set up.
    started: Engines,
    /// What they have drawn without Ferret, and what they would have saved with it.
    transfers: f64,
    forgone: f64,
    /// For tests: domains are drawn from this, whatever they cost.
    seed: Option<u64>,
}

/// The steps that need more than one party, and the arrays that they read and make.
struct Graph<'a> {
    arrays: Vec<Array<'a>>,
    jobs: Vec<Job>,
}

struct Array<'a> {
    node: &'a Node,
    readers: f64,
    /// The widest ring that a reader would need.
    ring: usize,
    /// From each domain to each.
    conversions: [[Price; 4]; 4],
    /// Of shares that cannot be made in that ring.
    widening: Price,
}

struct Job {
    step: usize,
    recipe: Option<Recipe>,
    prices: [Price; 4],
    /// Each secret operand's place in the step, its array, and what it must be on shares.
    operands: Vec<(usize, usize, Option<Need>)>,
    results: Vec<usize>,
}

/// A domain for each job.
struct Plan {
    domains: Vec<Domain>,
    /// With the set-up of its `engines`.
    nanoseconds: f64,
    engines: Engines,
    transfers: f64,
}

impl Planner {
    pub(super) fn new(estimates: Estimates, seed: Option<u64>) -> Self {
        Self {
            model: Model { estimates, is_silent: false },
            started: 0,
            transfers: 0.0,
            forgone: 0.0,
            seed,
        }
    }

    pub(super) fn plan(&mut self, steps: &[Step]) -> Vec<Choice> {
        let graph = Graph::of(steps, &self.model);
        let domains = match &mut self.seed {
            Some(seed) => graph.jobs.iter().map(|job| job.any_domain(seed)).collect(),
            None => self.choose(steps, &graph),
        };
        let local = |_| Choice {
            domain: Domain::Local,
            recipe: None,
            ring: 0,
            wishes: Vec::new(),
            forced: None,
        };
        let mut choices: Vec<_> = steps.iter().map(local).collect();
        // A result is made in the widest ring that its readers want, unless it wraps around before.
        let mut wishes = vec![0; graph.arrays.len()];
        for (job, domain) in graph.jobs.iter().zip(domains).rev() {
            let choice = &mut choices[job.step];
            choice.domain = domain;
            choice.recipe = job.recipe.filter(|_| domain == Domain::Shares);
            if let Some(recipe) = choice.recipe {
                let result = graph.arrays[job.results[0]].node;
                choice.ring = wishes[job.results[0]].clamp(result.live.bits, widest_ring(result));
                for (index, array, _) in &job.operands {
                    let need =
                        recipe.need(*index, graph.arrays[*array].node.live.bits, choice.ring);
                    wishes[*array] = need.wish.max(wishes[*array]);
                }
            }
        }
        for job in &graph.jobs {
            let choice = &mut choices[job.step];
            choice.wishes = vec![0; steps[job.step].operands.len()];
            job.operands
                .iter()
                .for_each(|(index, array, _)| choice.wishes[*index] = wishes[*array]);
            // RLWE is slow to start, so it gets one product in eight.
            let method = |seed| if draw(seed, 8) == 0 { Method::Rlwe } else { Method::Transfers };
            choice.forced = self.seed.as_mut().map(method);
        }
        choices
    }

    /// Ferret makes GMW's gates nearly free of bytes, but its start takes over a megabyte. Plans count
    /// on it once they would start it anyway, or doing without has cost half of that: a run is taken
    /// to go on for as long as it has lasted.
    fn choose(&mut self, steps: &[Step], graph: &Graph<'_>) -> Vec<Domain> {
        let (mut plan, estimates) = (self.cheapest(graph), self.model.estimates);
        if let Some(start) = estimates.silent_start().filter(|_| !self.model.is_silent) {
            let model = Model { is_silent: true, ..self.model };
            let silent = self.cheapest(&Graph::of(steps, &model));
            self.forgone += (plan.nanoseconds - silent.nanoseconds).max(0.0);
            self.transfers += plan.transfers;
            if estimates.is_silent(self.transfers)
                || 2.0 * self.forgone >= estimates.prices.of(start)
            {
                (plan, self.model) = (silent, model);
            }
        }
        self.started |= plan.engines;
        plan.domains
    }

    fn cheapest(&self, graph: &Graph<'_>) -> Plan {
        let all = GARBLING | TRANSFERS;
        let plans = [
            graph.assign(all, &JOINT),
            graph.assign(GARBLING, &JOINT),
            graph.assign(TRANSFERS, &JOINT),
            vec![Domain::Garbled; graph.jobs.len()],
            vec![Domain::Boolean; graph.jobs.len()],
        ];
        let priced = plans.into_iter().map(|domains| {
            let Price { work, wait, engines, transfers } = graph.total(&domains);
            let nanoseconds = work + wait + self.model.set_up(engines & !self.started);
            Plan { domains, nanoseconds, engines, transfers }
        });
        priced.min_by(|a, b| a.nanoseconds.total_cmp(&b.nanoseconds)).expect("there are plans")
    }
}

impl<'a> Graph<'a> {
    fn of(steps: &'a [Step], model: &Model) -> Self {
        let (mut graph, mut known) =
            (Self { arrays: Vec::new(), jobs: Vec::new() }, HashMap::new());
        for (number, step) in steps.iter().enumerate().filter(|(_, step)| !step.is_local()) {
            let mut place_of = |array: &'a Secret, arrays: &mut Vec<Array<'a>>| {
                *known.entry(Arc::as_ptr(&array.0)).or_insert_with(|| {
                    arrays.push(Array::of(&array.0));
                    arrays.len() - 1
                })
            };
            let (recipe, size) = (Recipe::of(step, model.estimates.parties), Size::of(step));
            let (ring, mut prices) = (step.results[0].live_type().bits, [Price::NEVER; 4]);
            CIRCUITS.into_iter().for_each(|it| prices[it as usize] = model.circuit(it, size));
            if let Some(recipe) = recipe {
                prices[Domain::Shares as usize] = model.on_shares(step, recipe, ring);
            }
            let mut operands = Vec::new();
            for (index, operand) in step.operands.iter().enumerate() {
                let Some(secret) = operand.secret() else { continue };
                let place = place_of(secret, &mut graph.arrays);
                let need = recipe.map(|recipe| recipe.need(index, secret.live_type().bits, ring));
                let array = &mut graph.arrays[place];
                array.readers += 1.0;
                array.ring = array.ring.max(need.map_or(0, |need| need.ring));
                operands.push((index, place, need));
            }
            let results = step.results.iter().map(|it| place_of(it, &mut graph.arrays)).collect();
            graph.jobs.push(Job { step: number, recipe, prices, operands, results });
        }
        for array in graph.arrays.iter_mut().filter(|array| array.readers > 0.0) {
            let (node, ring) = (array.node, array.ring);
            array.conversions = Domain::ALL
                .map(|from| Domain::ALL.map(|to| model.conversion(node, from, to, ring)));
            let widest = node.shares().map_or_else(|| widest_ring(node), |shares| shares.ring);
            if node.owners.is_none() && (node.live.bits..ring).contains(&widest) {
                array.widening = model.widening(node, widest, ring);
            }
        }
        graph
    }

    /// A domain for each job, with no set-up but of `engines` where that can be avoided.
    fn assign(&self, engines: Engines, domains: &[Domain]) -> Vec<Domain> {
        /// More than any plan, and yet a number that sums can tell apart.
        const BARRED: f64 = 1e18;
        let worth = |price: Price| {
            price.work + price.wait + if price.engines & !engines == 0 { 0.0 } else { BARRED }
        };
        // What having an array in each domain adds to the least that it costs.
        let at_hand = |array: &Array<'_>| Domain::ALL.map(|to| worth(array.at_hand(None, to)));
        let mut reach: Vec<[f64; 4]> = self.arrays.iter().map(at_hand).collect();
        let mut ways = Vec::with_capacity(self.jobs.len());
        for job in &self.jobs {
            let way = Domain::ALL.map(|domain| {
                let operands = job.operands.iter().map(|(_, array, need)| {
                    reach[*array][needed(domain, *need) as usize] / self.arrays[*array].readers
                });
                worth(job.prices[domain as usize]) + operands.sum::<f64>()
            });
            let least = way.into_iter().fold(f64::INFINITY, f64::min);
            for result in &job.results {
                reach[*result] = Domain::ALL.map(|to| {
                    let through = domains.iter().map(|domain| {
                        way[*domain as usize]
                            + worth(self.arrays[*result].step(job.gives(*domain), to))
                    });
                    through.fold(f64::INFINITY, f64::min) - least
                });
            }
            ways.push(way);
        }

        let (mut wanted, mut chosen) = (vec![[false; 4]; self.arrays.len()], Vec::new());
        for (job, way) in self.jobs.iter().zip(ways).rev() {
            let with_conversions = |domain: Domain| {
                let conversions = job.results.iter().flat_map(|result| {
                    let (array, wanted) = (&self.arrays[*result], wanted[*result]);
                    let targets = Domain::ALL.into_iter().filter(move |to| wanted[*to as usize]);
                    targets.map(move |to| worth(array.step(job.gives(domain), to)))
                });
                way[domain as usize] + conversions.sum::<f64>()
            };
            let priced = domains.iter().map(|domain| (with_conversions(*domain), *domain));
            let domain = priced.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are domains").1;
            for (_, array, need) in &job.operands {
                wanted[*array][needed(domain, *need) as usize] = true;
            }
            chosen.push(domain);
        }
        chosen.reverse();
        chosen
    }

    /// Each conversion counts once, and waits count along the longest path.
    fn total(&self, domains: &[Domain]) -> Price {
        let mut total = Price::default();
        let mut made = vec![(None, 0.0); self.arrays.len()];
        let mut converted = vec![[false; 4]; self.arrays.len()];
        for (job, domain) in self.jobs.iter().zip(domains) {
            let (mut own, mut start) = (job.prices[*domain as usize], 0.0f64);
            for (_, array, need) in &job.operands {
                let (to, (from, mut ready)) = (needed(*domain, *need), made[*array]);
                if !std::mem::replace(&mut converted[*array][to as usize], true) {
                    let conversion = self.arrays[*array].at_hand(from, to);
                    (own, ready) =
                        (own + Price { wait: 0.0, ..conversion }, ready + conversion.wait);
                }
                start = start.max(ready);
            }
            let end = start + own.wait;
            job.results.iter().for_each(|result| made[*result] = (Some(job.gives(*domain)), end));
            total = Price { wait: total.wait.max(end), ..total + own };
        }
        total
    }
}

impl<'a> Array<'a> {
    fn of(node: &'a Node) -> Self {
        let (ring, free) = (node.live.bits.min(WORD_BITS), Price::default());
        Self { node, readers: 0.0, ring, conversions: [[free; 4]; 4], widening: free }
    }

    /// From one domain to another, in the ring that the readers need.
    fn step(&self, from: Domain, to: Domain) -> Price {
        match (from, to) {
            (Domain::Shares, Domain::Shares) => self.widening,
            _ => self.conversions[from as usize][to as usize],
        }
    }

    /// Like [`Array::step`], from the domain that it is `made` in, or else the best that it has.
    fn at_hand(&self, made: Option<Domain>, to: Domain) -> Price {
        let sources = Domain::ALL
            .into_iter()
            .filter(|it| made.map_or(self.node.has(*it), |made| made == *it));
        let prices = sources.map(|from| self.step(from, to));
        prices
            .min_by(|a, b| (a.work + a.wait).total_cmp(&(b.work + b.wait)))
            .unwrap_or(Price::NEVER)
    }
}

impl Job {
    fn gives(&self, domain: Domain) -> Domain {
        self.recipe.filter(|_| domain == Domain::Shares).map_or(domain, Recipe::gives)
    }

    fn any_domain(&self, seed: &mut u64) -> Domain {
        // Shares have the most cases, so they get half of the steps that they can take.
        if self.recipe.is_some() && draw(seed, 2) == 0 {
            return Domain::Shares;
        }
        CIRCUITS[draw(seed, 2) as usize]
    }
}

fn needed(domain: Domain, need: Option<Need>) -> Domain {
    need.filter(|_| domain == Domain::Shares).map_or(domain, |need| need.domain)
}

/// In any wider ring, the step that makes the array would give another value than its type does.
fn widest_ring(node: &Node) -> usize {
    if node.wraps { node.ty.bits.min(WORD_BITS) } else { WORD_BITS }
}

/// The next of a sequence below `count`, by Knuth's generator for MMIX. It hides nothing.
pub(crate) fn draw(seed: &mut u64, count: u64) -> u64 {
    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    (*seed >> 33) % count
}
