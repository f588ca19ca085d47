package engine

// DescribesUnfinishedPlan says that a statement which its time limit stops late
// in planning can still send column definitions: those of its tables, as if its
// rows needed no temporary table.
var DescribesUnfinishedPlan = Trait{mariaDB: allVersions}
