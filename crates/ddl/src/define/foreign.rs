//! Foreign data: wrappers, servers and their users.

use pgsluice_base::Result;
use pgsluice_catalog::records::*;

use super::{Definer, Definition};
use crate::quote::{around, identifier, options, string};

pub(super) fn options_clause(stored: &[String]) -> String {
    around(" OPTIONS (", &options(stored, "", " "), ")")
}

impl Definer<'_> {
    pub(super) fn wrapper(&self, it: &ForeignWrapper) -> Result<Definition> {
        let rest = self.handlers(&[("HANDLER", it.fdwhandler), ("VALIDATOR", it.fdwvalidator)])?
            + &options_clause(&it.fdwoptions);
        Ok(Definition::created("FOREIGN DATA WRAPPER", identifier(&it.fdwname), &rest)
            .owned_by(it.fdwowner))
    }

    pub(super) fn server(&self, it: &ForeignServer) -> Result<Definition> {
        let labels = [("TYPE", &it.srvtype), ("VERSION", &it.srvversion)].into_iter();
        let labels: String = labels
            .filter_map(|(word, text)| Some(format!(" {word} {}", string(text.as_ref()?))))
            .collect();
        let wrapper = identifier(&self.model.wrappers.get(it.srvfdw)?.fdwname);
        let rest =
            format!("{labels} FOREIGN DATA WRAPPER {wrapper}{}", options_clause(&it.srvoptions));
        Ok(Definition::created("SERVER", identifier(&it.srvname), &rest).owned_by(it.srvowner))
    }

    pub(super) fn user_mapping(&self, it: &UserMapping) -> Result<Definition> {
        let (user, server) = (
            self.model.role_name(it.umuser)?,
            identifier(&self.model.servers.get(it.umserver)?.srvname),
        );
        Ok(Definition::created(
            "USER MAPPING",
            format!("FOR {user} SERVER {server}"),
            &options_clause(&it.umoptions),
        ))
    }
}
