//! Statements, and their range tables.

use pgsluice_base::Result;
use pgsluice_format::Oid;

use super::{Expr, FromItem, SetOperand, TableFunc, Utility};
use crate::Stored;
use crate::raw::Raw;
use crate::typed::{enums, field, node, structs, unknown};

enums! {
    Command { Select = 1, Update = 2, Insert = 3, Delete = 4, Merge = 5, Utility = 6, Nothing = 7 }
    Overriding { Nothing = 0, UserValue = 1, SystemValue = 2 }
    JoinKind { Inner = 0, Left = 1, Full = 2, Right = 3 }
    SetOperator { Union = 1, Intersect = 2, Except = 3 }
    GroupingSetKind { Empty = 0, Simple = 1, Rollup = 2, Cube = 3, Sets = 4 }
    LockStrength { KeyShare = 1, Share = 2, NoKeyUpdate = 3, Update = 4 }
    LockWait { Block = 0, Skip = 1, Error = 2 }
    Materialize { Default = 0, Always = 1, Never = 2 }
    ConflictAction { Nothing = 1, Update = 2 }
    MergeMatch { Matched = 0, NotMatchedBySource = 1, NotMatchedByTarget = 2 }
    LimitKind { Count = 0, WithTies = 1, Default = 2 }
}

structs! {
    Query {
        command: Command = commandType,
        utility: Option<Utility> = utilityStmt,
        /// The entry that it changes, or 0.
        result_entry: usize = resultRelation,
        /// It is a function's `RETURN`.
        is_return: bool = isReturn,
        is_recursive: bool = hasRecursive,
        ctes: Vec<CommonTableExpr> = cteList,
        range_table: Vec<RangeTblEntry> = rtable,
        from: Option<FromExpr> = jointree,
        targets: Vec<TargetEntry> = targetList,
        overriding: Overriding = override,
        on_conflict: Option<OnConflictExpr> = onConflict,
        merge_actions: Vec<MergeAction> = mergeActionList,
        merge_condition: Option<Expr> = mergeJoinCondition,
        returning: Vec<TargetEntry> = returningList,
        old_alias: Option<String> = returningOldAlias,
        new_alias: Option<String> = returningNewAlias,
        group: Vec<SortGroupClause> = groupClause,
        has_distinct_groups: bool = groupDistinct,
        grouping_sets: Vec<GroupingSet> = groupingSets,
        having: Option<Expr> = havingQual,
        windows: Vec<WindowClause> = windowClause,
        distinct: Vec<SortGroupClause> = distinctClause,
        is_distinct_on: bool = hasDistinctOn,
        order: Vec<SortGroupClause> = sortClause,
        offset: Option<Expr> = limitOffset,
        limit: Option<Expr> = limitCount,
        limit_kind: LimitKind = limitOption,
        locks: Vec<RowMarkClause> = rowMarks,
        set_operation: Option<SetOperand> = setOperations,
    }
    TargetEntry {
        expr: Expr = expr,
        /// Its place in the result, or the column that it is assigned to.
        number: i16 = resno,
        name: Option<String> = resname,
        /// What a `SortGroupClause` calls it.
        label: u32 = ressortgroupref,
        is_junk: bool = resjunk,
    }
    SortGroupClause { label: u32 = tleSortGroupRef, equality_operator: Oid = eqop, sort_operator: Oid = sortop, has_nulls_first: bool = nulls_first }
    FromExpr { items: Vec<FromItem> = fromlist, condition: Option<Expr> = quals }
    RangeTblRef { entry: usize = rtindex }
    JoinExpr {
        kind: JoinKind = jointype,
        left: FromItem = larg,
        right: FromItem = rarg,
        using: Vec<String> = usingClause,
        using_alias: Option<Alias> = join_using_alias,
        condition: Option<Expr> = quals,
        entry: usize = rtindex,
    }
    Alias { name: String = aliasname, columns: Vec<String> = colnames }
    RelationEntry { relation: Oid = relid, has_children: bool = inh, sample: Option<TableSampleClause> = tablesample }
    TableSampleClause { method: Oid = tsmhandler, args: Vec<Expr> = args, seed: Option<Expr> = repeatable }
    /// Its columns are the merged ones, then the rest of the left side's, then of the right's.
    JoinEntry {
        merged_count: usize = joinmergedcols,
        /// None for a column that was dropped before.
        values: Vec<Option<Expr>> = joinaliasvars,
        left_columns: Vec<usize> = joinleftcols,
        right_columns: Vec<usize> = joinrightcols,
    }
    FunctionEntry { calls: Vec<RangeTblFunction> = functions, has_ordinality: bool = funcordinality }
    RangeTblFunction {
        call: Expr = funcexpr,
        column_count: usize = funccolcount,
        /// These four are empty unless the query defines the columns.
        names: Vec<String> = funccolnames,
        types: Vec<Oid> = funccoltypes,
        modifiers: Vec<i32> = funccoltypmods,
        collations: Vec<Oid> = funccolcollations,
    }
    CteEntry { name: String = ctename, levels_up: usize = ctelevelsup, is_self_reference: bool = self_reference }
    SetOperationStmt {
        operator: SetOperator = op,
        is_all: bool = all,
        left: SetOperand = larg,
        right: SetOperand = rarg,
        /// An operand's columns are cast to these where they differ.
        types: Vec<Oid> = colTypes,
        modifiers: Vec<i32> = colTypmods,
    }
    CommonTableExpr {
        name: String = ctename,
        columns: Vec<String> = aliascolnames,
        materialize: Materialize = ctematerialized,
        query: Query = ctequery,
        is_recursive: bool = cterecursive,
        search: Option<CteSearchClause> = search_clause,
        cycle: Option<CteCycleClause> = cycle_clause,
    }
    CteSearchClause { columns: Vec<String> = search_col_list, is_breadth_first: bool = search_breadth_first, sequence: String = search_seq_column }
    CteCycleClause {
        columns: Vec<String> = cycle_col_list,
        mark: String = cycle_mark_column,
        marked: Expr = cycle_mark_value,
        unmarked: Expr = cycle_mark_default,
        path: String = cycle_path_column,
    }
    WindowClause {
        id: u32 = winref,
        name: Option<String> = name,
        /// The window that it builds on.
        base: Option<String> = refname,
        partition: Vec<SortGroupClause> = partitionClause,
        order: Vec<SortGroupClause> = orderClause,
        is_order_copied: bool = copiedOrder,
        /// The bits in [`frame`].
        frame: u32 = frameOptions,
        start: Option<Expr> = startOffset,
        end: Option<Expr> = endOffset,
        /// The functions that test an offset of a `RANGE`.
        start_in_range: Oid = startInRangeFunc,
        end_in_range: Oid = endInRangeFunc,
    }
    RowMarkClause { entry: usize = rti, strength: LockStrength = strength, wait: LockWait = waitPolicy, is_pushed_down: bool = pushedDown }
    OnConflictExpr {
        action: ConflictAction = action,
        arbiters: Vec<InferenceElem> = arbiterElems,
        arbiter_condition: Option<Expr> = arbiterWhere,
        constraint: Oid = constraint,
        assignments: Vec<TargetEntry> = onConflictSet,
        condition: Option<Expr> = onConflictWhere,
    }
    InferenceElem { expr: Expr = expr, collation: Oid = infercollid, operator_class: Oid = inferopclass }
    MergeAction {
        when: MergeMatch = matchKind,
        command: Command = commandType,
        overriding: Overriding = override,
        condition: Option<Expr> = qual,
        targets: Vec<TargetEntry> = targetList,
    }
    NotifyStmt { channel: String = conditionname, payload: Option<String> = payload }
}

impl Query {
    /// It has no clause that would need brackets on a side of a set operation.
    pub fn is_simple_select(&self) -> bool {
        self.ctes.is_empty()
            && self.order.is_empty()
            && self.locks.is_empty()
            && self.limit.is_none()
            && self.offset.is_none()
            && self.set_operation.is_none()
    }

    /// Those of a `VALUES` that stands for a whole query.
    pub fn rows(&self) -> Option<&[Vec<Expr>]> {
        self.range_table.iter().filter(|_| self.command == Command::Select).find_map(|entry| {
            match &entry.source {
                EntrySource::Values(rows) => Some(&rows[..]),
                _ => None,
            }
        })
    }
}

impl FromItem {
    /// Its number in the range table.
    pub fn entry(&self) -> usize {
        match self {
            Self::Entry(it) => it.entry,
            Self::Join(it) => it.entry,
        }
    }
}

/// `FRAMEOPTION_...` in `parsenodes.h`. Each bit for a start has that for the end above it.
pub mod frame {
    pub const NONDEFAULT: u32 = 0x1;
    pub const RANGE: u32 = 0x2;
    pub const ROWS: u32 = 0x4;
    pub const GROUPS: u32 = 0x8;
    pub const BETWEEN: u32 = 0x10;
    pub const START_UNBOUNDED_PRECEDING: u32 = 0x20;
    pub const START_UNBOUNDED_FOLLOWING: u32 = 0x80;
    pub const START_CURRENT_ROW: u32 = 0x200;
    pub const START_OFFSET_PRECEDING: u32 = 0x800;
    pub const START_OFFSET_FOLLOWING: u32 = 0x2000;
    pub const EXCLUDE_CURRENT_ROW: u32 = 0x8000;
    pub const EXCLUDE_GROUP: u32 = 0x10000;
    pub const EXCLUDE_TIES: u32 = 0x20000;
    pub const DEFAULT: u32 = RANGE | START_UNBOUNDED_PRECEDING | START_CURRENT_ROW << 1;
}

#[derive(Clone, Debug, PartialEq)]
pub struct RangeTblEntry {
    /// As it was written.
    pub alias: Option<Alias>,
    /// Its name and all its columns when the query was made. A dropped column's is empty.
    pub names: Alias,
    pub is_lateral: bool,
    pub is_in_from: bool,
    pub source: EntrySource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EntrySource {
    Relation(RelationEntry),
    Subquery(Box<Query>),
    Join(JoinEntry),
    Functions(FunctionEntry),
    TableFunc(Box<TableFunc>),
    Values(Vec<Vec<Expr>>),
    Cte(CteEntry),
}

impl Stored for RangeTblEntry {
    fn read(raw: &Raw) -> Result<Self> {
        let entry = node(raw)?;
        let source = match field::<i32>(entry, "rtekind")? {
            0 => EntrySource::Relation(Stored::read(raw)?),
            1 => EntrySource::Subquery(field(entry, "subquery")?),
            2 => EntrySource::Join(Stored::read(raw)?),
            3 => EntrySource::Functions(Stored::read(raw)?),
            4 => EntrySource::TableFunc(field(entry, "tablefunc")?),
            5 => EntrySource::Values(field(entry, "values_lists")?),
            6 => EntrySource::Cte(Stored::read(raw)?),
            other => return Err(unknown(format_args!("RTEKind {other}"))),
        };
        Ok(Self {
            alias: field(entry, "alias")?,
            names: field(entry, "eref")?,
            is_lateral: field(entry, "lateral")?,
            is_in_from: field(entry, "inFromCl")?,
            source,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum GroupingSet {
    /// The labels of targets. There may be none.
    Simple(Vec<u32>),
    Of(GroupingSetKind, Vec<GroupingSet>),
}

impl Stored for GroupingSet {
    fn read(raw: &Raw) -> Result<Self> {
        let set = node(raw)?;
        Ok(match field(set, "kind")? {
            GroupingSetKind::Empty | GroupingSetKind::Simple => {
                Self::Simple(field(set, "content")?)
            }
            kind => Self::Of(kind, field(set, "content")?),
        })
    }
}

/// The body of a function in standard SQL.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Return(Box<Query>),
    Atomic(Vec<Query>),
}

impl Stored for Body {
    fn read(raw: &Raw) -> Result<Self> {
        match raw {
            Raw::List(_) => Ok(Self::Atomic(Vec::<Vec<Query>>::read(raw)?.concat())),
            _ => Stored::read(raw).map(Self::Return),
        }
    }
}
