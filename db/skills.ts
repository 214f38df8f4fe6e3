export interface SkillTables {}
