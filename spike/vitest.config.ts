import { defineConfig } from 'vitest/config'

// The workspace runs `rates` and leaves `cart` to its own config, so both kinds of Vitest root are here.
export default defineConfig({ test: { projects: ['packages/rates'] } })
