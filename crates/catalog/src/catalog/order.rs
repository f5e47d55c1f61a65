//! Whether we know the order that an operator class and a collation give.

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::catalog::{DEFAULT_COLLATION, FIRST_USER_OID};
use pgsluice_values::Type;
use pgsluice_values::key::{self, Order};

use super::Catalog;

impl Catalog {
    /// The type by which [`key::compare`] gives it, or why it does not.
    pub fn order(&self, class: Oid, collation: Oid, ty: &Type) -> Result<Result<Type, String>> {
        let class_name = self.operator_class(class)?;
        let known = key::order_of(class_name.as_str(), ty).filter(|_| class < FIRST_USER_OID);
        Ok(match known {
            None => {
                Err(format!("pgsluice does not know the order of the operator class {class_name}"))
            }
            Some(Order::Values) => Ok(ty.clone()),
            // A `name` had no collation before version 12.
            Some(Order::Collation) if collation == Oid(0) && *ty == Type::Name => Ok(ty.clone()),
            Some(Order::Collation) => {
                let (name, is_bytewise) = self.collation(collation)?;
                match collation == DEFAULT_COLLATION {
                    true if self.database.sorts_bytewise => Ok(ty.clone()),
                    false if *is_bytewise => Ok(ty.clone()),
                    _ => Err(format!("its collation {name} does not order text by its bytes")),
                }
            }
        })
    }
}
