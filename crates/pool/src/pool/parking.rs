//! Lets a scan that waits for its consumer give back every pin, and go on later (rule 8).

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use easy_ext::ext;

use crate::protocol::lock;
use crate::{Error, Pool, Reservation};

/// A stream or a reader. Each stands for one reserved pin.
pub trait PinHolder {
    /// Gives back all pins, the reserved one too. Nothing may be read before `unpark`.
    fn park(&mut self);

    /// Takes one of `pins`, and stands again where it stood.
    fn unpark(&mut self, pins: &mut Reservation) -> Result<(), Error>;
}

/// Whatever may sit on pins while no thread works on it.
pub trait Idler: Send + Sync {
    /// Parks, if it has been idle for so long.
    fn give_way(&self, min_idle_time: Duration);
}

#[derive(Default)]
pub(crate) struct Idlers(Mutex<Vec<Weak<dyn Idler>>>);

#[ext(Parking)]
pub impl Pool {
    /// Whoever lacks pins will ask `idler` for its own.
    fn enrol(&self, idler: &Arc<impl Idler + 'static>) {
        let mut idlers = lock(&self.shared.idlers.0);
        if idlers.len() == idlers.capacity() {
            idlers.retain(|idler| idler.strong_count() > 0);
        }
        idlers.push(Arc::downgrade(idler) as Weak<dyn Idler>);
    }

    fn park_idlers(&self, min_idle_time: Duration) {
        let idlers: Vec<_> = lock(&self.shared.idlers.0).iter().filter_map(Weak::upgrade).collect();
        idlers.iter().for_each(|idler| idler.give_way(min_idle_time));
    }

    /// Whether somebody is waiting for pins.
    fn is_short_of_pins(&self) -> bool {
        self.shared.budget.is_awaited()
    }
}
