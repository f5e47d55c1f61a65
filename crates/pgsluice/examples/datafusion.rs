//! A database's tables in a DataFusion context of one's own. Run it from the root of the repository.

use pgsluice::sql::datafusion::prelude::SessionContext;
use pgsluice::{Cluster, OpenOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shop = Cluster::open("sample/cluster", OpenOptions::new())?.database("shop")?;
    let context = SessionContext::new();
    context.register_catalog("shop", pgsluice::sql::catalog(&shop));
    tokio::runtime::Runtime::new()?.block_on(async {
        let sql =
            "select status, sum(total) from shop.public.orders group by status order by status";
        Ok(context.sql(sql).await?.show().await?)
    })
}
