//! Times the ways to run a hot kernel on its own launches, where the estimates of their costs are close.
//!
//! Launches differ, and so does the machine's load. So the ways take turns, and a rival must win round after round.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use davit_compile::Way;

const ROUNDS: usize = 7;
/// How many rounds a winner may fail to win.
const LOSSES_ALLOWED: u32 = 1;
/// To win a round, a rival must take less than this part of the favourite's time.
const WINNING: f32 = 0.93;
/// One that takes this many times as long is not tried again.
const HOPELESS: f32 = 1.5;

pub struct Contest {
    /// The way that the estimates choose. The contest says nothing of launches for which they choose another.
    pub favourite: Way,
    winner: OnceLock<Way>,
    standings: Mutex<Standings>,
}

#[derive(Default)]
struct Standings {
    /// The favourite, and then the rivals that may yet win.
    entrants: Vec<Entrant>,
    round: usize,
    /// How many launches this round has been given.
    started: usize,
}

struct Entrant {
    way: Way,
    /// For each work-item, in this round.
    time: Option<f32>,
    losses: u32,
    /// The product of its times over the favourite's.
    score: f32,
}

/// A launch that is timed for a contest.
pub struct Trial {
    contest: Arc<Contest>,
    way: Way,
    items: f32,
}

impl Contest {
    pub fn new(favourite: Way, rivals: &[Way]) -> Self {
        let entrant = |&way: &Way| Entrant { way, time: None, losses: 0, score: 1.0 };
        let entrants = [favourite].iter().chain(rivals).map(entrant).collect();
        let winner = if rivals.is_empty() { favourite.into() } else { OnceLock::new() };
        Self { favourite, winner, standings: Mutex::new(Standings { entrants, ..Standings::default() }) }
    }

    pub fn decided(favourite: Way, winner: Way) -> Self {
        Self { favourite, winner: winner.into(), standings: Mutex::default() }
    }

    #[inline]
    pub fn winner(&self) -> Option<Way> {
        self.winner.get().copied()
    }

    fn standings(&self) -> MutexGuard<'_, Standings> {
        self.standings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whose turn it is, unless the round is waiting for its results. Each round starts with another.
    pub fn next(&self) -> Option<Way> {
        let Standings { entrants, round, started } = &*self.standings();
        (*started < entrants.len()).then(|| entrants[(round + started) % entrants.len()].way)
    }

    /// Gives the turn to a launch of so many work-items.
    pub fn start(self: &Arc<Self>, way: Way, items: f32) -> Trial {
        self.standings().started += 1;
        Trial { contest: self.clone(), way, items }
    }
}

impl Trial {
    pub fn finish(&self, elapsed: Duration) {
        let mut standings = self.contest.standings();
        let own = standings.entrants.iter_mut().filter(|it| it.way == self.way);
        own.for_each(|it| it.time = Some(elapsed.as_nanos().max(1) as f32 / self.items));
        if let Some(winner) = standings.end_round() {
            self.contest.winner.get_or_init(|| winner);
        }
    }
}

impl Standings {
    /// Does nothing until every time is in. Returns the winner, if that settles it.
    fn end_round(&mut self) -> Option<Way> {
        let times: Vec<f32> = self.entrants.iter().map(|it| it.time).collect::<Option<_>>()?;
        for (entrant, time) in self.entrants.iter_mut().zip(&times).skip(1) {
            let ratio = time / times[0];
            entrant.losses += if ratio > HOPELESS { LOSSES_ALLOWED + 1 } else { (ratio >= WINNING).into() };
            entrant.score *= ratio;
        }
        self.entrants.retain(|it| it.losses <= LOSSES_ALLOWED);
        self.entrants.iter_mut().for_each(|it| it.time = None);
        (self.round, self.started) = (self.round + 1, 0);
        let best = self.entrants.iter().min_by(|a, b| a.score.total_cmp(&b.score))?;
        (self.round == ROUNDS || self.entrants.len() == 1).then_some(best.way)
    }
}

#[cfg(test)]
mod tests {
    use davit_compile::Lanes;

    use super::*;

    const WAYS: [Way; 3] = [
        Way { axis: 0, lanes: Lanes::Items },
        Way { axis: 0, lanes: Lanes::Rounds },
        Way { axis: 1, lanes: Lanes::Items },
    ];

    /// The winner's place, and how many launches each way had. `time` is told the way's place and the launch's number.
    fn hold(time: impl Fn(usize, u64) -> u64) -> (usize, [u32; 3]) {
        let (contest, mut launches) = (Arc::new(Contest::new(WAYS[0], &WAYS[1..])), [0; 3]);
        let place = |way: Way| WAYS.iter().position(|&it| it == way).unwrap();
        for number in 0..100 {
            if let Some(winner) = contest.winner() {
                return (place(winner), launches);
            }
            let way = contest.next().unwrap();
            launches[place(way)] += 1;
            contest.start(way, 1.0).finish(Duration::from_nanos(time(place(way), number)));
        }
        panic!("it never ended");
    }

    #[test]
    fn the_fastest_rival_wins() {
        assert_eq!(hold(|way, _| [100, 80, 60][way]).0, 2);
    }

    #[test]
    fn a_near_tie_goes_to_the_favourite() {
        assert_eq!(hold(|way, _| [100, 97, 101][way]), (0, [2, 2, 2]));
    }

    #[test]
    fn a_hopeless_rival_gets_one_launch() {
        assert_eq!(hold(|way, _| [100, 900, 50][way]), (2, [7, 1, 7]));
    }

    #[test]
    fn launches_that_alternate_in_size_crown_no_rival() {
        assert_eq!(hold(|_, number| 100 + number % 2 * 40).0, 0);
        assert_eq!(hold(|_, number| 100 + number % 3 * 20).0, 0);
    }

    #[test]
    fn a_round_waits_for_its_results() {
        let contest = Arc::new(Contest::new(WAYS[0], &WAYS[1..2]));
        let trials = [(); 2].map(|()| contest.start(contest.next().unwrap(), 1.0));
        assert_eq!(contest.next(), None);
        trials.iter().for_each(|trial| trial.finish(Duration::from_nanos(10)));
        assert_eq!(contest.next(), Some(WAYS[1]));
    }
}
