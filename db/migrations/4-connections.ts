export const connections = "";
