//! The pins that one stream has borrowed for its look-ahead (rule 8).

use crate::protocol::budget::Budget;

/// Loans change in steps of this, so that the budget's lock is seldom taken.
const BATCH_PINS: usize = 16;

#[derive(Default)]
pub(super) struct Loan {
    /// None until the stream first wants to look ahead.
    pins: Option<usize>,
}

impl Loan {
    /// Fits the loan to a queue that has `in_use` pages and would like `wanted`. Returns how many it
    /// may have, counting the stream's own pin. That can be fewer than it has: it must then shrink.
    pub(super) fn fit(&mut self, budget: &Budget, wanted: usize, in_use: usize) -> usize {
        if wanted <= 1 && self.pins.is_none() {
            return 1;
        }
        let held = self.pins.get_or_insert_with(|| {
            budget.add_borrower();
            0
        });
        let share = budget.share();
        let target = (wanted - 1).next_multiple_of(BATCH_PINS).min(share);
        let needed = target.max(in_use.saturating_sub(1));
        if needed > *held || needed < *held && (*held > share || needed + BATCH_PINS < *held) {
            *held = budget.borrow(*held, needed);
        }
        wanted.min(1 + target.min(*held))
    }

    pub(super) fn repay(&mut self, budget: &Budget) {
        if let Some(held) = self.pins.take() {
            budget.remove_borrower(held);
        }
    }
}
