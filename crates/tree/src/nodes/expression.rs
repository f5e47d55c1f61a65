//! Scalar expressions.

use pgsluice_format::Oid;

use super::{Expr, Query, SortGroupClause, TargetEntry};
use crate::typed::{enums, structs};

enums! {
    CoercionForm { Call = 0, ExplicitCast = 1, ImplicitCast = 2, SqlSyntax = 3 }
    ParamKind { Extern = 0, SubLink = 2, MultiExpr = 3 }
    ReturningKind { Plain = 0, Old = 1, New = 2 }
    SubLinkKind { Exists = 0, All = 1, Any = 2, RowCompare = 3, Scalar = 4, MultiExpr = 5, Array = 6 }
    NullTestKind { IsNull = 0, IsNotNull = 1 }
    BooleanTestKind { True = 0, NotTrue = 1, False = 2, NotFalse = 3, Unknown = 4, NotUnknown = 5 }
    Extreme { Greatest = 0, Least = 1 }
    SqlValueKind {
        CurrentDate = 0, CurrentTime = 1, CurrentTimeN = 2, CurrentTimestamp = 3, CurrentTimestampN = 4,
        LocalTime = 5, LocalTimeN = 6, LocalTimestamp = 7, LocalTimestampN = 8, CurrentRole = 9,
        CurrentUser = 10, User = 11, SessionUser = 12, CurrentCatalog = 13, CurrentSchema = 14,
    }
    BoundKind { MinValue = -1, Value = 0, MaxValue = 1 }
}

structs! {
    /// A column of an entry of the range table. Both count from 1, and column 0 is the whole row.
    Var {
        entry: usize = varno,
        column: i16 = varattno,
        /// As it was written, where that was through a join's alias.
        written_entry: usize = varnosyn,
        written_column: i16 = varattnosyn,
        levels_up: usize = varlevelsup,
        returning: ReturningKind = varreturningtype,
        ty: Oid = vartype,
        modifier: i32 = vartypmod,
        collation: Oid = varcollid,
    }
    Const {
        ty: Oid = consttype,
        modifier: i32 = consttypmod,
        collation: Oid = constcollid,
        /// As in `pg_type`.
        len: i16 = constlen,
        /// With its header if it has one. A value that is passed by value takes eight bytes.
        datum: Option<Box<[u8]>> = constvalue,
        /// The binder's are. A stored one is in its database's encoding.
        is_utf8: bool = isutf8,
    }
    Param { kind: ParamKind = paramkind, id: u32 = paramid, ty: Oid = paramtype, modifier: i32 = paramtypmod }
    /// Stands for a value that its surroundings give.
    Placeholder { ty: Oid = typeId, modifier: i32 = typeMod }
    FuncExpr {
        function: Oid = funcid,
        ty: Oid = funcresulttype,
        is_variadic: bool = funcvariadic,
        form: CoercionForm = funcformat,
        input_collation: Oid = inputcollid,
        args: Vec<Expr> = args,
    }
    NamedArgExpr { arg: Expr = arg, name: String = name }
    Aggref {
        function: Oid = aggfnoid,
        ty: Oid = aggtype,
        /// `n`, or else it is written with `WITHIN GROUP`.
        kind: char = aggkind,
        direct_args: Vec<Expr> = aggdirectargs,
        args: Vec<TargetEntry> = args,
        order: Vec<SortGroupClause> = aggorder,
        distinct: Vec<SortGroupClause> = aggdistinct,
        filter: Option<Expr> = aggfilter,
        is_star: bool = aggstar,
        is_variadic: bool = aggvariadic,
        levels_up: usize = agglevelsup,
    }
    GroupingFunc { args: Vec<Expr> = args, labels: Vec<u32> = refs, levels_up: usize = agglevelsup }
    WindowFunc {
        function: Oid = winfnoid,
        ty: Oid = wintype,
        args: Vec<Expr> = args,
        filter: Option<Expr> = aggfilter,
        window: u32 = winref,
        is_star: bool = winstar,
    }
    MergeSupportFunc { ty: Oid = msftype }
    OpExpr { operator: Oid = opno, ty: Oid = opresulttype, input_collation: Oid = inputcollid, args: Vec<Expr> = args }
    ScalarArrayOpExpr { operator: Oid = opno, is_any: bool = useOr, args: Vec<Expr> = args }
    BoolExpr {
        /// `and`, `or` or `not`.
        operator: String = boolop,
        args: Vec<Expr> = args,
    }
    SubLink { kind: SubLinkKind = subLinkType, id: u32 = subLinkId, test: Option<Expr> = testexpr, query: Query = subselect }
    SubscriptingRef {
        ty: Oid = refrestype,
        modifier: i32 = reftypmod,
        /// A slice has lower bounds, and may leave out either end.
        upper: Vec<Option<Expr>> = refupperindexpr,
        lower: Vec<Option<Expr>> = reflowerindexpr,
        container: Expr = refexpr,
        assigned: Option<Expr> = refassgnexpr,
    }
    FieldSelect { arg: Expr = arg, field: i16 = fieldnum, ty: Oid = resulttype, modifier: i32 = resulttypmod }
    FieldStore { values: Vec<Expr> = newvals, fields: Vec<i16> = fieldnums, ty: Oid = resulttype }
    RelabelType { arg: Expr = arg, ty: Oid = resulttype, modifier: i32 = resulttypmod, form: CoercionForm = relabelformat }
    CoerceViaIo { arg: Expr = arg, ty: Oid = resulttype, form: CoercionForm = coerceformat }
    /// `element` converts each, which it knows as a `CaseTest`.
    ArrayCoerceExpr { arg: Expr = arg, element: Expr = elemexpr, ty: Oid = resulttype, modifier: i32 = resulttypmod, form: CoercionForm = coerceformat }
    ConvertRowtypeExpr { arg: Expr = arg, ty: Oid = resulttype, form: CoercionForm = convertformat }
    CoerceToDomain { arg: Expr = arg, ty: Oid = resulttype, modifier: i32 = resulttypmod, form: CoercionForm = coercionformat }
    CollateExpr { arg: Expr = arg, collation: Oid = collOid }
    CaseExpr { ty: Oid = casetype, arg: Option<Expr> = arg, arms: Vec<CaseWhen> = args, otherwise: Expr = defresult }
    CaseWhen { condition: Expr = expr, result: Expr = result }
    ArrayExpr { ty: Oid = array_typeid, elements: Vec<Expr> = elements, is_multidimensional: bool = multidims }
    RowExpr { args: Vec<Expr> = args, ty: Oid = row_typeid, form: CoercionForm = row_format, names: Vec<String> = colnames }
    RowCompareExpr { operators: Vec<Oid> = opnos, left: Vec<Expr> = largs, right: Vec<Expr> = rargs }
    CoalesceExpr { ty: Oid = coalescetype, args: Vec<Expr> = args }
    MinMaxExpr { ty: Oid = minmaxtype, which: Extreme = op, args: Vec<Expr> = args }
    SqlValueFunction { kind: SqlValueKind = op, ty: Oid = type, modifier: i32 = typmod }
    NullTest { arg: Expr = arg, kind: NullTestKind = nulltesttype, tests_fields: bool = argisrow }
    BooleanTest { arg: Expr = arg, kind: BooleanTestKind = booltesttype }

    PartitionBoundSpec {
        /// `l`, `r` or `h`. The default partition may have none.
        strategy: Option<char> = strategy,
        is_default: bool = is_default,
        modulus: u32 = modulus,
        remainder: u32 = remainder,
        list: Vec<Const> = listdatums,
        lower: Vec<PartitionRangeDatum> = lowerdatums,
        upper: Vec<PartitionRangeDatum> = upperdatums,
    }
    PartitionRangeDatum { kind: BoundKind = kind, value: Option<Const> = value }
}
