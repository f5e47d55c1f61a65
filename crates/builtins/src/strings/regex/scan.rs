//! Running automata over a text. They are made deterministic as far as the text leads them.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_datum::prelude::*;
use rustc_hash::FxHashMap;

use super::automaton::{Automaton, Step};
use super::pattern::{Look, Neighbour, Pattern};
use crate::strings::letters::Alphabet;

/// For ASCII, and for the edge of the text.
const COLUMNS: usize = 129;
const UNKNOWN: u32 = u32::MAX;
/// In words, for each automaton. Beyond it, what was learnt is forgotten.
const MAX_MEMORY: usize = 1 << 19;
/// The first states are those in which no match is under way, one for each neighbour.
const IDLE_STATES: u32 = Neighbour::ALL.len() as u32;

/// Some consecutive items of the pattern, with a number by which their automata are kept.
pub(super) struct Part {
    number: usize,
    items: Arc<[Pattern]>,
    range: Range<usize>,
}

impl Part {
    pub(super) fn new(items: &Arc<[Pattern]>, range: Range<usize>, count: &mut usize) -> Self {
        *count += 1;
        Self { number: 2 * (*count - 1), items: items.clone(), range }
    }

    pub(super) fn of(pattern: &Pattern, count: &mut usize) -> Self {
        Self::new(&Arc::from([pattern.clone()]), 0..1, count)
    }

    /// They are counted apart, and have the odd numbers.
    pub(super) fn of_look(pattern: &Pattern, count: &mut usize) -> Self {
        let part = Self::of(pattern, count);
        Self { number: part.number + 1, ..part }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Backward,
    /// Forward, and a match may begin anywhere.
    Search,
}

#[derive(Default)]
pub(super) struct Cache {
    machines: Vec<[Option<Box<Machine>>; 3]>,
    work: usize,
}

/// The steps that are reached, and the character that was read last.
type State = (Arc<[u32]>, Neighbour);

struct Machine {
    automaton: Automaton,
    has_assertions: bool,
    states: Vec<State>,
    numbers: FxHashMap<State, u32>,
    /// Twice the next state's number, and one more if a match ends before the character.
    moves: Vec<u32>,
    rare_moves: FxHashMap<(u32, char), u32>,
    memory: usize,
}

impl Machine {
    fn new(automaton: Automaton) -> Self {
        let has_assertions = automaton.steps.iter().any(|it| matches!(it, Step::Assert(..)));
        let (states, numbers, moves, rare_moves) = Default::default();
        let mut machine =
            Self { automaton, has_assertions, states, numbers, moves, rare_moves, memory: 0 };
        machine.forget();
        machine
    }

    /// After the idle states come those in which a match has just begun.
    fn forget(&mut self) {
        (self.states, self.numbers, self.moves, self.rare_moves, self.memory) = Default::default();
        for steps in [&[][..], &[self.automaton.start]] {
            for neighbour in Neighbour::ALL {
                self.number((steps.into(), neighbour));
            }
        }
    }

    fn number(&mut self, state: State) -> u32 {
        *self.numbers.entry(state).or_insert_with_key(|state| {
            self.memory += COLUMNS + state.0.len();
            self.moves.extend([UNKNOWN; COLUMNS]);
            self.states.push(state.clone());
            self.states.len() as u32 - 1
        })
    }

    fn neighbour(&self, alphabet: &Alphabet, character: Option<char>) -> Neighbour {
        if self.has_assertions { Neighbour::of(alphabet, character) } else { Neighbour::Other }
    }

    #[inline]
    fn known_move(&self, state: u32, character: Option<char>) -> u32 {
        let row = state as usize * COLUMNS;
        match character {
            Some(it) if it.is_ascii() => self.moves[row + it as usize],
            Some(it) => self.rare_moves.get(&(state, it)).copied().unwrap_or(UNKNOWN),
            None => self.moves[row + COLUMNS - 1],
        }
    }

    fn remember(&mut self, state: u32, character: Option<char>, outcome: u32) {
        let row = state as usize * COLUMNS;
        match character {
            Some(it) if it.is_ascii() => self.moves[row + it as usize] = outcome,
            Some(it) => {
                self.memory += 4;
                self.rare_moves.insert((state, it), outcome);
            }
            None => self.moves[row + COLUMNS - 1] = outcome,
        }
    }
}

pub(super) struct Scanner<'a> {
    pub env: &'a Env,
    pub alphabet: &'a Alphabet,
    pub text: &'a str,
    pub cache: &'a mut Cache,
}

impl Scanner<'_> {
    /// Tells of each place up to `limit` where a match ends, for as long as `found` asks for more.
    /// Gives the last place at which no match was under way.
    pub(super) fn scan(
        &mut self,
        part: &Part,
        direction: Direction,
        from: usize,
        limit: usize,
        mut found: impl FnMut(usize) -> bool,
    ) -> Result<usize> {
        self.env.check_cancelled()?;
        let mut machine = self.machine(part, direction)?;
        let is_backward = direction == Direction::Backward;
        let (before, after) = self.text.split_at(from);
        let (mut before, mut after) = (before.chars(), after.chars());
        let behind = if is_backward { after.next() } else { before.next_back() };
        let first = if direction == Direction::Search { 0 } else { IDLE_STATES };
        let mut state = first + machine.neighbour(self.alphabet, behind) as u32;
        let (mut at, mut idle_at) = (from, from);
        loop {
            let character = if is_backward { before.next_back() } else { after.next() };
            let outcome = match machine.known_move(state, character) {
                UNKNOWN => self.work_out(&mut machine, direction, state, at, character)?,
                known => known,
            };
            if outcome & 1 == 1 && !found(at) {
                break;
            }
            let Some(len) = character.map(char::len_utf8) else { break };
            (state, at) = (outcome >> 1, if is_backward { at - len } else { at + len });
            let is_past = if is_backward { at < limit } else { at > limit };
            if is_past || state < IDLE_STATES && direction != Direction::Search {
                break;
            } else if state < IDLE_STATES {
                idle_at = at;
            }
        }
        self.cache.machines[part.number][direction as usize] = Some(machine);
        Ok(idle_at)
    }

    /// The preferred end within `room` of a match from `start`. `room` shrinks to the ends that are
    /// less preferred.
    pub(super) fn next_end(
        &mut self,
        part: &Part,
        start: usize,
        room: &mut Range<usize>,
        is_shortest: bool,
    ) -> Result<Option<usize>> {
        let mut best = None;
        if room.start < room.end {
            self.scan(part, Direction::Forward, start, room.end - 1, |end| {
                best = Some(end).filter(|end| *end >= room.start);
                best.is_none() || !is_shortest
            })?;
        }
        Ok(best.inspect(|end| if is_shortest { room.start = end + 1 } else { room.end = *end }))
    }

    /// It is taken out of the cache while it runs, as a lookaround runs others meanwhile.
    fn machine(&mut self, part: &Part, direction: Direction) -> Result<Box<Machine>> {
        let Cache { machines, work } = self.cache;
        if machines.len() <= part.number {
            machines.resize_with(part.number + 1, Default::default);
        }
        if let Some(machine) = machines[part.number][direction as usize].take() {
            return Ok(machine);
        }
        let items = &part.items[part.range.clone()];
        Ok(Machine::new(Automaton::new(items, direction == Direction::Backward, work)?).into())
    }

    #[cold]
    fn work_out(
        &mut self,
        machine: &mut Machine,
        direction: Direction,
        mut state: u32,
        at: usize,
        character: Option<char>,
    ) -> Result<u32> {
        self.env.check_cancelled()?;
        let (steps, behind) = machine.states[state as usize].clone();
        if machine.memory > MAX_MEMORY {
            machine.forget();
            state = machine.number((steps.clone(), behind));
        }
        let ahead = machine.neighbour(self.alphabet, character);
        let (before, after) =
            if direction == Direction::Backward { (ahead, behind) } else { (behind, ahead) };
        let (mut pending, mut reached) = (steps.to_vec(), Vec::new());
        pending.extend((direction == Direction::Search).then_some(machine.automaton.start));
        let mut is_seen = vec![false; machine.automaton.steps.len()];
        let (mut accepts, mut depends_on_place) = (false, false);
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut is_seen[index as usize], true) {
                continue;
            }
            match &machine.automaton.steps[index as usize] {
                Step::Accept => accepts = true,
                Step::Read(set, next) => {
                    let has = character.is_some_and(|it| set.contains(self.alphabet, it));
                    reached.extend(has.then_some(*next));
                }
                Step::Assert(it, next) => pending.extend(it.holds(before, after).then_some(*next)),
                Step::Look(look, next) => {
                    depends_on_place = true;
                    pending.extend(self.sees(look, at)?.then_some(*next));
                }
                Step::Fork(a, b) => pending.extend([*a, *b]),
            }
        }
        reached.sort_unstable();
        reached.dedup();
        let outcome = machine.number((reached.into(), ahead)) << 1 | u32::from(accepts);
        if !depends_on_place {
            machine.remember(state, character, outcome);
        }
        Ok(outcome)
    }

    fn sees(&mut self, look: &Look, at: usize) -> Result<bool> {
        let (direction, limit) = match look.is_behind {
            true => (Direction::Backward, 0),
            false => (Direction::Forward, self.text.len()),
        };
        let mut is_found = false;
        pgsluice_tree::with_stack(|| {
            self.scan(&look.part, direction, at, limit, |_| {
                is_found = true;
                false
            })
        })?;
        Ok(is_found != look.is_negated)
    }
}
