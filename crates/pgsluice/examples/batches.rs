//! A table as Arrow batches. Run it from the root of the repository.

use pgsluice::{Batches, Cluster, OpenOptions, ScanOptions};

fn main() -> pgsluice::Result<()> {
    let orders =
        Cluster::open("sample/cluster", OpenOptions::new())?.database("shop")?.table("orders")?;
    for batch in Batches::new(orders.scan(ScanOptions::new().columns(["id", "total"]))?)? {
        let batch = batch?;
        println!("{} rows; the first total is {:?}", batch.num_rows(), batch.column(1).slice(0, 1));
    }
    Ok(())
}
