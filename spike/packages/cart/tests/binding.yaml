kind: Test.Spike
metadata: { name: a breakpoint binds in package mode }
test: ../src/cart.test.ts
at: ../src/cart.ts:/return Math.round/
mode: package
baseline: ../../../source-maps.json
---
kind: Test.SourceMaps
metadata: { name: the maps are sound in package mode }
test: ../src/cart.test.ts
baseline: ../../../source-maps.json
