import type { FastifyInstance } from "fastify";
import type { Edge } from "../edge.ts";

export function hookRoutes(_app: FastifyInstance, _edge: Edge): void {}
