export const automations = "";
