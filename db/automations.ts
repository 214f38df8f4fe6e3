export interface AutomationTables {}
