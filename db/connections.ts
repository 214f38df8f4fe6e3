export interface ConnectionTables {}
