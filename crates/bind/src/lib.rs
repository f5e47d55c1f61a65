//! Internal to pgsluice, with no stable interface: from SQL to an analysed query.
