//! The keys that a hash join's build side has given so far.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{AsArray, Int64Array, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use parking_lot::Mutex;
use pgsluice_access::KeySet;

/// These are held beside the join's own, at 8 bytes each.
const MAX_KEYS: usize = 2 << 20;

/// One key column of a build side.
pub(super) struct JoinKeys {
    state: Mutex<Gathered>,
    set: OnceLock<Arc<KeySet>>,
}

struct Gathered {
    /// None once there are too many.
    arrays: Option<Vec<Int64Array>>,
    count: usize,
    partitions_left: usize,
}

impl JoinKeys {
    fn gathered(&self) -> parking_lot::MutexGuard<'_, Gathered> {
        self.state.lock()
    }

    pub(super) fn new(partitions_left: usize) -> Self {
        let state = Mutex::new(Gathered { arrays: Some(Vec::new()), count: 0, partitions_left });
        Self { state, set: OnceLock::new() }
    }

    pub(super) fn end_partition(&self) {
        self.gathered().partitions_left -= 1;
    }

    pub(super) fn add(&self, batch: &RecordBatch, column: usize) -> Result<()> {
        let mut gathered = self.gathered();
        gathered.count += batch.num_rows();
        if gathered.count > MAX_KEYS {
            gathered.arrays = None;
        }
        if let Some(arrays) = &mut gathered.arrays {
            arrays.push(cast(batch.column(column), &DataType::Int64)?.as_primitive().clone());
        }
        Ok(())
    }

    pub(super) fn if_complete(&self) -> Option<Arc<KeySet>> {
        let mut gathered = self.gathered();
        if gathered.partitions_left == 0
            && let Some(arrays) = gathered.arrays.take()
        {
            self.set.get_or_init(|| Arc::new(KeySet::new(arrays.iter().flatten().flatten())));
        }
        self.set.get().cloned()
    }
}
