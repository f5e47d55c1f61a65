//! The nodes. Expressions and queries hold each other.

mod documents;
mod expression;
mod query;
mod types;

pub use self::documents::*;
pub use self::expression::*;
pub use self::query::*;
use crate::typed::choices;

choices! {
    Expr {
        Aggref(Aggref) = AGGREF,
        Array(ArrayExpr) = ARRAYEXPR,
        ArrayCoerce(ArrayCoerceExpr) = ARRAYCOERCEEXPR,
        Bool(BoolExpr) = BOOLEXPR,
        BooleanTest(BooleanTest) = BOOLEANTEST,
        Case(CaseExpr) = CASEEXPR,
        CaseTest(Placeholder) = CASETESTEXPR,
        Coalesce(CoalesceExpr) = COALESCEEXPR,
        CoerceToDomain(CoerceToDomain) = COERCETODOMAIN,
        CoerceViaIo(CoerceViaIo) = COERCEVIAIO,
        Collate(CollateExpr) = COLLATEEXPR,
        Const(Const) = CONST,
        ConvertRowtype(ConvertRowtypeExpr) = CONVERTROWTYPEEXPR,
        Default(Placeholder) = SETTODEFAULT,
        Distinct(OpExpr) = DISTINCTEXPR,
        DomainValue(Placeholder) = COERCETODOMAINVALUE,
        FieldSelect(FieldSelect) = FIELDSELECT,
        FieldStore(FieldStore) = FIELDSTORE,
        Func(FuncExpr) = FUNCEXPR,
        Grouping(GroupingFunc) = GROUPINGFUNC,
        Json(JsonExpr) = JSONEXPR,
        JsonConstructor(JsonConstructorExpr) = JSONCONSTRUCTOREXPR,
        JsonIs(JsonIsPredicate) = JSONISPREDICATE,
        JsonValue(JsonValueExpr) = JSONVALUEEXPR,
        MergeAction(MergeSupportFunc) = MERGESUPPORTFUNC,
        MinMax(MinMaxExpr) = MINMAXEXPR,
        NamedArg(NamedArgExpr) = NAMEDARGEXPR,
        NullIf(OpExpr) = NULLIFEXPR,
        NullTest(NullTest) = NULLTEST,
        Op(OpExpr) = OPEXPR,
        Param(Param) = PARAM,
        Relabel(RelabelType) = RELABELTYPE,
        Row(RowExpr) = ROWEXPR,
        RowCompare(RowCompareExpr) = ROWCOMPAREEXPR,
        ScalarArrayOp(ScalarArrayOpExpr) = SCALARARRAYOPEXPR,
        SqlValue(SqlValueFunction) = SQLVALUEFUNCTION,
        SubLink(SubLink) = SUBLINK,
        Subscript(SubscriptingRef) = SUBSCRIPTINGREF,
        Var(Var) = VAR,
        Window(WindowFunc) = WINDOWFUNC,
        Xml(XmlExpr) = XMLEXPR,
    }
}

choices! {
    /// What `FROM` lists.
    FromItem { Entry(RangeTblRef) = RANGETBLREF, Join(JoinExpr) = JOINEXPR }
    SetOperand { Leaf(RangeTblRef) = RANGETBLREF, Operation(SetOperationStmt) = SETOPERATIONSTMT }
    JsonTablePlan { Path(JsonTablePathScan) = JSONTABLEPATHSCAN, Siblings(JsonTableSiblingJoin) = JSONTABLESIBLINGJOIN }
    Utility { Notify(NotifyStmt) = NOTIFYSTMT }
}
