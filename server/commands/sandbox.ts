export async function sandbox(_args: string[]): Promise<void> {}
