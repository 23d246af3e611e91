kind: Test.Spike
metadata: { name: a breakpoint binds in root mode }
test: ../src/rates.test.ts
at: ../src/rates.ts:/return rate/
mode: root
baseline: ../../../source-maps.json
---
kind: Test.SourceMaps
metadata: { name: the maps are sound in root mode }
test: ../src/rates.test.ts
baseline: ../../../source-maps.json
