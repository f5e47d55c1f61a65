//! A value that is made when first needed, by an attempt that may fail.

use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use crate::{Interrupt, Interrupted, lock};

/// One thread makes the value while the others wait, each until it is interrupted. A failure is not
/// kept: its cause may be gone by the next call, or have been one caller's cancel.
pub struct TryOnce<T> {
    value: OnceLock<T>,
    is_being_made: Mutex<bool>,
    attempt_ended: Condvar,
}

impl<T> Default for TryOnce<T> {
    fn default() -> Self {
        Self {
            value: OnceLock::new(),
            is_being_made: Mutex::new(false),
            attempt_ended: Condvar::new(),
        }
    }
}

/// Ends in a panic too.
struct Attempt<'a, T>(&'a TryOnce<T>);

impl<T> Drop for Attempt<'_, T> {
    fn drop(&mut self) {
        *lock(&self.0.is_being_made) = false;
        self.0.attempt_ended.notify_all();
    }
}

impl<T> TryOnce<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    #[inline]
    pub fn get_or_make<E: From<Interrupted>>(
        &self,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let _attempt = self.begin_attempt()?;
        match self.value.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.value.get_or_init(|| value)),
        }
    }

    fn begin_attempt(&self) -> Result<Attempt<'_, T>, Interrupted> {
        let mut is_being_made = lock(&self.is_being_made);
        while *is_being_made {
            Interrupt::check()?;
            let waited = self.attempt_ended.wait_timeout(is_being_made, Interrupt::CHECK_INTERVAL);
            is_being_made = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        *is_being_made = true;
        Ok(Attempt(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_waiter_can_be_interrupted_and_a_failure_is_not_kept() {
        let (cell, raised) = (TryOnce::default(), Interrupt::default());
        raised.raise();
        let failed = cell.get_or_make(|| {
            let wait = || raised.inner().cover(|| cell.get_or_make(|| Ok(1)).copied());
            let waited = std::thread::scope(|scope| scope.spawn(wait).join().unwrap());
            assert_eq!(waited, Err(Interrupted));
            Err(Interrupted)
        });
        assert_eq!(failed, Err(Interrupted));
        assert_eq!(cell.get_or_make(|| Ok::<_, Interrupted>(2)), Ok(&2));
        assert_eq!(cell.get_or_make(|| Err(Interrupted)), Ok(&2));
    }
}
