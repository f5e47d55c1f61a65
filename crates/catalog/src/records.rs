//! The catalogs that hold definitions, each row as a struct with the names of its columns.
//!
//! A column that may be null, or that some version lacks, is an `Option` or an empty list.

mod column;
pub mod lossless;

use pgsluice_base::{Error, Result};
use pgsluice_format::{Oid, Version};

pub use self::column::AclItem;
use self::column::Column;
use crate::{Catalog, CatalogRow, Parse};

pub trait Record: Sized + Send + Sync + 'static {
    const CATALOG: &'static str;
    /// The catalog's own OID, by which `pg_depend` knows it.
    const CLASS: Oid;

    fn parse(row: &CatalogRow<'_>, version: Version) -> Result<Self>;

    fn key(&self) -> Oid;
}

/// A catalog's rows in the order of their keys.
pub struct Records<T>(Vec<T>);

impl<T: Record> Records<T> {
    pub fn all(&self, key: Oid) -> &[T] {
        &self.0[self.range(key)]
    }

    pub fn find(&self, key: Oid) -> Option<&T> {
        self.all(key).first()
    }

    pub fn get(&self, key: Oid) -> Result<&T> {
        self.find(key)
            .ok_or_else(|| Error::damaged(format_args!("{} has no row for OID {key}", T::CATALOG)))
    }

    /// The keys must stay as they are.
    pub fn all_mut(&mut self, key: Oid) -> &mut [T] {
        let range = self.range(key);
        &mut self.0[range]
    }

    /// `change` may add, remove and reorder rows. Those of one key keep the order that it leaves.
    pub fn edit(&mut self, change: impl FnOnce(&mut Vec<T>)) {
        change(&mut self.0);
        self.0.sort_by_key(T::key);
    }

    fn range(&self, key: Oid) -> std::ops::Range<usize> {
        let start = self.0.partition_point(|row| row.key() < key);
        start..start + self.0[start..].iter().take_while(|row| row.key() == key).count()
    }
}

impl<T> std::ops::Deref for Records<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl Catalog {
    /// Only the rows that `is_wanted` are parsed.
    pub fn records<T: Record>(&self, is_wanted: impl Parse<bool>) -> Result<Records<T>> {
        let version = self.storage.control.version;
        let mut records = Records(Vec::new());
        let rows = self
            .rows(T::CATALOG, |row| is_wanted(row)?.then(|| T::parse(row, version)).transpose());
        let rows = self.storage.salvage(rows, "what it defines is not in the dump")?;
        records.edit(|all| all.extend(rows.into_iter().flatten().flatten()));
        Ok(records)
    }
}

/// The first column is the key.
macro_rules! records {
    ($($name:ident = $catalog:ident $class:literal { $key:ident $(, $column:ident: $ty:ty)* $(,)? })*) => {$(
        #[derive(Clone, Debug, Default)]
        pub struct $name { pub $key: Oid, $(pub $column: $ty),* }

        impl Record for $name {
            const CATALOG: &'static str = stringify!($catalog);
            const CLASS: Oid = Oid($class);

            fn parse(row: &CatalogRow<'_>, version: Version) -> Result<Self> {
                Ok(Self {
                    $key: Column::read(row, stringify!($key), version)?,
                    $($column: Column::read(row, stringify!($column), version)?),*
                })
            }

            fn key(&self) -> Oid {
                self.$key
            }
        }
    )*};
}

/// None where the object has the privileges that it was made with.
pub type Acl = Option<Vec<AclItem>>;
/// A `pg_node_tree`.
pub type Tree = Option<String>;
type Text = Option<String>;
type Texts = Vec<String>;
type Flag = Option<bool>;

records! {
    AccessMethod = pg_am 2601 { oid, amname: String, amhandler: Oid, amtype: u8 }
    Aggregate = pg_aggregate 2600 {
        aggfnoid, aggkind: u8, aggnumdirectargs: i16, aggtransfn: Oid, aggfinalfn: Oid, aggcombinefn: Oid,
        aggserialfn: Oid, aggdeserialfn: Oid, aggmtransfn: Oid, aggminvtransfn: Oid, aggmfinalfn: Oid,
        aggfinalextra: bool, aggmfinalextra: bool, aggfinalmodify: u8, aggmfinalmodify: u8, aggsortop: Oid,
        aggtranstype: Oid, aggtransspace: i32, aggmtranstype: Oid, aggmtransspace: i32, agginitval: Text,
        aggminitval: Text,
    }
    Attribute = pg_attribute 1249 {
        attrelid, attname: String, atttypid: Oid, attnum: i16, atttypmod: i32, attstorage: u8,
        attcompression: u8, attnotnull: bool, atthasdef: bool, attidentity: u8, attgenerated: u8,
        attisdropped: bool, attislocal: bool, attcollation: Oid, attstattarget: column::Target, attacl: Acl,
        attoptions: Texts, attfdwoptions: Texts,
    }
    Cast = pg_cast 2605 { oid, castsource: Oid, casttarget: Oid, castfunc: Oid, castcontext: u8, castmethod: u8 }
    Class = pg_class 1259 {
        oid, relname: String, relnamespace: Oid, reltype: Oid, reloftype: Oid, relowner: Oid, relam: Oid,
        reltablespace: Oid, reltoastrelid: Oid, relpersistence: u8, relkind: u8, relrowsecurity: bool,
        relforcerowsecurity: bool, relispopulated: bool, relreplident: u8, relispartition: bool, relacl: Acl,
        reloptions: Texts, relpartbound: Tree, relhasoids: Flag,
    }
    Collation = pg_collation 3456 {
        oid, collname: String, collnamespace: Oid, collowner: Oid, collprovider: u8, collisdeterministic: bool,
        collcollate: Text, collctype: Text, colllocale: Text, colliculocale: Text, collicurules: Text,
        collencoding: i32, collversion: Text,
    }
    ColumnDefault = pg_attrdef 2604 { oid, adrelid: Oid, adnum: i16, adbin: String }
    Constraint = pg_constraint 2606 {
        oid, conname: String, connamespace: Oid, contype: u8, condeferrable: bool, condeferred: bool, conenforced: Flag,
        convalidated: bool, conrelid: Oid, contypid: Oid, conindid: Oid, conparentid: Oid, confrelid: Oid,
        confupdtype: u8, confdeltype: u8, confmatchtype: u8, conislocal: bool, connoinherit: bool,
        conperiod: Flag, conkey: Vec<i16>, confkey: Vec<i16>, confdelsetcols: Vec<i16>, conexclop: Vec<Oid>,
        conpfeqop: Vec<Oid>, conppeqop: Vec<Oid>,
        conbin: Tree,
    }
    Conversion = pg_conversion 2607 {
        oid, conname: String, connamespace: Oid, conowner: Oid, conforencoding: i32, contoencoding: i32,
        conproc: Oid, condefault: bool,
    }
    Database = pg_database 1262 {
        oid, datname: String, datdba: Oid, encoding: i32, datlocprovider: Option<u8>, datistemplate: bool,
        datallowconn: bool, datconnlimit: i32, dattablespace: Oid, datcollate: String, datctype: String,
        datlocale: Text, daticulocale: Text, daticurules: Text, datcollversion: Text, datacl: Acl,
    }
    DefaultAcl = pg_default_acl 826 { oid, defaclrole: Oid, defaclnamespace: Oid, defaclobjtype: u8, defaclacl: Vec<AclItem> }
    Dependency = pg_depend 2608 { objid, classid: Oid, refclassid: Oid, refobjid: Oid, refobjsubid: i32, deptype: u8 }
    Description = pg_description 2609 { objoid, classoid: Oid, objsubid: i32, description: String }
    EnumLabel = pg_enum 3501 { enumtypid, oid: Oid, enumsortorder: f32, enumlabel: String }
    EventTrigger = pg_event_trigger 3466 { oid, evtname: String, evtevent: String, evtowner: Oid, evtfoid: Oid, evtenabled: u8, evttags: Texts }
    Extension = pg_extension 3079 { oid, extname: String, extnamespace: Oid, extconfig: Vec<Oid>, extcondition: Texts }
    FamilyFunction = pg_amproc 2603 { oid, amprocfamily: Oid, amproclefttype: Oid, amprocrighttype: Oid, amprocnum: i16, amproc: Oid }
    FamilyOperator = pg_amop 2602 { oid, amopfamily: Oid, amoplefttype: Oid, amoprighttype: Oid, amopstrategy: i16, amopopr: Oid, amopmethod: Oid, amopsortfamily: Oid }
    ForeignServer = pg_foreign_server 1417 {
        oid, srvname: String, srvowner: Oid, srvfdw: Oid, srvtype: Text, srvversion: Text, srvacl: Acl, srvoptions: Texts,
    }
    ForeignTable = pg_foreign_table 3118 { ftrelid, ftserver: Oid, ftoptions: Texts }
    ForeignWrapper = pg_foreign_data_wrapper 2328 {
        oid, fdwname: String, fdwowner: Oid, fdwhandler: Oid, fdwvalidator: Oid, fdwacl: Acl, fdwoptions: Texts,
    }
    Function = pg_proc 1255 {
        oid, proname: String, pronamespace: Oid, proowner: Oid, prolang: Oid, procost: f32, prorows: f32,
        provariadic: Oid, pronargdefaults: i16,
        prosupport: Oid, prokind: u8, prosecdef: bool, proleakproof: bool, proisstrict: bool, proretset: bool,
        provolatile: u8, proparallel: u8, prorettype: Oid, proargtypes: Vec<Oid>, proallargtypes: Vec<Oid>,
        proargmodes: Vec<u8>, proargnames: Texts, proargdefaults: Tree, protrftypes: Vec<Oid>, prosrc: String,
        probin: Text, prosqlbody: Tree, proconfig: Texts, proacl: Acl,
    }
    Index = pg_index 2610 {
        indexrelid, indrelid: Oid, indnkeyatts: i16, indisunique: bool, indnullsnotdistinct: Flag,
        indisclustered: bool, indisvalid: bool, indisready: bool, indisreplident: bool, indkey: Vec<i16>,
        indcollation: Vec<Oid>, indclass: Vec<Oid>, indoption: Vec<i16>, indexprs: Tree, indpred: Tree,
    }
    Inheritance = pg_inherits 2611 { inhrelid, inhparent: Oid, inhseqno: i32, inhdetachpending: bool }
    InitialAcl = pg_init_privs 3394 { objoid, classoid: Oid, objsubid: i32, initprivs: Vec<AclItem> }
    Language = pg_language 2612 {
        oid, lanname: String, lanowner: Oid, lanpltrusted: bool, lanplcallfoid: Oid, laninline: Oid,
        lanvalidator: Oid, lanacl: Acl,
    }
    LargeObject = pg_largeobject_metadata 2613 { oid, lomowner: Oid, lomacl: Acl }
    Membership = pg_auth_members 1261 { roleid, member: Oid, grantor: Oid, admin_option: bool, inherit_option: Flag, set_option: Flag }
    Operator = pg_operator 2617 {
        oid, oprname: String, oprnamespace: Oid, oprowner: Oid, oprcanmerge: bool, oprcanhash: bool, oprleft: Oid,
        oprright: Oid, oprcom: Oid, oprnegate: Oid, oprcode: Oid, oprrest: Oid, oprjoin: Oid,
    }
    OperatorClass = pg_opclass 2616 {
        oid, opcmethod: Oid, opcname: String, opcnamespace: Oid, opcowner: Oid, opcfamily: Oid, opcintype: Oid,
        opcdefault: bool, opckeytype: Oid,
    }
    OperatorFamily = pg_opfamily 2753 { oid, opfmethod: Oid, opfname: String, opfnamespace: Oid, opfowner: Oid }
    ParameterAcl = pg_parameter_acl 6243 { oid, parname: String, paracl: Acl }
    PartitionKey = pg_partitioned_table 3350 {
        partrelid, partstrat: u8, partattrs: Vec<i16>, partclass: Vec<Oid>, partcollation: Vec<Oid>, partexprs: Tree,
    }
    Policy = pg_policy 3256 {
        oid, polname: String, polrelid: Oid, polcmd: u8, polpermissive: bool, polroles: Vec<Oid>, polqual: Tree,
        polwithcheck: Tree,
    }
    Publication = pg_publication 6104 {
        oid, pubname: String, pubowner: Oid, puballtables: bool, pubinsert: bool, pubupdate: bool, pubdelete: bool,
        pubtruncate: bool, pubviaroot: bool, pubgencols: Option<u8>,
    }
    PublishedSchema = pg_publication_namespace 6237 { oid, pnpubid: Oid, pnnspid: Oid }
    PublishedTable = pg_publication_rel 6106 { oid, prpubid: Oid, prrelid: Oid, prqual: Tree, prattrs: Vec<i16> }
    Range = pg_range 3541 {
        rngtypid, rngsubtype: Oid, rngmultitypid: Oid, rngcollation: Oid, rngsubopc: Oid, rngcanonical: Oid, rngsubdiff: Oid,
    }
    Role = pg_authid 1260 {
        oid, rolname: String, rolsuper: bool, rolinherit: bool, rolcreaterole: bool, rolcreatedb: bool,
        rolcanlogin: bool, rolreplication: bool, rolbypassrls: bool, rolconnlimit: i32, rolpassword: Text,
        rolvaliduntil: Option<i64>,
    }
    Rule = pg_rewrite 2618 {
        oid, rulename: String, ev_class: Oid, ev_type: u8, ev_enabled: u8, is_instead: bool, ev_qual: String, ev_action: String,
    }
    Schema = pg_namespace 2615 { oid, nspname: String, nspowner: Oid, nspacl: Acl }
    SearchConfiguration = pg_ts_config 3602 { oid, cfgname: String, cfgnamespace: Oid, cfgowner: Oid, cfgparser: Oid }
    SearchDictionary = pg_ts_dict 3600 { oid, dictname: String, dictnamespace: Oid, dictowner: Oid, dicttemplate: Oid, dictinitoption: Text }
    SearchMapping = pg_ts_config_map 3603 { mapcfg, maptokentype: i32, mapseqno: i32, mapdict: Oid }
    SearchParser = pg_ts_parser 3601 {
        oid, prsname: String, prsnamespace: Oid, prsstart: Oid, prstoken: Oid, prsend: Oid, prsheadline: Oid, prslextype: Oid,
    }
    SearchTemplate = pg_ts_template 3764 { oid, tmplname: String, tmplnamespace: Oid, tmplinit: Oid, tmpllexize: Oid }
    SecurityLabel = pg_seclabel 3596 { objoid, classoid: Oid, objsubid: i32, provider: String, label: String }
    Sequence = pg_sequence 2224 {
        seqrelid, seqtypid: Oid, seqstart: i64, seqincrement: i64, seqmax: i64, seqmin: i64, seqcache: i64, seqcycle: bool,
    }
    Settings = pg_db_role_setting 2964 { setdatabase, setrole: Oid, setconfig: Texts }
    SharedDescription = pg_shdescription 2396 { objoid, classoid: Oid, description: String }
    SharedSecurityLabel = pg_shseclabel 3592 { objoid, classoid: Oid, provider: String, label: String }
    Statistics = pg_statistic_ext 3381 {
        oid, stxrelid: Oid, stxname: String, stxnamespace: Oid, stxowner: Oid, stxkeys: Vec<i16>,
        stxstattarget: column::Target, stxkind: Vec<u8>, stxexprs: Tree,
    }
    Subscription = pg_subscription 6100 {
        oid, subdbid: Oid, subname: String, subowner: Oid, subbinary: bool, substream: u8,
        subtwophasestate: Option<u8>, subdisableonerr: Flag, subpasswordrequired: Flag, subrunasowner: Flag,
        subfailover: Flag, subconninfo: String, subslotname: Text, subsynccommit: String, subpublications: Texts,
        suborigin: Text,
    }
    Tablespace = pg_tablespace 1213 { oid, spcname: String, spcowner: Oid, spcacl: Acl, spcoptions: Texts }
    Transform = pg_transform 3576 { oid, trftype: Oid, trflang: Oid, trffromsql: Oid, trftosql: Oid }
    Trigger = pg_trigger 2620 {
        oid, tgrelid: Oid, tgparentid: Oid, tgname: String, tgfoid: Oid, tgtype: i16, tgenabled: u8, tgisinternal: bool,
        tgconstrrelid: Oid, tgconstraint: Oid, tgdeferrable: bool, tginitdeferred: bool, tgattr: Vec<i16>,
        tgargs: column::Terminated, tgqual: Tree, tgoldtable: Text, tgnewtable: Text,
    }
    Type = pg_type 1247 {
        oid, typname: String, typnamespace: Oid, typowner: Oid, typlen: i16, typbyval: bool, typtype: u8,
        typcategory: u8, typispreferred: bool, typisdefined: bool, typdelim: u8, typrelid: Oid, typsubscript: Oid,
        typelem: Oid, typarray: Oid, typinput: Oid, typoutput: Oid, typreceive: Oid, typsend: Oid, typmodin: Oid,
        typmodout: Oid, typanalyze: Oid, typalign: u8, typstorage: u8, typnotnull: bool, typbasetype: Oid,
        typtypmod: i32, typcollation: Oid, typdefaultbin: Tree, typdefault: Text, typacl: Acl,
    }
    UserMapping = pg_user_mapping 1418 { oid, umuser: Oid, umserver: Oid, umoptions: Texts }
}
