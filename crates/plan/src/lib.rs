//! Internal to pgsluice, with no stable interface.
