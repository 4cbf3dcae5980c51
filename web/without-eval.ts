import { config } from "zod";

// The content security policy forbids `new Function`, which zod would otherwise try as it builds the client's schemas.
config({ jitless: true });
